// One event: its frame, map and overlay; or the maps that several runs have made of it, side by side.

import {
  address,
  Button,
  Checkbox,
  Download,
  date,
  Empty,
  fixed,
  go,
  h,
  link,
  loaded,
  nameOf,
  OutOfDate,
  percent,
  precise,
  Segments,
  setParams,
  Table,
  useGet,
  useKept,
  useKeys,
  useStageView,
  Viewer,
} from "../lib/index.js";
import { labelOf, titleOf } from "../runs/names.js";
import { arrange } from "./tiles.js";

/** Maps side by side, until the user chooses. */
const AT_FIRST = 4;

/** `among` is the run, or all, through which the arrows step. @param {ScreenProps & { runs: Api.RunRow[], among: string }} props */
export function EventView({ project, params, runs, among }) {
  const ids = { run_id: params.of ?? params.run ?? "", event_id: params.event ?? "" };
  const query = useGet("api/runs/{run_id}/events/{event_id}", ids, { keep: true });
  const order = arrange(useGet("api/runs/{run_id}/events", { run_id: among }).data ?? [], params);
  const place = order.findIndex(({ run, event }) => run === ids.run_id && event === ids.event_id);
  const back = { ...params, of: null, event: null };

  /** @param {number} by */
  function step(by) {
    const next = place < 0 ? undefined : order[place + by];
    if (next) setParams({ of: next.run, event: next.event });
  }
  useKeys({ ArrowLeft: () => step(-1), ArrowRight: () => step(1), Escape: () => go("results", back) });

  const found = query.data;
  const run = runs.find(({ id }) => id === found?.tile.run);
  const isComparing = Boolean(params.beside && found?.others.length);
  const modes = [
    ["", "This map"],
    ["yes", `Side by side (${(found?.others.length ?? 0) + 1})`],
  ];
  const origin = [found?.tile.event, run?.model_name, run && titleOf(run)].filter(Boolean).join(" · ");
  return [
    h(
      ".toolbar.of-event",
      h("a.button.quiet", { href: address("results", back) }, "‹ Gallery"),
      found && h("h2.clip", found.tile.class_name, found.tile.score !== null && ` ${fixed(found.tile.score)}`),
      h("span.muted.clip.grow", { title: origin }, origin),
      Boolean(found?.others.length) &&
        h(Segments, { options: modes, value: isComparing ? "yes" : "", onChange: (beside) => setParams({ beside }) }),
      place >= 0 && [
        h("span.muted.number", `${place + 1} of ${order.length}`),
        h(Button, { label: "Previous event", repeats: true, disabled: place === 0, onClick: () => step(-1) }, "‹"),
        h(
          Button,
          { label: "Next event", repeats: true, disabled: place === order.length - 1, onClick: () => step(1) },
          "›",
        ),
      ],
    ),
    h(
      ".body.padded.event",
      !isComparing && h(OutOfDate, { reasons: run?.out_of_date, full: true }),
      loaded(query, (result) =>
        isComparing
          ? h(SideBySide, { key: `${result.tile.run} ${result.tile.event}`, result, runs })
          : h(OneMap, { project, result, model: run?.model }),
      ),
    ),
  ];
}

/** @param {{ project: Api.ProjectOverview, result: Api.EventResult, model?: string | null }} props */
function OneMap({ project, result, model }) {
  const { run, event, source, frame, reason, drop } = result.tile;
  const ids = { run_id: run, event_id: event };
  const where = h(
    "a",
    { href: address("explore", { source, frame, model }) },
    `${nameOf(project.sources, source)}, frame ${frame}`,
  );
  if (reason) return h(Empty, { title: "This event was not explained", text: reason }, where);
  const { found_at_iou: overlap, change_on_unchanged_frame: change, share_in_box: share } = result;
  const picture = h(Download, { href: link("api/runs/{run_id}/events/{event_id}/preview", ids) }, "Save as PNG");
  return [
    h(Viewer, { key: `${run} ${event}`, map: { run, event } }),
    h(
      ".about",
      facts("The detection", {
        Where: where,
        [`Its ${result.score_type}`]: precise(result.explained_score),
        "Largest drop": drop !== null && precise(drop),
        "Map in the box": share !== null && percent(share),
        "Hidden with": result.baseline,
        Note: result.note,
        Picture: result.has_picture && picture,
      }),
      facts("Is it the same detection?", {
        "Found again": overlap !== null && `with an overlap of ${fixed(overlap)}`,
        "Unchanged frame": change !== null && `changes the score by ${precise(change)}`,
        "Detector check": result.detector_check,
      }),
      result.method === "regions" && project.plugins.includes("study") && h(Regions, ids),
    ),
  ];
}

/** @param {string} title @param {Record<string, Children>} values */
const facts = (title, values) =>
  h(
    "section.stack.tight",
    h("h3", title),
    h(
      "dl.facts",
      Object.entries(values).map(([name, value]) => value && [h("dt", name), h("dd", value)]),
    ),
  );

/** @param {{ run_id: string, event_id: string }} ids */
function Regions({ run_id, event_id }) {
  const query = useGet("api/runs/{run_id}/events/{event_id}/regions", { run_id, event_id }, { follow: false });
  return h(
    "section",
    loaded(query, (rows) =>
      Table({
        rows,
        rowKey: ({ name }) => name,
        columns: [
          { title: "Region", cell: ({ name, missing }) => h("span", { title: missing ?? undefined }, name) },
          { title: "Lost if hidden", cell: ({ lost }) => fixed(lost), kind: "number" },
          { title: "Control", cell: ({ control_lost }) => fixed(control_lost), kind: "number" },
          { title: "Kept alone", cell: ({ kept }) => fixed(kept), kind: "number" },
          { title: "Shapley", cell: ({ shapley }) => fixed(shapley), kind: "number" },
        ],
      }),
    ),
  );
}

/** The maps zoom together. The choice of runs holds for every event. @param {{ result: Api.EventResult, runs: Api.RunRow[] }} props */
function SideBySide({ result: { tile, others }, runs }) {
  const view = useStageView();
  const choices = useKept("results.beside", /** @type {Record<string, boolean>} */ ({}));
  const maps = [{ run: tile.run, event: tile.event }, ...others].flatMap((map, place) => {
    const run = runs.find(({ id }) => id === map.run);
    return run ? [{ map, run, isShown: choices.value[run.id] ?? place < AT_FIRST }] : [];
  });

  /** @param {string} id @param {boolean} isShown */
  function choose(id, isShown) {
    const asShown = Object.fromEntries(maps.map((one) => [one.run.id, one.isShown]));
    choices.value = { ...choices.value, ...asShown, [id]: isShown };
  }

  const boxes = maps.map(({ run, isShown }) =>
    h(Checkbox, { key: run.id, label: labelOf(run), value: isShown, onChange: (value) => choose(run.id, value) }),
  );
  const panes = maps
    .filter(({ isShown }) => isShown)
    .map(({ map, run }) =>
      h(
        "section.stack.tight",
        { key: run.id },
        h(
          ".row",
          h("strong.clip", { title: run.model_name }, run.model_name),
          h(OutOfDate, { reasons: run.out_of_date }),
        ),
        h(".muted.small-text.clip", `${titleOf(run)} · ${date(run.created)}`),
        h(Viewer, { map, panels: ["overlay"], view }),
      ),
    );
  return [h(".row.wrap.choices", boxes), h(".side-by-side", panes)];
}
