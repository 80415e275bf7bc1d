// The gallery. Its cards are made as they are scrolled to.

import { url } from "../legacy/api.js";
import { select } from "../legacy/controls.js";
import { fill, h } from "../legacy/dom.js";
import { count, fixed } from "../legacy/format.js";
import { distinct, nameOf } from "../legacy/names.js";
import { empty } from "../legacy/notices.js";
import { address, remember } from "../legacy/router.js";
import { ALL, arrange, loadRows, ORDERS } from "./rows.js";

const BATCH = 24;

export async function showGallery(body, { project, params, runs, toolbar, signal }) {
  const rows = await loadRows(runs, params.run);
  const [grid, end, total] = [h(".gallery"), h(".gallery-end"), h("p.muted.total")];
  let shown = [];

  const nearEnd = new IntersectionObserver((entries) => entries.at(-1).isIntersecting && more(), { root: body, rootMargin: "100px" });
  signal.addEventListener("abort", () => nearEnd.disconnect());

  function more() {
    grid.append(...shown.slice(grid.children.length, grid.children.length + BATCH).map(cardOf));
    nearEnd.disconnect();
    if (grid.children.length < shown.length) nearEnd.observe(end);
  }

  function update() {
    shown = arrange(rows, params);
    const failed = shown.filter(({ status }) => status !== "ok").length;
    fill(total, h("strong", count(shown.length, "result"), failed > 0 && `, ${failed} failed`), " · Each picture has a colour scale of its own. Click one to see it.");
    const nothing = rows.length ? empty("Nothing meets these filters", "Widen them to see more.") : empty("Nothing is explained yet", "Results appear here as the run goes on.");
    fill(body, shown.length ? [total, fill(grid), end] : nothing);
    body.scrollTop = 0;
    more();
  }

  function cardOf(row) {
    const unshown = (event) => event.target.replaceWith(h(".reason", "Its frame or its map cannot be read."));
    const top = row.status === "ok"
      ? h("img", { src: url`api/runs/${row.run}/events/${row.event}/thumbnail`, alt: "", loading: "lazy", onerror: unshown })
      : h(".reason.bad", { title: row.reason }, h("strong", "Not explained"), h("p", row.reason));
    const where = `${nameOf(project.sources, row.source)} · ${row.frame ?? ""}`;
    return h(
      "a.tile",
      { href: address("results", { ...params, among: params.run, run: row.run, event: row.event }), "data-event": row.event },
      top,
      h(".row", h("strong.grow.clip", row.class ?? row.event), h("span.number", fixed(row.score, 2))),
      h(".row.muted.small-text", h("span.grow.clip", { title: where }, where), params.run === ALL ? h("span.clip", { title: row.method }, row.method) : row.drop != null && `drop ${fixed(row.drop, 2)}`),
    );
  }

  function menu(key, label, options) {
    if (!options.some(([value]) => value === params[key])) delete params[key];
    return select(options, params[key], (value) => ((params[key] = value), remember("results", params), update()), { "aria-label": label });
  }

  toolbar.append(
    menu("class", "Class", distinct(rows, "class", "All classes")),
    menu("source", "Video", distinct(rows, "source", "All videos", (id) => nameOf(project.sources, id))),
    menu("status", "Outcome", [["", "Any outcome"], ["ok", "Explained"], ["failed", "Failed"]]),
    menu("order", "Order", Object.entries(ORDERS).map(([key, [label]]) => [key, label])),
  );
  update();
}
