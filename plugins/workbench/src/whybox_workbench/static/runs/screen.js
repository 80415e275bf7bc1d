// Runs: a form for a new one, the jobs that are going, and the runs so far.

import {
  address,
  Button,
  Card,
  count,
  Download,
  date,
  duration,
  Empty,
  follow,
  h,
  Jobs,
  List,
  link,
  loaded,
  Notice,
  post,
  useGet,
  useKept,
} from "../lib/index.js";
import { removeItems, renameItem } from "../project/items.js";
import { labelOf, methodOf, RUN_JOBS, RunBadges, titleOf } from "./names.js";
import { NewRun } from "./new-run.js";

/** @param {ScreenProps} props */
export function Screen({ project, params }) {
  const methods = useGet("api/methods", undefined, { follow: false });
  const runs = useGet("api/runs");
  const pace = useKept("runs.pace", "");

  /** @param {Api.JobState<Api.RunMade>} job */
  async function watch(job) {
    pace.value = "";
    const { all_events, seconds_for_all } = await follow(job);
    if (!seconds_for_all) return;
    pace.value = `${job.title}: at this pace, all ${count(all_events, "event")} take about ${duration(seconds_for_all)}.`;
  }

  const isReady = project.models.length > 0 && project.sources.length > 0;
  const setUp = h(
    Empty,
    {
      title: project.models.length ? "No video yet" : "No model yet",
      text: "A run explains many detections of one model.",
    },
    h("a.button.primary", { href: address("project") }, "Go to Project"),
  );
  const form = loaded(methods, (found) => h(NewRun, { project, params, methods: found, onStart: watch }));
  const canCompare = (runs.data?.length ?? 0) > 1;
  return h(
    ".page.columns",
    h(Card, { title: "New run" }, isReady ? form : setUp),
    h(
      Card,
      {
        title: "Runs",
        actions: canCompare && h("a.button.small", { href: address("results", { view: "compare" }) }, "Compare"),
      },
      h(Jobs, { kind: RUN_JOBS }),
      pace.value && h(Notice, null, pace.value),
      loaded(runs, runList),
    ),
  );
}

/** @param {Api.RunRow[]} rows */
const runList = (rows) =>
  List({
    id: "runs",
    noun: "run",
    rows,
    rowKey: (run) => run.id,
    search: (run) => `${labelOf(run)} ${methodOf(run)} ${run.id}`,
    empty: "None yet. A run goes on while you work, and can be stopped and resumed.",
    columns: [
      { title: "Run", cell: (run) => h(About, { run }), kind: "name" },
      {
        title: "Explained",
        cell: (run) => run.state !== "damaged" && `${run.explained} of ${run.requested}`,
        kind: "number",
      },
      { title: "", cell: (run) => h(RunBadges, { run }), kind: "actions" },
    ],
  });

/** @param {{ run: Api.RunRow }} props */
function About({ run }) {
  const facts = [run.name && methodOf(run), run.model_name, date(run.created)].filter(Boolean).join(" · ");
  const results = address("results", { view: "gallery", run: run.id });
  return h(
    ".stack.tight",
    run.problem
      ? h("div", h(".clip", titleOf(run)), h("p.muted.small-text.problem", run.problem))
      : h(
          "div",
          h(".clip", h("a", { href: results, title: run.id }, titleOf(run))),
          h(".muted.small-text.clip", { title: facts }, facts),
        ),
    run.state !== "running" && h(Actions, { run }),
  );
}

/** @param {{ run: Api.RunRow }} props */
function Actions({ run }) {
  const ids = { run_id: run.id };
  const kind = "small quiet";
  const afresh = "Compute it all afresh in a new run, with the same events and settings";
  return h(
    ".row.wrap.actions",
    run.can_resume && h(Button, { kind: "small", onClick: () => post("api/runs/{run_id}/resume", ids) }, "Resume"),
    !run.problem && [
      h(Button, { kind, title: afresh, onClick: () => post("api/runs/{run_id}/repeat", ids) }, "Repeat"),
      h(Button, { kind, onClick: () => renameItem(run.id, run.name ?? "") }, "Rename"),
      h(Download, { kind, href: link("api/runs/{run_id}/download", ids) }),
    ],
    h(Button, { kind, onClick: () => removeItems([run.id]) }, "Remove"),
  );
}
