// The list of events.

import {
  address,
  Badge,
  Button,
  clock,
  Download,
  Empty,
  fixed,
  h,
  List,
  link,
  loaded,
  ModelName,
  Name,
  Select,
  useGet,
  useKept,
  useMatching,
} from "../lib/index.js";
import { drawEvents } from "./draw.js";
import { RemoveButton, TickedTools, useTicks } from "./ticks.js";

const LIST = "project.events";
/** @type {Record<string, string>} */
const ORIGINS = { adapter: "the model", csv_import: "a table", box: "a miss" };
const PURPOSES = { chosen: "chosen by hand", error: "an error" };
const NOT_DRAWN = "It was not drawn at random, so statistics leave it out.";

/** @param {{ project: Api.ProjectOverview }} props */
export function Events({ project }) {
  return loaded(useGet("api/events"), (events) => h(EventList, { project, events }));
}

/**
 * A `menu` of the values that the events have, and whether an event `fits` the choice.
 * @param {readonly Api.ProjectEvent[]} events @param {"class_name" | "model"} key
 * @param {{ label: string, all: string, name?: (value: string) => string }} words
 */
function useFilter(events, key, { label, all, name = (value) => value }) {
  const choice = useKept(`${LIST}.${key}`, "");
  const values = [...new Set(events.map((event) => event[key] ?? ""))].filter(Boolean);
  const value = values.includes(choice.value) ? choice.value : "";
  const options = [["", all], ...values.map((each) => [each, name(each)])];
  /** @param {string} chosen */
  function onChange(chosen) {
    choice.value = chosen;
  }
  return {
    menu: (values.length > 1 || value) && h(Select, { label, options, value, onChange }),
    fits: (/** @type {Api.ProjectEvent} */ event) => !value || event[key] === value,
  };
}

/** @param {{ project: Api.ProjectOverview, events: Api.ProjectEvent[] }} props */
function EventList({ project, events }) {
  const names = new Map([...project.sources, ...project.models].map(({ id, name }) => [id, name]));
  /** @param {string} id */
  const name = (id) => names.get(id) ?? id;
  /** @param {Api.ProjectEvent} event */
  const search = (event) => [event.id, name(event.source), event.class_name, event.note].join(" ");
  const filters = [
    useFilter(events, "class_name", { label: "Class", all: "All classes" }),
    useFilter(events, "model", { label: "Model", all: "All models", name }),
  ];
  const rows = events.filter((event) => filters.every((filter) => filter.fits(event)));
  const { column, ticked, clear } = useTicks(LIST, useMatching(LIST, rows, search));

  const canPick = project.sources.length > 0 && project.models.length > 0;
  const drawing = [
    h(Button, { disabled: !canPick, onClick: () => drawEvents("pick") }, "Pick with the model…"),
    project.sources.some((video) => video.tables) &&
      h(Button, { onClick: () => drawEvents("import") }, "Import from the tables…"),
  ];
  if (!events.length) {
    const text = "An event is one detection that you have chosen to explain. Pick some at random with a model.";
    return h(Empty, { title: "No events yet", text }, drawing);
  }

  /** @param {Api.ProjectEvent} event */
  const frameLink = ({ source, frame, model }) => h("a", { href: address("explore", { source, frame, model }) }, frame);
  /** @param {Api.ProjectEvent} event */
  const note = ({ purpose, note }) =>
    h(
      ".row.short",
      purpose !== "drawn" && h(Badge, { title: NOT_DRAWN }, PURPOSES[purpose]),
      note && h(Name, { text: note }),
    );
  const usual = [
    drawing,
    h(Download, { href: link("api/events.csv"), kind: "" }, "Download all"),
    h("a", { href: address("runs") }, "Explain them in a run"),
  ];
  return List({
    id: LIST,
    noun: "event",
    rows,
    rowKey: (event) => event.id,
    search,
    tools: [filters.map((filter) => filter.menu), ticked.length ? h(TickedTools, { ticked, clear }) : usual],
    columns: [
      column,
      { title: "Event", cell: (event) => event.id },
      { title: "Video", kind: "name", cell: (event) => h(Name, { text: name(event.source) }) },
      { title: "Frame", kind: "number", cell: frameLink },
      { title: "Time", kind: "number", cell: (event) => event.ms !== null && clock(event.ms / 1000) },
      events.some((event) => event.track !== null) && { title: "Track", kind: "number", cell: (event) => event.track },
      { title: "Class", cell: (event) => h(".short", h(Name, { text: event.class_name })) },
      { title: "Score", kind: "number", cell: (event) => fixed(event.score) },
      project.models.length > 1 && { title: "Model", cell: (event) => h(".short", h(ModelName, { id: event.model })) },
      events.some((event) => event.origin !== "adapter") && {
        title: "From",
        cell: (event) => ORIGINS[event.origin] ?? event.origin,
      },
      events.some((event) => event.note || event.purpose !== "drawn") && { title: "Note", cell: note },
      { title: "", kind: "actions", cell: (event) => h(RemoveButton, { id: event.id, name: event.id }) },
    ],
  });
}
