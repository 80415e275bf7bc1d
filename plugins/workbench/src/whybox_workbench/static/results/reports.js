// The reports: one file with the answers to the five questions. A new one never takes the place of an earlier one.

import {
  activeJobs,
  Badge,
  Button,
  Card,
  Download,
  date,
  follow,
  h,
  Jobs,
  List,
  link,
  loaded,
  Name,
  post,
  toast,
  useGet,
} from "../lib/index.js";
import { removeItems, renameItem } from "../project/items.js";
import { Body } from "./shared.js";

const ABOUT =
  "One file to send to a colleague or a reviewer. It has the answers so far for every model, with their figures and a paragraph for the methods. Earlier reports stay as they are.";

/** @type {Record<Api.ReportRow["state"], { kind?: Tone, label: string, title?: string }>} */
const STATES = {
  current: { kind: "good", label: "current" },
  out_of_date: {
    kind: "warn",
    label: "out of date",
    title: "The project's answers have changed since it was written.",
  },
  unknown: { kind: "warn", label: "may be out of date", title: "It does not record what it was made from." },
};

/** @param {ScreenProps} props */
export function Reports({ project }) {
  const query = useGet("api/reports");
  async function write() {
    await follow(await post("api/reports"));
    toast("The report is written.", { kind: "good" });
  }
  const disabled = !project.models.length || activeJobs({ kind: "report" }).length > 0;
  return h(
    Body,
    { id: "reports" },
    h(
      Card,
      { title: "Reports", actions: h(Button, { kind: "primary", disabled, onClick: write }, "Write a report") },
      h("p.muted", ABOUT),
      h(Jobs, { kind: "report" }),
      loaded(query, (rows) =>
        List({
          id: "reports",
          noun: "report",
          rows,
          rowKey: ({ id }) => id,
          search: ({ name, models }) => `${name} ${models}`,
          empty: "None yet.",
          columns: [
            { title: "Report", cell: opener, kind: "name" },
            { title: "Models", cell: modelsOf, kind: "name" },
            { title: "Written", cell: ({ written }) => date(written), kind: "number" },
            { title: "", cell: ({ state }) => h(Badge, STATES[state], STATES[state].label), kind: "actions" },
            { title: "", cell: actions, kind: "actions" },
          ],
        }),
      ),
    ),
  );
}

/** @param {Api.ReportRow} report */
const opener = ({ id, name }) =>
  h("a", { href: link("api/files/{name}", { name: id }), target: "_blank", title: name }, name);

/** @param {Api.ReportRow} report */
const modelsOf = ({ models }) => (models.length ? models.map((text) => h(Name, { text })) : "–");

/** @param {Api.ReportRow} report */
const actions = ({ id, name }) => [
  h(Download, { href: link("api/reports/download", { id }) }),
  h(Button, { kind: "small quiet", onClick: () => renameItem(id, name) }, "Rename"),
  h(Button, { kind: "small quiet", onClick: () => removeItems([id]) }, "Remove"),
];
