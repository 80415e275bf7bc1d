// A run beside other runs, as a rule those of other models. They are compared animal by animal.

import {
  address,
  bind,
  Card,
  Checkbox,
  Download,
  Empty,
  fixed,
  h,
  link,
  loaded,
  Table,
  useGet,
  useKept,
} from "../lib/index.js";
import { labelOf, titleOf } from "../runs/names.js";
import { estimateColumns, interval, MeasureSelect, SUBJECT, sizeColumn } from "./estimates.js";
import { MainFigure } from "./main-figure.js";
import { Lines, RunHeading, StillRunning } from "./shared.js";

/** A run of regions shares no measure with a run of maps. @param {Api.RunRow} run @param {Api.RunRow[]} runs */
const comparable = (run, runs) =>
  runs.filter(
    (other) =>
      other.id !== run.id &&
      other.state !== "running" &&
      other.explained > 0 &&
      (other.method === "regions") === (run.method === "regions"),
  );

/** Of each other model, the run of the same method that is most like this one. @param {Api.RunRow} run @param {Api.RunRow[]} others */
function counterparts(run, others) {
  /** @param {Api.RunRow} other */
  const merit = (other) =>
    4 * Number(!other.out_of_date.length) +
    2 * Number(other.state === "done") +
    Number(`${other.settings}` === `${run.settings}`);
  const ranked = others
    .filter((other) => other.method === run.method && other.model !== run.model)
    .sort((a, b) => merit(b) - merit(a) || b.explained - a.explained);
  return ranked.filter((other) => other === ranked.find(({ model }) => model === other.model));
}

/** @param {import("./shared.js").RunProps} props */
export function Compare({ project, runs, run }) {
  const others = comparable(run, runs);
  const picked = useKept(`results.compare.${run.id}`, /** @type {string[] | null} */ (null));
  const measure = useKept(`results.measure.${run.id}`, "");
  const chosen = picked.value ? others.filter(({ id }) => picked.value?.includes(id)) : counterparts(run, others);
  const compare = chosen.map(({ id }) => id);
  const asked = { run_id: run.id, compare };
  const isAsked = compare.length > 0 && run.state !== "running";
  const query = useGet("api/runs/{run_id}/statistics", isAsked ? { ...asked, measure: measure.value || null } : null);
  if (run.state === "running") return [h(RunHeading, { run }), h(StillRunning)];
  if (!others.length) return h(NothingToCompare, { project, run });

  /** @param {string} id @param {boolean} isChosen */
  function choose(id, isChosen) {
    picked.value = isChosen ? [...compare, id] : compare.filter((other) => other !== id);
  }
  const boxes = others.map((other) =>
    h(Checkbox, {
      key: other.id,
      label: labelOf(other),
      value: compare.includes(other.id),
      onChange: (value) => choose(other.id, value),
    }),
  );
  const tables = h(Download, { href: link("api/runs/{run_id}/statistics/download", asked) }, "Download the tables");
  return [
    h(RunHeading, { run }),
    h(Card, { title: "Compare it with", actions: isAsked && tables }, h(".stack.tight.others", boxes)),
    loaded(query, (found) => [
      chosen.map((other) =>
        h(Lines, { kind: "warn", lines: other.out_of_date.map((why) => `${other.model_name} is out of date. ${why}`) }),
      ),
      h(Lines, { kind: "warn", lines: found.warnings }),
      h(MeasureSelect, { found, onChange: bind(measure).onChange }),
      chosen.map((other) => h(Pair, { key: other.id, found, run, other })),
      run.method === "regions" && h(".card", h(MainFigure, { run: run.id, compare })),
    ]),
  ];
}

/** @param {{ found: Api.RunStatistics, run: Api.RunRow, other: Api.RunRow }} props */
function Pair({ found, run, other }) {
  const rows = found.differences.filter((row) => row.between === "runs" && row.second === other.id);
  /** @param {Api.RunRow} one */
  const nameOf = (one) => (run.model === other.model ? labelOf(one) : one.model_name);
  /** @param {Api.RunRow} one @returns {Column<Api.DifferenceRow>} */
  const meansOf = (one) => ({
    title: h("span.model-name.clip", { title: labelOf(one) }, nameOf(one)),
    kind: "number",
    cell({ class_name, region }) {
      const mean = found.means.find(
        (row) => row.run === one.id && row.group === "all" && row.class_name === class_name && row.region === region,
      );
      return mean && [fixed(mean.value), mean.low !== null && h(".muted.small-text", interval(mean))];
    },
  });
  const columns = [
    ...SUBJECT,
    meansOf(run),
    meansOf(other),
    sizeColumn(found.unit),
    ...estimateColumns("Difference", rows),
  ];
  return h(
    Card,
    { title: `${nameOf(run)} minus ${nameOf(other)}` },
    h("p.muted", `Each run's mean is over all its ${found.unit}s. A paired difference is over those that both have.`),
    rows.length
      ? Table({ rows, columns, rowKey: (row) => `${row.class_name} ${row.region}` })
      : h("p", "The two runs have no class in common."),
  );
}

/** @param {{ project: Api.ProjectOverview, run: Api.RunRow }} props */
function NothingToCompare({ project, run }) {
  const models = project.models.filter(({ id }) => id !== run.model);
  const links = models.map(({ id, name }) =>
    h(
      "a.button",
      { href: address("runs", { model: id, method: run.method }) },
      h("span.model-name.clip", `Explain ${name}`),
    ),
  );
  const text = `This takes a second run like ${titleOf(run)}. Each model is explained on its own detections in the same videos, and the two are compared animal by animal.`;
  return h(
    Empty,
    { title: "There is no run to compare with", text },
    links.length ? links : h("a.button", { href: address("project") }, "Add another model"),
  );
}
