// A run summed up over animals.

import { bind, Card, Download, h, link, loaded, sentence, Table, useGet, useKept } from "../lib/index.js";
import { estimateColumns, MeasureSelect, SUBJECT, sizeColumn } from "./estimates.js";
import { Lines, RunHeading, StillRunning } from "./shared.js";

/** @param {import("./shared.js").RunProps} props */
export function Statistics({ run }) {
  const measure = useKept(`results.measure.${run.id}`, "");
  const isRunning = run.state === "running";
  const asked = { run_id: run.id, measure: measure.value || null };
  const query = useGet("api/runs/{run_id}/statistics", isRunning ? null : asked, { keep: true });
  const tables = h(
    Download,
    { href: link("api/runs/{run_id}/statistics/download", { run_id: run.id }) },
    "Download the tables",
  );
  if (isRunning) return [h(RunHeading, { run }), h(StillRunning)];
  return [
    h(RunHeading, { run }),
    loaded(query, (found) => [
      h(Lines, { kind: "warn", lines: found.warnings }),
      h(
        Card,
        { title: `Means over ${found.unit}s`, actions: tables },
        h("p.muted", found.sample),
        h(MeasureSelect, { found, onChange: bind(measure).onChange }),
        means(found),
        found.left_out.length > 0 &&
          h(
            "details",
            h("summary", "What is left out"),
            found.left_out.map((line) => h("p", line)),
          ),
      ),
      ["groups", "classes"].map((between) => differences(found, between)),
    ]),
  ];
}

/** @param {Api.RunStatistics} found */
function means({ means: rows, unit }) {
  /** @type {(Column<Api.MeanRow> | false)[]} */
  const columns = [
    rows.some(({ group }) => group !== rows[0].group) && { title: "Group", cell: (row) => row.group },
    ...SUBJECT,
    { title: `${sentence(unit)}s`, cell: (row) => row.animals, kind: "number" },
    { title: "Events", cell: (row) => row.events, kind: "number" },
    ...estimateColumns("Mean", rows),
  ];
  return Table({ rows, columns, rowKey: (row) => `${row.group} ${row.class_name} ${row.region}` });
}

/** @param {Api.RunStatistics} found @param {string} between */
function differences(found, between) {
  const rows = found.differences.filter((row) => row.between === between);
  if (!rows.length) return null;
  const [ofClass, ofRegion] = SUBJECT;
  return h(
    Card,
    { title: `Differences between ${between}` },
    Table({
      rows,
      rowKey: (row) => `${row.first} ${row.second} ${row.class_name} ${row.region}`,
      columns: [
        { title: "Comparison", cell: (row) => `${row.first} − ${row.second}` },
        between !== "classes" && ofClass,
        ofRegion,
        sizeColumn(found.unit),
        ...estimateColumns("Difference", rows),
      ],
    }),
  );
}
