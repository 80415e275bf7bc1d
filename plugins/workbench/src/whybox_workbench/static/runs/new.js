// The form for a new run. A method's part of it comes from the method's own declaration.

import { post } from "../legacy/api.js";
import { field, select } from "../legacy/controls.js";
import { fill, h } from "../legacy/dom.js";
import { form, settingsForm } from "../legacy/form.js";
import { count } from "../legacy/format.js";
import { distinct, named, nameOf } from "../legacy/names.js";

/** Events that were chosen by eye, or for being wrong, would bias a sample. A run takes them only if it is told to. */
const groups = (marked) => ({
  sample: ["The sample", (event) => event.purpose === "sample"],
  marked: ["With parts marked", (event) => marked.has(event.id)],
  kept: ["Kept in Explore", (event) => event.purpose === "kept"],
  error: ["An evaluation's errors", (event) => event.purpose === "error"],
  all: ["All, sampled or not", () => true],
});

export function newRun({ project, methods, events, regions, onstart }) {
  const [about, place, start] = [h("p.muted"), h("div"), h("button.primary")];
  let settings;

  function showMethod(name) {
    const { description, fields } = methods.find((it) => it.name === name);
    settings = settingsForm(fields, { isMore: ({ common }) => common });
    fill(about, `${name} ${description}.`);
    fill(place, settings.el);
  }

  const chosenEvents = () => events.filter(kinds[which.value][1]).filter((event) => Object.entries(filters).every(([key, { value }]) => !value || event[key] === value));

  function showCount() {
    const chosen = chosenEvents();
    fill(start, `Explain ${count(Math.min(chosen.length, limit.valueAsNumber || Infinity), "event")}`);
    start.disabled = !chosen.length;
  }

  const method = select(methods.map(({ name }) => [name, name]), "", showMethod);
  const kinds = groups(new Set(regions.map(({ event }) => event)));
  const sizes = Object.entries(kinds).map(([key, [label, fits]]) => [key, label, events.filter(fits).length]);
  const offered = sizes.filter(([key, , size]) => size > 0 && (key !== "all" || !sizes.some((other) => other[0] !== key && other[2] === size)));
  const which = select(offered.map(([key, label, size]) => [key, `${label} (${size})`]), "sample", showCount);
  const model = select(named(project.models), events.findLast(kinds[which.value][1]).model);
  const detectors = distinct(events, "model", "Any model", (id) => nameOf(project.models, id));
  const filters = {
    source: select(distinct(events, "source", "All", (id) => nameOf(project.sources, id)), "", showCount),
    class: select(distinct(events, "class", "All"), "", showCount),
    model: select(detectors, detectors.length > 2 ? model.value : "", showCount),
  };
  const limit = h("input", { type: "number", min: 1, placeholder: "All", oninput: showCount });

  async function submit() {
    const chosen = { events: chosenEvents().map(({ id }) => id), limit: limit.valueAsNumber || null };
    onstart(await post("api/runs", { method: method.value, model: model.value, ...chosen, settings: settings.values() }));
  }

  showMethod(method.value);
  showCount();
  const choices = [field("Which", which), field("Videos", filters.source), field("Classes", filters.class), detectors.length > 2 && field("Detected by", filters.model), field("Only the first", limit, "A trial, which tells how long all would take.")];
  const content = [h(".fields", field("Method", method), field("Model", model)), about, h("h3", "Events"), h(".fields", choices), h("h3", "Settings"), place];
  return form(submit, content, h(".row.sticky", start));
}
