// The gallery. Its tiles are made as they are scrolled to.

import {
  address,
  Button,
  count,
  Empty,
  fixed,
  h,
  link,
  loaded,
  Name,
  nameOf,
  OutOfDate,
  Select,
  setParams,
  useGet,
  useKept,
  useKeptScroll,
  useState,
} from "../lib/index.js";
import { labelOf, titleOf } from "../runs/names.js";
import { RunHeading } from "./shared.js";
import { ALL, arrange, ORDERS } from "./tiles.js";

const BATCH = 36;
const OUTCOMES = [
  ["", "Any outcome"],
  ["ok", "Explained"],
  ["failed", "Failed"],
];

/** Without a `run`, it shows all. @param {ScreenProps & { runs: Api.RunRow[], run?: Api.RunRow }} props */
export function Gallery({ project, params, runs, run }) {
  const among = run?.id ?? ALL;
  const query = useGet("api/runs/{run_id}/events", { run_id: among });
  const tiles = query.data ?? [];
  const shown = arrange(tiles, params);
  const key = ["results.gallery", among, params.class, params.source, params.status, params.order].join(".");
  const length = useKept(`${key}.length`, BATCH);
  const ref = useKeptScroll(key);

  function showMore() {
    if (length.value < shown.length) length.value += BATCH;
  }
  /** @param {string} name @param {string} label @param {string[][]} options */
  const menu = (name, label, options) =>
    h(Select, { label, options, value: params[name] ?? "", onChange: (value) => setParams({ [name]: value }) });
  /** A filter that this run does not meet stays in its menu.
   * @param {string} all @param {(string | null | undefined)[]} values @param {(value: string) => string} label */
  const choices = (all, values, label) => [
    ["", all],
    ...[...new Set(values)].flatMap((value) => (value ? [[value, label(value)]] : [])),
  ];
  const classes = [...tiles.map((tile) => tile.class_name), params.class];
  const sources = [...tiles.map((tile) => tile.source), params.source];
  const failed = shown.filter(({ reason }) => reason).length;
  const byId = new Map(runs.map((one) => [one.id, one]));

  /** @param {Api.Tile} tile */
  const view = (tile) =>
    h(Tile, {
      key: `${tile.run} ${tile.event}`,
      tile,
      run: byId.get(tile.run),
      video: nameOf(project.sources, tile.source),
      href: address("results", { ...params, view: "gallery", run: among, of: tile.run, event: tile.event }),
    });
  const nothing = tiles.length
    ? h(Empty, { title: "Nothing meets these filters", text: "Widen them to see more." })
    : h(Empty, { title: "Nothing is explained yet", text: "Results appear here as the run goes on." });
  return [
    h(
      ".toolbar.filters",
      menu("class", "Class", choices("All classes", classes, String)),
      menu(
        "source",
        "Video",
        choices("All videos", sources, (id) => nameOf(project.sources, id)),
      ),
      menu("status", "Outcome", OUTCOMES),
      menu(
        "order",
        "Order",
        Object.entries(ORDERS).map(([name, { label }]) => [name, label]),
      ),
      h("strong.total", count(shown.length, "result"), failed > 0 && `, ${failed} failed`),
      h("span.muted.total", "Each picture has a colour scale of its own. Click one to see it."),
    ),
    h(
      ".body.padded",
      {
        key,
        ref,
        onScroll: ({ currentTarget: box }) => box.scrollTop + 2 * box.clientHeight > box.scrollHeight && showMore(),
      },
      run && h(RunHeading, { run }),
      loaded(query, () => (shown.length ? h(".gallery", shown.slice(0, length.value).map(view)) : nothing)),
      shown.length > length.value && h(Button, { kind: "quiet", onClick: showMore }, "Show more"),
    ),
  ];
}

/** @param {{ tile: Api.Tile, run?: Api.RunRow, video: string, href: string }} props */
function Tile({ tile, run, video, href }) {
  const [isUnreadable, setUnreadable] = useState(false);
  const src = link("api/runs/{run_id}/events/{event_id}/thumbnail", { run_id: tile.run, event_id: tile.event });
  const picture = isUnreadable
    ? h(".reason", "Its frame or its map cannot be read.")
    : h("img", { src, alt: "", loading: "lazy", onError: () => setUnreadable(true) });
  return h(
    "a.tile",
    { href, "data-event": tile.event },
    tile.reason ? h(".reason.bad", { title: tile.reason }, h("strong", "Not explained"), h("p", tile.reason)) : picture,
    h(
      ".row",
      h("strong.grow.clip", tile.class_name ?? tile.event),
      h(OutOfDate, { reasons: run?.out_of_date }),
      h(
        "span.number",
        { title: tile.drop === null ? "Score" : `Score. Its largest drop is ${fixed(tile.drop, 2)}.` },
        fixed(tile.score, 2),
      ),
    ),
    h(
      ".row.muted.small-text",
      h("span.grow", h(Name, { text: video })),
      h("span.number", { title: "Frame" }, tile.frame),
    ),
    run &&
      h(
        ".row.muted.small-text",
        { title: labelOf(run) },
        h("span.grow.clip", run.model_name),
        h("span.clip.method", titleOf(run)),
      ),
  );
}
