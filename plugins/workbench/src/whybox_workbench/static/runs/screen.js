// Runs: a form for a new one, the jobs that are going, and the runs so far.

import { get, post, url } from "../legacy/api.js";
import { button, card, table } from "../legacy/controls.js";
import { fill, h } from "../legacy/dom.js";
import { count, date, duration } from "../legacy/format.js";
import { follow } from "../legacy/jobs.js";
import { inUse, nameOf } from "../legacy/names.js";
import { attempt, empty, notice } from "../legacy/notices.js";
import { address } from "../legacy/router.js";
import { newRun } from "./new.js";

export async function show(root, { project, signal }) {
  const [methods, all, jobs] = await Promise.all(["methods", "events", "jobs"].map((name) => get(`api/${name}`)));
  const [events, models] = [all.filter(({ purpose }) => purpose !== "left_out"), inUse(project.models)];
  // What is wrong with the regions is told in Explore, and by a run that needs them.
  const regions = events.length && project.plugins.includes("study") ? await get("api/regions").catch(() => []) : [];
  const [slot, outcome, list] = [h(".stack"), h(".stack"), h("div")];

  async function watch(job) {
    let listed = false;
    const onupdate = ({ counts }) => !listed && counts.some(({ what }) => what === "events") && ((listed = true), refresh());
    async function tell() {
      const whole = (await follow(job, { slot, signal, onupdate }))?.whole;
      if (whole) fill(outcome, notice("info", `${job.title}: at this pace, all ${count(whole.events, "event")} take about ${duration(whole.seconds)}.`));
    }
    await attempt(outcome, tell).finally(() => signal.aborted || refresh());
  }

  async function refresh() {
    const runs = await get("api/runs");
    const again = (run, label, kind, title) => button(label, async () => watch(await post(url`api/runs/${run.id}/${label.toLowerCase()}`)), kind, { title });
    const actions = (run) => [run.unfinished && again(run, "Resume", "small", "Do the rest"), again(run, "Repeat", "small quiet", "Compute it all afresh in a new run, with the same events and settings")];
    const columns = [
      ["Method", (run) => [h("a", { href: address("results", { run: run.id }), title: run.id }, run.method), h("div.muted.small-text", [date(run.created), nameOf(project.models, run.model), ...run.settings].join(" · "))]],
      ["Explained", (run) => (run.going ? `… of ${run.requested}` : `${run.ok} of ${run.requested}`), "number"],
      ["", state],
      ["", (run) => !run.going && run.status !== "damaged" && actions(run), "number"],
    ];
    fill(list, runs.length ? table(columns, runs) : h("p.muted", "None yet. A run goes on in the background, and can be stopped and resumed."));
    return runs;
  }

  const runs = await refresh();
  const ready = events.length > 0 && models.length > 0;
  const setUp = empty(models.length ? "No events to explain yet" : "No model yet", "A run explains the project's events with one of its models. Pick events in Project, or import them from YORU's tables.", h("a.button.primary", { href: "#/project" }, "Go to Project"));
  if (!ready && !runs.length) return fill(root, setUp);
  const form = ready ? newRun({ project, methods, events, regions, onstart: (job) => void watch(job) }) : setUp;
  fill(root, h(".page.columns", card("New run", null, form), card("Runs", null, slot, outcome, list)));
  jobs.filter(({ lane }) => ["runs", "tasks"].includes(lane)).forEach(watch);
}

function state(run) {
  if (run.going) return h("span.badge.info", "running");
  if (run.status === "completed" && !run.failed) return h("span.badge.good", "done");
  if (run.failed && run.status !== "cancelled" && run.status !== "running") return h("a.badge.bad", { href: address("results", { run: run.id, status: "failed" }) }, `${run.failed} failed`);
  return h("span.badge.warn", { cancelled: "cancelled", running: "not finished" }[run.status] ?? run.status);
}
