// Following the server's background jobs.

import { cancellation, get, pause, Refusal } from "./api.js";
import { Button } from "./controls.js";
import { count, duration, percent } from "./format.js";
import { toast } from "./notices.js";
import { post } from "./post.js";
import { listedJobs, refresh } from "./store.js";
import { effect, h } from "./view.js";

/** @typedef {Api.JobState<unknown>} Job */
/** @typedef {{ kind?: string | string[], subject?: string }} JobFilter */

/** The jobs whose end somebody waits for, or has been told. @type {Set<number>} */
const attended = new Set();

/** @param {Job} job */
const isOver = ({ state }) => ["done", "failed", "cancelled"].includes(state);

/** @param {{ id: number }} job */
export const cancel = (job) => post("api/jobs/{job_id}/cancel", { job_id: job.id });

/**
 * Wait for a job that a route has started, and give its result. Its warnings pass by as toasts.
 * A failure is thrown. So is a cancellation, or an abort of `signal` (the job goes on), but nobody is shown that.
 * @template R
 * @param {Api.JobState<R>} started @param {{ onUpdate?: (job: Api.JobState<R>) => void, signal?: AbortSignal }} [options]
 * @returns {Promise<R>}
 */
export async function follow(started, { onUpdate, signal } = {}) {
  // Only a click may hold a connection while it waits: a browser has six, and any number of jobs may be queued.
  const isClick = started.lane === "clicks";
  let job = started;
  attended.add(job.id);
  for (let wait = 20; !isOver(job); wait = Math.min(wait * 1.15, 500)) {
    onUpdate?.(job);
    if (!isClick) await pause(wait);
    job = /** @type {Api.JobState<R>} */ (
      await get("api/jobs/{job_id}", { job_id: job.id, seen: isClick ? job.results : null })
    );
    if (signal?.aborted) {
      attended.delete(job.id);
      throw cancellation();
    }
  }
  if (!isClick) await refresh();
  warn(job);
  if (job.error) throw new Refusal(job.error);
  if (job.state === "cancelled") throw cancellation();
  return /** @type {R} */ (job.result);
}

/** @param {Job} job */
function warn(job) {
  for (const warning of job.warnings) toast(warning, { kind: "warn" });
}

/** Tell how the jobs end that nobody follows, as after a reload or a restart. */
export function tellOfJobs() {
  const told = new Set(JSON.parse(sessionStorage.getItem(location.pathname) ?? "[]"));
  effect(() => {
    for (const job of listedJobs.value.filter((one) => isOver(one) && !told.has(one.id))) {
      told.add(job.id);
      sessionStorage.setItem(location.pathname, JSON.stringify([...told]));
      if (attended.has(job.id) || !job.kind) continue;
      warn(job);
      if (job.error) toast(`${job.title}: ${job.error.message}`, { kind: "bad" });
    }
  });
}

/** The jobs that are not over, in the order of the queue. @param {JobFilter} [filter] */
export const activeJobs = ({ kind, subject } = {}) =>
  listedJobs.value.filter(
    (job) => !isOver(job) && (!kind || [kind].flat().includes(job.kind ?? "")) && (!subject || job.subject === subject),
  );

/** Those jobs, each with its progress and Cancel. @param {JobFilter} filter */
export const Jobs = (filter) =>
  h(
    ".stack.jobs",
    activeJobs(filter).map((job) => h(JobBar, { key: job.id, job })),
  );

/** @param {{ job: Job }} props */
export function JobBar({ job }) {
  const [outer] = job.counts;
  return h(
    ".job",
    h(
      ".row",
      h("strong.clip.grow", job.title),
      h(Button, { kind: "small", disabled: job.state === "stopping", onClick: () => cancel(job) }, "Cancel"),
    ),
    h("progress", { key: Boolean(outer), value: outer && outer.done / outer.total }),
    h("span.muted", status(job)),
  );
}

/** @param {Job} job */
function status({ state, stage, counts }) {
  if (state !== "running") return state === "waiting" ? "Waiting for the job before it" : "Stopping…";
  const parts = counts.map(({ what, done, total }) => `${done} of ${total} ${what}`);
  if (counts[0]?.seconds_left != null) parts.push(`about ${duration(counts[0].seconds_left)} left`);
  return [stage, ...parts].filter(Boolean).join(" · ") || "Working…";
}

/** The header's note of the jobs, which opens their list. */
export function Activity() {
  const [first, ...others] = activeJobs();
  if (!first) return null;
  const [outer] = first.counts;
  const words = [outer && percent(outer.done / outer.total), others.length && `(+${count(others.length, "job")})`];
  return h(
    ".activity",
    h(
      "button.quiet",
      { type: "button", popovertarget: "all-jobs", "aria-label": "Jobs" },
      h("span.spinner"),
      h("span.clip", first.title),
      words.filter(Boolean).join(" "),
    ),
    h("div", { id: "all-jobs", popover: "auto" }, h(Jobs)),
  );
}
