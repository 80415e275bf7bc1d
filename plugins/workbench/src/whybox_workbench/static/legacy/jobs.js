// Following the server's background jobs.

import { get, post, Refusal } from "./api.js";
import { fill, h, set } from "./dom.js";
import { duration } from "./format.js";
import { toast } from "./notices.js";

export const pause = (ms) => new Promise((resume) => setTimeout(resume, ms));
export const cancel = (job) => post(`api/jobs/${job.id}/cancel`);
const started = new EventTarget();

/**
 * Wait for a job that a route has started, and give its result. `slot` shows its progress meanwhile, and its warnings pass by as toasts.
 * A failure is thrown. So is a cancellation, or an abort of `signal` (the job goes on), as an AbortError that nobody is shown.
 */
export async function follow(job, { slot, signal, onupdate } = {}) {
  const bar = new JobBar();
  let warned = 0;
  slot?.append(bar.el);
  started.dispatchEvent(new Event("job"));
  try {
    for (let wait = 20; ; wait = Math.min(wait * 1.15, 400)) {
      signal?.throwIfAborted();
      for (const warning of job.warnings.slice(warned)) toast(warning, "warn");
      warned = job.warnings.length;
      if (job.state === "done") return job.result;
      if (job.state === "failed") throw new Refusal(job.error);
      if (job.state === "cancelled") throw new DOMException("The job was cancelled.", "AbortError");
      bar.show(job);
      onupdate?.(job);
      // Only a click may hold a connection while it waits: a browser has six, and any number of jobs may be queued.
      const until = job.lane === "clicks" ? (job.result ? "over" : "result") : await pause(wait);
      job = await get(`api/jobs/${job.id}`, { until });
    }
  } finally {
    bar.el.remove();
  }
}

class JobBar {
  #title = h("strong.clip");
  #status = h("span.muted");
  #bar = h("progress");
  #button = h("button.small", { type: "button", onclick: () => cancel(this.job) }, "Cancel");
  el = h(".job", h(".row", this.#title, h("span.grow"), this.#button), this.#bar, this.#status);

  show(job) {
    this.job = job;
    const [outer] = job.counts;
    fill(this.#title, job.title);
    fill(this.#status, status(job));
    set(this.#bar, { value: outer ? outer.done / outer.total : null });
    this.#button.disabled = job.state === "stopping";
  }
}

function status({ state, counts }) {
  if (state !== "running") return state === "waiting" ? "Waiting for the job before it" : "Stopping…";
  const parts = counts.map(({ what, done, total }) => `${done} of ${total} ${what}`);
  if (counts[0]?.seconds_left != null) parts.push(`about ${duration(counts[0].seconds_left)} left`);
  return parts.join(" · ") || "Working…";
}

/** Keep the header's note of long jobs up to date. It asks only while there are some. */
export function watchActivity(element) {
  let timer;
  async function look() {
    const jobs = (await get("api/jobs").catch(() => [])).filter((job) => ["runs", "tasks"].includes(job.lane));
    const [outer] = jobs[0]?.counts ?? [];
    element.hidden = !jobs.length;
    fill(element, h("span.spinner"), jobs[0]?.title, outer && ` · ${Math.floor((100 * outer.done) / outer.total)}%`);
    if (jobs.length) soon();
  }
  function soon() {
    clearTimeout(timer);
    timer = setTimeout(look, 1000);
  }
  started.addEventListener("job", soon);
  look();
}
