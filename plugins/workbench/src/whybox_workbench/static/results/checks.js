// Whether a run's maps can be trusted.

import {
  activeJobs,
  Badge,
  Button,
  Card,
  count,
  Download,
  h,
  Jobs,
  link,
  loaded,
  Notice,
  OutOfDate,
  post,
  Table,
  useGet,
} from "../lib/index.js";
import { Drawing, Lines, RunHeading, StillRunning } from "./shared.js";

/** @type {Record<string, { kind?: Tone, label: string }>} */
const OUTCOMES = {
  passed: { kind: "good", label: "passed" },
  failed: { kind: "bad", label: "failed" },
  undefined: { kind: "warn", label: "cannot tell" },
};
const ABOUT =
  "The check hides the pixels that a map ranks highest, and asks whether the score falls faster than by chance or from the box's centre. It takes a sample of the run's events.";

/** @param {import("./shared.js").RunProps} props */
export function Checks({ run }) {
  const ids = { run_id: run.id };
  const jobs = { kind: "check", subject: run.id };
  const isBusy = run.state === "running" || activeJobs(jobs).length > 0;
  const query = useGet("api/runs/{run_id}/check", isBusy ? null : ids);
  const content = query.data?.stored.content;
  const start = () => post("api/runs/{run_id}/check", ids);
  const actions = query.data &&
    !query.data.not_applicable && [
      content && h(Download, { kind: "", href: link("api/runs/{run_id}/check/download", ids) }),
      h(Button, { kind: content ? "" : "primary", onClick: start }, content ? "Check again" : "Check this run"),
    ];
  return [
    h(RunHeading, { run }),
    h(
      Card,
      { title: "Can these maps be trusted?", actions },
      run.state === "running" ? h(StillRunning) : h(Jobs, jobs),
      loaded(query, (found) => h(Findings, { run, found })),
    ),
  ];
}

/** @param {{ run: Api.RunRow, found: Api.RunCheck }} props */
function Findings({ run, found: { not_applicable, stored, shortfalls } }) {
  if (not_applicable) return h(Notice, null, not_applicable);
  if (stored.out_of_date.length)
    return h(OutOfDate, { reasons: [...stored.out_of_date, "So the check is not shown."], full: true });
  if (!stored.content) return h("p.muted", ABOUT);
  const { verdict, summary, checks, events, notes, errors, plots } = stored.content;
  /** @param {Api.CheckFinding} finding */
  function outcome({ outcome: code }) {
    const { kind, label } = OUTCOMES[code] ?? { label: code.replaceAll("_", " ") };
    return h(Badge, { kind }, label);
  }
  /** @param {Api.CheckPlot} plot */
  const drawing = ({ file, title }) =>
    h(Drawing, { title, address: `${link("api/files/{name}", { name: `checks/${run.id}/${file}` })}?${stored.stamp}` });
  const hasFailed = checks.some((check) => check.outcome === "failed");
  return [
    h(".notice", { class: hasFailed ? "warn" : "info", "data-verdict": verdict }, summary),
    h(Lines, { kind: "warn", lines: [...stored.doubts, ...notes, ...shortfalls] }),
    Table({
      rows: checks,
      rowKey: ({ title }) => title,
      columns: [
        { title: "Check", cell: ({ title }) => h("strong.clip", title) },
        { title: "Outcome", cell: outcome },
        { title: `What was found on ${count(events, "event")}`, cell: ({ text }) => text },
      ],
    }),
    h(Lines, { kind: "bad", lines: errors.map(({ event_id, message }) => `${event_id}: ${message}`) }),
    h(".plots", plots.map(drawing)),
  ];
}
