// Results: whether each model looks at the animal, what its runs have found, and the reports.

import {
  address,
  Empty,
  Field,
  go,
  h,
  loaded,
  NeedsPlugin,
  Segments,
  Select,
  setParams,
  useGet,
} from "../lib/index.js";
import { labelOf } from "../runs/names.js";
import { Boxes } from "./boxes.js";
import { Checks } from "./checks.js";
import { Compare } from "./compare.js";
import { EventView } from "./event.js";
import { Figures } from "./figures.js";
import { Gallery } from "./gallery.js";
import { Reports } from "./reports.js";
import { Body } from "./shared.js";
import { Statistics } from "./statistics.js";
import { ALL } from "./tiles.js";
import { Verdicts } from "./verdicts.js";

/** Events that are quick to show together. */
const FEW = 500;

/** @type {Record<string, { title: string, plugin?: string, what?: string }>} */
const VIEWS = {
  verdict: { title: "Verdict", plugin: "study", what: "Verdicts" },
  boxes: { title: "Boxes", plugin: "study", what: "Answers about boxes" },
  gallery: { title: "Gallery" },
  statistics: { title: "Statistics", plugin: "study", what: "Statistics" },
  figures: { title: "Figures", plugin: "study", what: "Figures" },
  compare: { title: "Compare", plugin: "study", what: "Comparisons" },
  checks: { title: "Checks", plugin: "saliency", what: "Checks" },
  reports: { title: "Reports" },
};
const OF_THE_PROJECT = { verdict: Verdicts, boxes: Boxes, reports: Reports };
const OF_A_RUN = { statistics: Statistics, figures: Figures, compare: Compare, checks: Checks };

/** @param {ScreenProps} props */
export function Screen({ project, params }) {
  const usual = params.run || !project.plugins.includes("study") ? "gallery" : "verdict";
  const view = Object.hasOwn(VIEWS, params.view ?? "") ? (params.view ?? "") : usual;
  const { plugin, what = "" } = VIEWS[view];
  if (plugin && !project.plugins.includes(plugin))
    return [h(Toolbar, { view, params }), h(NeedsPlugin, { what, plugin })];
  if (!Object.hasOwn(OF_THE_PROJECT, view)) return h(RunViews, { project, params, view });
  const View = OF_THE_PROJECT[/** @type {keyof typeof OF_THE_PROJECT} */ (view)];
  return [h(Toolbar, { view, params }), h(View, { project, params })];
}

/** The run and the gallery's filters go along to the other views. @param {{ view: string, params: Params, children?: Children }} props */
function Toolbar({ view, params, children }) {
  const options = Object.entries(VIEWS).map(([key, { title }]) => [key, title]);
  /** @param {string} next */
  const onChange = (next) => go("results", { ...params, view: next, event: null, of: null, doubtful_in: null });
  return h(".toolbar", h(Segments, { options, value: view, onChange, label: "Views" }), children);
}

/** @param {ScreenProps & { view: string }} props */
function RunViews({ project, params, view }) {
  const query = useGet("api/runs");
  const runs = (query.data ?? []).filter(({ state }) => state !== "damaged");
  const named = runs.find(({ id }) => id === params.run);
  const isFew = runs.reduce((sum, { requested }) => sum + requested, 0) <= FEW;
  const showsAll = view === "gallery" && !named && (isFew || params.run === ALL);
  const asked = runs.length && !named && !showsAll;
  const usual = useGet("api/current-run", asked ? { view: view === "checks" ? view : "statistics" } : null, {
    keep: true,
  });
  const run =
    named ?? (usual.data && !usual.loading ? (runs.find(({ id }) => id === usual.data) ?? runs[0]) : undefined);

  if (!runs.length) return [h(Toolbar, { view, params }), loaded(query, () => h(NoRuns))];
  const among = run?.id ?? ALL;
  if (view === "gallery" && params.event) return h(EventView, { project, params, runs, among });

  const options = [...(view === "gallery" ? [[ALL, "All runs"]] : []), ...runs.map((one) => [one.id, labelOf(one)])];
  const menu = h(Select, { options, value: among, onChange: (id) => setParams({ view, run: id }) });
  const toolbar = h(Toolbar, { view, params }, (run || showsAll) && h(Field, { label: "Run" }, menu));
  if (!run && !showsAll) return [toolbar, loaded(usual, () => null)];
  if (!run || view === "gallery") return [toolbar, h(Gallery, { project, params, runs, run })];
  const View = OF_A_RUN[/** @type {keyof typeof OF_A_RUN} */ (view)];
  return [toolbar, h(Body, { key: `${view} ${run.id}`, id: `${view}.${run.id}` }, h(View, { project, runs, run }))];
}

const NoRuns = () =>
  h(
    Empty,
    { title: "No results yet", text: "Explain many detections in a run, or click one in Explore and keep it." },
    h("a.button.primary", { href: address("runs") }, "Start a run"),
    h("a.button", { href: address("explore") }, "Explore"),
  );
