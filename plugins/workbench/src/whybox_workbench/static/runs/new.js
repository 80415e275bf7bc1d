// The form for a new run. A method's part of it comes from the method's own declaration.

import { post } from "../lib/api.js";
import { field, select } from "../lib/controls.js";
import { fill, h } from "../lib/dom.js";
import { form, settingsForm } from "../lib/form.js";
import { count } from "../lib/format.js";
import { distinct, named, nameOf } from "../lib/names.js";

export function newRun({ project, methods, events, onstart }) {
  const [about, place, start] = [h("p.muted"), h("div"), h("button.primary")];
  let settings;

  function showMethod(name) {
    const { description, fields } = methods.find((it) => it.name === name);
    settings = settingsForm(fields, { isMore: ({ common }) => common });
    fill(about, `${name} ${description}.`);
    fill(place, settings.el);
  }

  function showCount() {
    const chosen = events.filter((event) => Object.entries(filters).every(([key, { value }]) => !value || event[key] === value));
    fill(start, `Explain ${count(Math.min(chosen.length, limit.valueAsNumber || Infinity), "event")}`);
    start.disabled = !chosen.length;
  }

  const method = select(methods.map(({ name }) => [name, name]), "", showMethod);
  const model = select(named(project.models), events.at(-1).model);
  const detectors = distinct(events, "model", "Any model", (id) => nameOf(project.models, id));
  const filters = {
    source: select(distinct(events, "source", "All", (id) => nameOf(project.sources, id)), "", showCount),
    class: select(distinct(events, "class", "All"), "", showCount),
    model: select(detectors, detectors.length > 2 ? model.value : "", showCount),
  };
  const limit = h("input", { type: "number", min: 1, placeholder: "All", oninput: showCount });

  async function submit() {
    const [video, class_, detected_by] = Object.values(filters).map(({ value }) => value || null);
    const chosen = { video, class_: class_ && [class_], detected_by, limit: limit.valueAsNumber || null };
    onstart(await post("api/runs", { method: method.value, model: model.value, events: chosen, settings: settings.values() }));
  }

  showMethod(method.value);
  showCount();
  const which = [field("Videos", filters.source), field("Classes", filters.class), detectors.length > 2 && field("Detected by", filters.model), field("Only the first", limit)];
  const content = [h(".fields", field("Method", method), field("Model", model)), about, h("h3", "Events"), h(".fields", which), h("h3", "Settings"), place];
  return form(submit, content, h(".row.sticky", start));
}
