// Choosing, listing and removing events.

import { get, post } from "../legacy/api.js";
import { button, card, confirmed, dialog, field, select, table } from "../legacy/controls.js";
import { fill, h } from "../legacy/dom.js";
import { form, settingsForm } from "../legacy/form.js";
import { clock, count, fixed } from "../legacy/format.js";
import { follow } from "../legacy/jobs.js";
import { distinct, inUse, named, nameOf } from "../legacy/names.js";
import { notice } from "../legacy/notices.js";
import { address } from "../legacy/router.js";
import { addTables } from "./files.js";

const PAGE = 50;
const ORIGINS = { adapter: "the model", csv_import: "a table", box: "a miss" };
const SCAN = { name: "scan", default: "100", help: "Detect on so many evenly spaced frames of each video." };

export async function eventsCard(screen) {
  const [sources, models] = [screen.project.sources, screen.project.models].map(inUse);
  const events = await get("api/events");
  const actions = [
    button("Add YORU's tables…", () => addTables(screen), "", { disabled: !sources.length }),
    sources.some((it) => it.tables) && button("Import from the tables…", () => draw(screen, "import")),
    button("Pick with the model…", () => draw(screen, "pick"), "", { disabled: !sources.length || !models.length }),
  ];
  const none = h("p.muted", "An event is one detection that you have chosen to explain. Pick them with the model, or import them from YORU's detection tables.");
  return card("Events", actions, events.length ? list(screen, events) : none);
}

async function draw({ project, refresh }, how) {
  const declared = (await get("api/forms")).draw.filter(({ name }) => how === "import" || name !== "track");
  const everyday = ["scan", "class_", "count", "per", "bands", "seed"];
  const given = { count: "10", per: "video,class" };
  const settings = settingsForm(how === "pick" ? [SCAN, ...declared] : declared, { isMore: ({ name }) => !everyday.includes(name), given });
  const video = select([["", "All"], ...named(project.sources)]);
  const model = select(named(project.models), inUse(project.models).at(-1)?.id);
  const slot = h(".stack");

  async function submit() {
    const { scan, ...values } = settings.values();
    if (!values.count && values.per === given.per) delete values.per;
    const asked = { model: model.value || null, video: video.value || null, settings: { ...values, scan: scan && Number(scan) } };
    const { events, eligible, new: fresh, notes } = await follow(await post(`api/events/${how}`, asked), { slot });
    refresh(notice("good", `Drew ${count(events, "event")} from ${count(eligible, "detection")}; ${fresh} new.`), notes.length > 0 && notice("info", notes.map((note) => h("p", note))));
  }

  const choices = h(".fields", field("Videos", video), model.length > 0 && field("Model", model));
  const [title, verb] = how === "pick" ? ["Pick events with the model", "Pick"] : ["Import events from the tables", "Import"];
  dialog(title, form(submit, [choices, settings.el, slot], h("footer", h("button.primary", verb))));
}

function list({ project, refresh }, events) {
  const sourceName = (id) => nameOf(project.sources, id);
  const filters = {
    source: select(distinct(events, "source", "All videos", sourceName), "", () => turn(0), { "aria-label": "Video" }),
    class: select(distinct(events, "class", "All classes"), "", () => turn(0), { "aria-label": "Class" }),
  };
  const [body, pager] = [h("div"), h(".row")];
  const columns = [
    ["Event", (it) => it.id],
    ["Video", (it) => sourceName(it.source)],
    ["Frame", (it) => h("a", { href: address("explore", { source: it.source, frame: it.frame, model: it.model }) }, it.frame), "number"],
    ["Time", (it) => it.ms != null && clock(it.ms / 1000), "number"],
    ["Track", (it) => it.track ?? "–", "number"],
    ["Class", (it) => it.class],
    ["Score", (it) => fixed(it.score), "number"],
    ["From", (it) => ORIGINS[it.origin] ?? it.origin],
    ["Note", (it) => [it.purpose !== "sample" && [h("span.badge", it.purpose === "left_out" ? "left out" : "not in the sample"), " "], it.note]],
    ["", (it) => button("Remove", () => remove([it]), "small quiet", { "aria-label": `Remove ${it.id}` }), "number"],
  ];

  async function remove(chosen) {
    const what = chosen.length === 1 ? chosen[0].id : count(chosen.length, "event");
    if (!(await confirmed(`Remove ${what}?`, "Results that runs have made of them stay. No video is touched.", "Remove"))) return;
    refresh(notice("good", `Removed ${count(await post("api/events/remove", { ids: chosen.map(({ id }) => id) }), "event")}.`));
  }

  function turn(first) {
    const chosen = events.filter((event) => Object.entries(filters).every(([key, { value }]) => !value || event[key] === value));
    const last = Math.min(first + PAGE, chosen.length);
    fill(body, table(columns, chosen.slice(first, last)));
    const pages = [button("‹", () => turn(first - PAGE), "small", { disabled: !first, title: "Earlier" }), button("›", () => turn(last), "small", { disabled: last === chosen.length, title: "Later" })];
    const removal = button(`Remove these ${chosen.length}…`, () => remove(chosen), "small quiet");
    fill(pager, chosen.length > 1 && removal, h("span.muted", chosen.length > PAGE ? `${first + 1}–${last} of ${chosen.length}` : count(chosen.length, "event")), chosen.length > PAGE && pages);
  }

  turn(0);
  return [h(".row", Object.values(filters), h("a", { href: "#/runs" }, "Explain them in a run"), h("span.grow"), pager), body];
}
