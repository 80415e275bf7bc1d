// A run's figures for a paper.

import { activeJobs, Button, Card, Download, h, Jobs, link, loaded, OutOfDate, post, useGet } from "../lib/index.js";
import { Drawing, Lines, RunHeading, StillRunning } from "./shared.js";

const FORMATS = ["pdf", "svg", "png"];
const ABOUT = "Each region's effect with a dot for each animal, mean maps and a gallery, as PDF, SVG and PNG.";

/** @param {import("./shared.js").RunProps} props */
export function Figures({ run }) {
  const ids = { run_id: run.id };
  const jobs = { kind: "figures", subject: run.id };
  const isBusy = run.state === "running" || activeJobs(jobs).length > 0;
  const query = useGet("api/runs/{run_id}/figures", isBusy ? null : ids);
  const stored = query.data?.stored;
  const draw = () => post("api/runs/{run_id}/figures", ids);
  const actions = stored && [
    stored.content && h(Download, { kind: "", href: link("api/runs/{run_id}/figures/download", ids) }, "Download all"),
    h(
      Button,
      { kind: stored.content ? "" : "primary", onClick: draw },
      stored.content ? "Draw again" : "Draw the figures",
    ),
  ];
  return [
    h(RunHeading, { run }),
    h(
      Card,
      { title: "Figures", actions },
      run.state === "running" ? h(StillRunning) : h(Jobs, jobs),
      loaded(query, (found) => h(Drawn, { run, found })),
    ),
  ];
}

/** @param {{ run: Api.RunRow, found: Api.RunFigures }} props */
function Drawn({ run, found: { stored, files } }) {
  if (stored.out_of_date.length)
    return h(OutOfDate, { reasons: [...stored.out_of_date, "So the figures are not shown."], full: true });
  if (!stored.content) return h("p.muted", ABOUT);
  const { figures, warnings, skipped } = stored.content;
  /** @param {string} file */
  const addressOf = (file) => `${link("api/files/{name}", { name: `figures/${run.id}/${file}` })}?${stored.stamp}`;

  /** @param {Api.FigureRecord} figure */
  function drawing({ name, title, caption }) {
    const formats = FORMATS.filter((suffix) => files.includes(`${name}.${suffix}`));
    const links = formats.map((suffix) => h(Download, { href: addressOf(`${name}.${suffix}`) }, suffix.toUpperCase()));
    const shown = formats.includes("png") ? "png" : "svg";
    if (!formats.includes(shown)) return h(".row", h("strong.grow", title), links);
    return h(
      Drawing,
      { key: name, title, caption, density: shown === "png" ? 2 : 1, address: addressOf(`${name}.${shown}`) },
      links,
    );
  }

  const reasons = [...new Set(Object.values(skipped))];
  return [
    h(Lines, { kind: "warn", lines: [...stored.doubts, ...warnings] }),
    figures.map(drawing),
    reasons.length > 0 &&
      h(
        "details",
        h("summary", "What this run does not allow"),
        reasons.map((why) => h("p", why)),
      ),
  ];
}
