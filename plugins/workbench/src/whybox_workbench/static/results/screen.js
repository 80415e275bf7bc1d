// Results: a run's gallery, one of its events, its checks or its statistics.

import { get, url } from "../legacy/api.js";
import { field, segments, select } from "../legacy/controls.js";
import { fill, h } from "../legacy/dom.js";
import { nameOf, runName } from "../legacy/names.js";
import { empty } from "../legacy/notices.js";
import { go } from "../legacy/router.js";
import { showChecks } from "./checks.js";
import { showEvent } from "./event.js";
import { showGallery } from "./gallery.js";
import { ALL } from "./rows.js";
import { showStatistics } from "./statistics.js";

const VIEWS = { gallery: ["Gallery", showGallery], checks: ["Checks", showChecks], statistics: ["Statistics", showStatistics] };
const FEW = 500; // events that are quick to show together

export async function show(root, context) {
  const { params, project } = context;
  const runs = await get("api/runs");
  if (!runs.length) {
    const links = [h("a.button.primary", { href: "#/explore" }, "Explore"), h("a.button", { href: "#/runs" }, "Start a run")];
    return fill(root, empty("No results yet", "Explain many detections in a run, or click one in Explore and keep it.", links));
  }
  if (params.event) return showEvent(root, { ...context, runs });

  const view = Object.hasOwn(VIEWS, params.view) ? params.view : "gallery";
  const options = [...(view === "gallery" ? [[ALL, "All runs"]] : []), ...runs.map((run) => [run.id, project.models.length > 1 ? `${runName(run)} · ${nameOf(project.models, run.model)}` : runName(run)])];
  const few = view === "gallery" && runs.reduce((sum, run) => sum + run.requested, 0) <= FEW;
  const usual = async () => (few ? ALL : get(url`api/current-run?view=${view}`));
  const run = options.some(([id]) => id === params.run) ? params.run : await usual();
  const tabs = segments(Object.entries(VIEWS).map(([key, [label]]) => [key, label]), view, (key) => go("results", { view: key, run }));
  const toolbar = h(".toolbar", tabs, field("Run", select(options, run, (id) => go("results", { view, run: id }))));
  const body = h(".body");
  fill(root, toolbar, body);
  await VIEWS[view][1](body, { ...context, params: { ...params, run }, runs, toolbar });
}
