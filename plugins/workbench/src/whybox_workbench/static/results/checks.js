// Whether a run's maps can be trusted: what `whybox check` found.

import { get, post, url } from "../legacy/api.js";
import { button, card, table } from "../legacy/controls.js";
import { fill, h } from "../legacy/dom.js";
import { count } from "../legacy/format.js";
import { follow } from "../legacy/jobs.js";
import { attempt, needsPlugin, notice } from "../legacy/notices.js";
import { lines, modelLine, outdated } from "./standing.js";

const TONES = { passed: "good", failed: "bad", undefined: "warn" };
const ABOUT = "The check hides the pixels that a map ranks highest, and asks whether the score falls faster than by chance or from the box's centre. It takes a sample of the run's events.";

export async function showChecks(body, { project, params: { run }, signal }) {
  if (!project.plugins.includes("saliency")) return fill(body, needsPlugin("Checks", "saliency", project));
  const base = url`api/runs/${run}/check`;
  const slot = h(".stack");
  const watch = (job) => attempt(slot, async () => (await follow(job, { slot, signal }), show()));

  async function show() {
    const [found, standing] = await Promise.all([get(base), get(url`api/runs/${run}/standing`)]);
    const title = "Can these maps be trusted?";
    if (found?.not_applicable) return fill(body, h(".page", card(title, null, notice("info", found.not_applicable))));
    const start = button(found ? "Check again" : "Check this run", async () => watch(await post(base)), found ? "" : "primary");
    const current = found && !found.outdated;
    const notes = current ? [...found.doubts, ...(found.notes ?? [])] : [];
    const content = current ? findings(found) : found ? outdated("The stored check is not shown.", found.outdated) : h("p.muted", ABOUT);
    fill(body, h(".page", card(title, start, modelLine(standing), lines("warn", [...notes, ...standing.shortfalls]), slot, content), current && h(".plots", found.plots.map(plot))));
  }

  const plot = ({ file, title }) => h(".card", h("img", { src: url`api/files/checks/${run}/${file}?${Date.now()}`, alt: title }));
  await show();
  (await get("api/jobs")).filter(({ subject }) => subject === `check of ${run}`).forEach(watch);
}

function findings({ verdict, summary, checks, events, errors = [] }) {
  const outcomes = checks.map(({ outcome }) => outcome);
  const tone = outcomes.includes("failed") ? "warn" : "info";
  const columns = [
    ["Check", ({ title }) => h("strong.clip", title)],
    ["Outcome", ({ outcome }) => h("span.badge", { class: TONES[outcome] }, outcome === "undefined" ? "cannot tell" : outcome.replace("_", " "))],
    [`What was found on ${count(events, "event")}`, ({ text }) => text],
  ];
  const failures = errors.length > 0 && notice("bad", errors.map(({ event_id, message }) => h("p", `${event_id}: ${message}`)));
  return [h(`.notice.${tone}`, { "data-verdict": verdict }, summary), table(columns, checks), failures];
}
