// What a run is called, and how it stands.

import { address, Badge, date, h, OutOfDate } from "../lib/index.js";

/** The kinds of job that make or finish a run. */
export const RUN_JOBS = ["run", "resumed run", "repeated run"];

/** Its method, with the settings that are not the usual ones. @param {Api.RunRow} run */
export const methodOf = ({ method, settings }) => (settings.length ? `${method} (${settings.join(", ")})` : method);

/** @param {Api.RunRow} run */
export const titleOf = (run) => run.name ?? methodOf(run);

/** For a menu, where nothing else says whose it is or how it stands. @param {Api.RunRow} run */
export function labelOf(run) {
  const state = { running: "running", unfinished: "not finished", failed: "failed", damaged: "damaged", done: "" };
  const marks = [state[run.state], run.out_of_date.length > 0 && "out of date"];
  return [run.model_name, titleOf(run), ...marks, run.created && date(run.created)].filter(Boolean).join(" · ");
}

/** @param {{ run: Api.RunRow }} props */
export function RunBadges({ run }) {
  const failures = address("results", { view: "gallery", run: run.id, status: "failed" });
  const badges = {
    running: h(Badge, { kind: "info" }, "running"),
    unfinished: h(Badge, { kind: "warn" }, "not finished"),
    failed: h(Badge, { kind: "bad" }, "failed"),
    damaged: h(Badge, { kind: "bad" }, "damaged"),
    done: !run.failed && !run.out_of_date.length && h(Badge, { kind: "good" }, "done"),
  };
  return h(
    "span.row.wrap.run-badges",
    badges[run.state],
    run.failed > 0 && h("a.badge.bad", { href: failures }, `${run.failed} failed`),
    h(OutOfDate, { reasons: run.out_of_date }),
  );
}
