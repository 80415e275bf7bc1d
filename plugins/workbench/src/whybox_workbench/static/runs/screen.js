// Runs: a form for a new one, the jobs that are going, and the runs so far.

import { get, post, url } from "../lib/api.js";
import { button, card, table } from "../lib/controls.js";
import { fill, h } from "../lib/dom.js";
import { date } from "../lib/format.js";
import { follow } from "../lib/jobs.js";
import { nameOf } from "../lib/names.js";
import { attempt, empty } from "../lib/notices.js";
import { address } from "../lib/router.js";
import { newRun } from "./new.js";

export async function show(root, { project, signal }) {
  const [methods, events, jobs] = await Promise.all(["methods", "events", "jobs"].map((name) => get(`api/${name}`)));
  const [slot, outcome, list] = [h(".stack"), h(".stack"), h("div")];

  async function watch(job) {
    let listed = false;
    const onupdate = ({ counts }) => !listed && counts.some(({ what }) => what === "events") && ((listed = true), refresh());
    await attempt(outcome, () => follow(job, { slot, signal, onupdate })).finally(() => signal.aborted || refresh());
  }

  async function refresh() {
    const runs = await get("api/runs");
    const resume = (run) => button("Resume", async () => watch(await post(url`api/runs/${run.id}/resume`)), "small");
    const columns = [
      ["Method", (run) => [h("a", { href: address("results", { run: run.id }), title: run.id }, run.method), h("div.muted.small-text", nameOf(project.models, run.model))]],
      ["Started", (run) => date(run.created)],
      ["Explained", (run) => (run.going ? `… of ${run.requested}` : `${run.ok} of ${run.requested}`), "number"],
      ["", state],
      ["", (run) => run.unfinished && !run.going && resume(run), "number"],
    ];
    fill(list, runs.length ? table(columns, runs) : h("p.muted", "None yet. A run goes on in the background, and can be stopped and resumed."));
    return runs;
  }

  const runs = await refresh();
  const ready = events.length > 0 && project.models.length > 0;
  const setUp = empty(project.models.length ? "No events to explain yet" : "No model yet", "A run explains the project's events with one of its models. Pick events in Project, or click a detection in Explore.", h("a.button.primary", { href: "#/project" }, "Go to Project"));
  if (!ready && !runs.length) return fill(root, setUp);
  const form = ready ? newRun({ project, methods, events, onstart: (job) => void watch(job) }) : setUp;
  fill(root, h(".page.columns", card("New run", null, form), card("Runs", null, slot, outcome, list)));
  jobs.filter(({ lane }) => ["runs", "tasks"].includes(lane)).forEach(watch);
}

function state(run) {
  if (run.going) return h("span.badge.info", "running");
  if (run.status === "completed" && !run.failed) return h("span.badge.good", "done");
  if (run.failed && run.status !== "cancelled" && run.status !== "running") return h("a.badge.bad", { href: address("results", { run: run.id, status: "failed" }) }, `${run.failed} failed`);
  return h("span.badge.warn", { cancelled: "cancelled", running: "not finished" }[run.status] ?? run.status);
}
