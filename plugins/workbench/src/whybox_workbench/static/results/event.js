// One event: its frame, map and overlay; or the maps that several runs have made of it, side by side.

import { get, url } from "../legacy/api.js";
import { button, field, segments, table } from "../legacy/controls.js";
import { fill, h, keys } from "../legacy/dom.js";
import { date, fixed, precise } from "../legacy/format.js";
import { methodName, nameOf } from "../legacy/names.js";
import { empty } from "../legacy/notices.js";
import { address, go } from "../legacy/router.js";
import { Viewer } from "../legacy/viewer.js";
import { arrange, loadRows } from "./rows.js";

const AT_FIRST = 4; // maps side by side

export async function showEvent(root, { project, params, runs, signal }) {
  const { run, event, among = run, compare, ...filters } = params;
  const base = url`api/runs/${run}/events/${event}`;
  const [found, rows] = await Promise.all([get(base), loadRows(runs, among)]);
  const { row, others } = found;
  const own = runs.find(({ id }) => id === run);
  row.model = own?.model;
  const order = arrange(rows, filters);
  const place = order.findIndex((it) => it.run === run && it.event === event);
  const step = (by) => order[place + by] && go("results", { ...params, among, run: order[place + by].run, event: order[place + by].event });
  const back = { ...filters, run: among };
  keys(signal, ({ key, altKey }) => void (altKey || { ArrowLeft: () => step(-1), ArrowRight: () => step(1), Escape: () => go("results", back) }[key]?.()));

  const comparing = Boolean(compare && others.length);
  const modes = [["", "This map"], ["1", `Side by side (${others.length + 1})`]];
  const toolbar = h(
    ".toolbar",
    h("a.button.quiet", { href: address("results", back) }, "‹ Gallery"),
    h("h2.clip", `${row.behavior_class ?? event} ${fixed(row.stored_score)}`),
    h("span.muted", event, !comparing && ` · ${own ? methodName(own) : row.method}`),
    h("span.grow"),
    others.length > 0 && segments(modes, comparing ? "1" : "", (value) => go("results", { ...params, compare: value })),
    place >= 0 && [
      h("span.muted.number", `${place + 1} of ${order.length}`),
      button("‹", () => step(-1), "", { "aria-label": "Previous event", disabled: place === 0 }),
      button("›", () => step(1), "", { "aria-label": "Next event", disabled: place === order.length - 1 }),
    ],
  );
  const body = h(".body.event");
  fill(root, toolbar, body);
  if (comparing) return sideBySide(body, [run, ...others].map((id) => runs.find((it) => it.id === id)).filter(Boolean), event, project);
  if (row.status !== "ok") return fill(body, empty("This event was not explained", row.message, h("code", row.error_code), frameLink(row, project)));

  const viewer = new Viewer();
  const regions = row.method === "regions" && project.plugins.includes("study") && regionsTable(await get(`${base}/regions`));
  fill(body, viewer.el, h(".facts", facts(found, project, base), regions));
  await viewer.show({ run, event });
}

const frameLink = (row, project) => h("a", { href: address("explore", { source: row.video_id, frame: row.frame_index, model: row.model }) }, `${nameOf(project.sources, row.video_id)}, frame ${row.frame_index}`);

function facts({ row, check, note }, project, base) {
  const list = (title, entries) => h("section.stack.tight", h("h3", title), h("dl", entries.filter(([, value]) => value != null).map(([name, value]) => [h("dt", name), h("dd", value)])));
  const given = (value, show = precise) => (value == null ? null : show(value));
  const detector = check && (check.status === "passed" ? `agrees with ${check.reference}` : `${check.status.replace("_", " ")}: ${check.reason}`);
  return [
    list("The detection", [
      ["Where", frameLink(row, project)],
      [`Its ${row.score_type}`, given(row.original_score)],
      ["Largest drop", given(row.delta_score)],
      ["Map in the box", given(row.cam_in_box_fraction, (share) => `${Math.round(100 * share)}%`)],
      ["Hidden with", row.baseline],
      ["Note", note],
      ["Picture", row.preview_file && h("a", { href: `${base}/preview`, download: `${row.event_id}.png` }, "Save as PNG")],
    ]),
    list("Is it the same detection?", [
      ["Found again", given(row.reproduction_iou, (iou) => `at IoU ${fixed(iou)}`)],
      ["Unchanged frame", given(row.noop_delta, (delta) => `changes the score by ${precise(delta)}`)],
      ["Detector check", detector ?? "not made"],
    ]),
  ];
}

function regionsTable(regions) {
  const number = (heading, key) => [heading, (it) => fixed(it[key]), "number"];
  const columns = [["Region", (it) => h("span", { title: it.missing }, it.name)], number("Lost if hidden", "lost"), number("Control", "control_lost"), number("Kept alone", "kept"), number("Shapley", "shapley")];
  return h("section", table(columns, regions));
}

/** The maps zoom together, and each shows its own value under the pointer. */
function sideBySide(body, runs, event, project) {
  const [group, panes] = [[], h(".side-by-side")];
  const boxes = runs.map((run, place) => {
    const viewer = new Viewer({ panels: ["overlay"], group });
    const about = `${nameOf(project.models, run.model)} · ${date(run.created)}`;
    const pane = h("section.stack.tight", h("div", { title: methodName(run) }, h(".clip", h("strong", run.method), " ", run.settings.join(", ")), h(".muted.small-text.clip", about)), viewer.el);
    const box = h("input", { type: "checkbox", checked: place < AT_FIRST, title: about, onchange: update });
    function update() {
      pane.hidden = !box.checked;
      return box.checked ? viewer.show({ run: run.id, event }) : viewer.clear();
    }
    panes.append(pane);
    update();
    return field(methodName(run), box);
  });
  fill(body, h(".row.wrap.choices", boxes), panes);
}
