// A run summed up over animals, its figures, and its report.

import { get, post, url } from "../legacy/api.js";
import { button, card, field, select, table } from "../legacy/controls.js";
import { fill, h } from "../legacy/dom.js";
import { count, fixed } from "../legacy/format.js";
import { follow } from "../legacy/jobs.js";
import { attempt, needsPlugin, notice } from "../legacy/notices.js";
import { lines, modelLine, outdated } from "./standing.js";

const fileAddress = (name) => `api/files/${name.split("/").map(encodeURIComponent).join("/")}`;
const download = (name, label) => h("a", { href: fileAddress(name), download: name.split("/").at(-1) }, label);

export async function showStatistics(body, { project, params: { run }, signal }) {
  if (!project.plugins.includes("study")) return fill(body, needsPlugin("Statistics, figures and the report", "study", project));
  const base = url`api/runs/${run}`;
  const [numbers, saved, figures, report] = [1, 2, 3, 4].map(() => h(".stack"));
  const work = (what, slot, show) => attempt(slot, async () => fill(slot, show(await follow(await post(`${base}/${what}`), { slot, signal }))));

  const save = () => work("statistics?save=true", saved, ({ files }) => notice("good", h(".row.wrap", `Saved in stats/${run}. For Excel:`, files.filter((name) => name.includes("/excel/")).map((name) => download(name, name.split("/").at(-1))))));
  const [drawn, standing] = await Promise.all([get(`${base}/figures`), get(`${base}/standing`)]);
  fill(report, h("p.muted", "One file to send to a colleague or a reviewer: the verdict in plain words, the figures, the checks and a methods paragraph."));
  fill(figures, drawn?.outdated ? outdated("The stored figures are not shown. Draw them again.", drawn.outdated) : drawn ? figureList(drawn) : h("p.muted", "Mean maps, a gallery, and each region's effect with a dot for each animal, as PDF, SVG and PNG."));
  const cards = [
    card("Report", button("Write the report", () => work("report", report, verdicts), "primary"), report),
    card("Statistics", button("Save the tables", save), saved, numbers),
    card("Figures", button("Draw the figures", () => work("figures", figures, figureList)), figures),
  ];
  fill(body, h(".page", modelLine(standing), cards));
  await work("statistics", numbers, summary);
}

const verdicts = ({ verdicts, path, warnings }) => [
  lines("warn", warnings),
  h("dl", verdicts.map(({ class_name, text }) => [h("dt", class_name), h("dd", text)])),
  h(".row", h("a.button", { href: fileAddress("report.html"), target: "_blank" }, "Open the report"), h("span.muted.clip", path)),
];

function summary({ unit, sample, main, measures, groups, comparisons, videos, exclusions, warnings }) {
  const interval = ["95% interval", (it) => (it.low == null ? h("span.muted", { title: it.note }, "none") : `${fixed(it.low)} to ${fixed(it.high)}`), "number"];
  const chance = ["p, adjusted", (it) => (it.p_adjusted != null && it.p_adjusted < 0.001 ? "< 0.001" : fixed(it.p_adjusted)), "number"];
  const about = [["Class", (it) => it.class_name], ["Region", (it) => it.region]];
  const means = [["Group", (it) => it.group], ...about, [`${unit[0].toUpperCase()}${unit.slice(1)}s`, (it) => it.n_animals, "number"], ["Events", (it) => it.n_events, "number"], ["Mean", (it) => fixed(it.mean), "number"], interval];
  const differences = [["Comparison", (it) => `${it.first} − ${it.second}`], ...about, ["Difference", (it) => fixed(it.difference), "number"], interval, chance];
  const tables = h(".stack");

  function show(measure) {
    const [rows, compared] = [groups, comparisons].map((all) => all.filter((it) => it.measure === measure));
    const tested = rows.some((it) => it.p_adjusted != null);
    fill(tables, table(tested ? [...means, chance] : means, rows), compared.length > 0 && table(differences, compared));
  }

  show(main);
  const unusual = videos.filter((it) => it.stands_out).map((it) => `${it.video} stands out for ${it.class_name}, ${it.region}: ${fixed(it.mean)}, where ${fixed(it.typical)} is usual.`);
  const leftOut = exclusions.map((it) => `Left out: ${count(it.n_events, "event")} of ${[it.class_name, it.region].filter(Boolean).join(", ") || "the run"} (${it.reason}).`);
  return [h("p.muted", sample), lines("warn", [...warnings, ...unusual]), h(".row", field("Measure", select(Object.entries(measures), main, show))), tables, lines("info", leftOut)];
}

function figureList({ run_id, figures, skipped, warnings, doubts = [] }) {
  function figure({ name, title, caption }) {
    const stem = `figures/${run_id}/${name}`;
    const formats = ["pdf", "svg", "png"].map((suffix) => download(`${stem}.${suffix}`, suffix.toUpperCase()));
    return h("figure.stack.tight.drawing", h(".row", h("strong.grow", title), formats), h("img", { src: `${fileAddress(stem)}.png?${Date.now()}`, alt: title, loading: "lazy" }), h("figcaption.muted", caption));
  }
  const reasons = [...new Set(Object.values(skipped))];
  return [h("p.muted", `They are in figures/${run_id}.`), lines("warn", [...doubts, ...warnings]), figures.map(figure), reasons.length > 0 && h("details", h("summary", "What this run does not allow"), reasons.map((why) => h("p", why)))];
}
