// What the views of the results share.

import { Button, h, Jobs, Notice, post, useKeptScroll } from "../lib/index.js";
import { methodOf, RUN_JOBS, RunBadges } from "../runs/names.js";

/** @typedef {{ project: Api.ProjectOverview, runs: Api.RunRow[], run: Api.RunRow }} RunProps */

/** A column of cards that scrolls under the toolbar, and keeps its place. @param {{ id: string, children?: Children }} props */
export const Body = ({ id, children }) => h(".body", { ref: useKeptScroll(`results.${id}`) }, h(".page", children));

/** @param {{ kind: Tone, lines: readonly string[] }} props */
export const Lines = ({ kind, lines }) =>
  lines.length > 0 &&
  h(
    Notice,
    { kind },
    h(
      ".stack.tight",
      lines.map((line) => h("p", line)),
    ),
  );

/** Whose results these are, and whether they are whole and current. @param {{ run: Api.RunRow }} props */
export function RunHeading({ run }) {
  const resume = () => post("api/runs/{run_id}/resume", { run_id: run.id });
  const reached = `${run.explained + run.failed} of its ${run.requested} events`;
  const facts = [run.name, methodOf(run), `${run.explained} of ${run.requested} events explained`];
  return h(
    ".stack.run-heading",
    h(
      ".row",
      h("h1.clip", { title: run.model_name }, run.model_name),
      h("span.muted.clip", facts.filter(Boolean).join(" · ")),
      h(RunBadges, { run }),
    ),
    run.state === "running" && h(Jobs, { kind: RUN_JOBS, subject: run.model ?? "" }),
    run.state === "unfinished" &&
      h(
        ".notice.warn.row",
        h("span.grow", `This run is not finished. It has reached ${reached}, so it may lack whole videos.`),
        h(Button, { kind: "small", onClick: resume }, "Resume"),
      ),
    h(Lines, { kind: "warn", lines: run.out_of_date }),
  );
}

export const StillRunning = () => h("p.muted", "This is shown when the run has ended.");

/**
 * A figure. One for print has 300 dpi, and takes a `density` of 2, so that the letters of all have one readable size.
 * @param {{ title: string, caption?: string, address: string, density?: number, children?: Children }} props
 */
export const Drawing = ({ title, caption, address, density = 1, children }) =>
  h(
    "figure.stack.tight.drawing",
    h(".row", h("strong.grow", title), children),
    h("img", { srcset: `${address} ${density}x`, alt: title }),
    caption && h("figcaption.muted", caption),
  );
