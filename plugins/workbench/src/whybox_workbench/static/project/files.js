// Adding and listing videos, models and tables.

import { get, post } from "../lib/api.js";
import { button, card, dialog, field, table } from "../lib/controls.js";
import { fill, h } from "../lib/dom.js";
import { form, settingsForm } from "../lib/form.js";
import { clock, count } from "../lib/format.js";
import { follow } from "../lib/jobs.js";
import { attempt, notice } from "../lib/notices.js";
import { pickPath } from "../lib/picker.js";
import { address } from "../lib/router.js";

const LISTED = 1000;

/** Ask for a path, and have `act` do something with it. A refusal stays on the screen. */
async function withPath({ activity }, picker, act) {
  const path = await pickPath(picker);
  if (path !== null) await attempt(activity, () => act(path));
}

function addFiles(screen, picker, options = () => ({})) {
  return withPath(screen, { verb: "Add", ...picker }, async (path) => {
    const added = await follow(await post("api/project/add", { path, options: options() }), { slot: screen.activity });
    const kinds = [added.sources && count(added.sources, "video or image", "videos or images"), added.models && count(added.models, "model"), added.tables && count(added.tables, "detection table")];
    screen.refresh(kinds.some(Boolean) && notice("good", `Added ${kinds.filter(Boolean).join(", ")}.`), remarks(added));
  });
}

const remarks = ({ notes, failures }) => [
  notes.length > 0 && notice("info", notes.map((note) => h("p", note))),
  failures.length > 0 && notice("bad", failures.map((failure) => h("p", failure))),
];

export function addTables(screen) {
  const hint = "A detection CSV of YORU, or a folder of them. Each goes with the video whose name it has.";
  return addFiles(screen, { title: "Add detection tables", kinds: ["table"], hint });
}

function findButton(screen) {
  const picker = { title: "Find moved files", verb: "Search this folder", hint: "A file is known by its content, so it may have been renamed too." };
  return button("Find moved files…", () =>
    withPath(screen, picker, async (path) => {
      const states = await follow(await post("api/project/relink", { path }), { slot: screen.activity });
      const found = states.filter((state) => state === "moved").length;
      screen.refresh(notice(found ? "good" : "warn", `Found ${count(found, "moved file")}.`));
    }),
  );
}

const fileName = (record, href) => h(".row", { title: record.path }, href && !record.missing ? h("a", { href }, record.name) : record.name, record.missing && h("span.badge.bad", "missing"));
const listing = (columns, rows, otherwise) => (rows.length ? h(".scrolls", table(columns, rows.slice(0, LISTED)), rows.length > LISTED && h("p.muted", `and ${rows.length - LISTED} more`)) : h("p.muted", otherwise));

export function videosCard(screen) {
  const { sources } = screen.project;
  function add() {
    const deep = h("input", { type: "checkbox" });
    const picker = { title: "Add videos", kinds: ["video", "image"], hint: "One video or image, or a folder to add all that are in it.", extra: field("Include subfolders", deep) };
    return addFiles(screen, picker, () => ({ recursive: deep.checked }));
  }
  const hint = "A CSV with the columns video, unit_id and group. Statistics count animals, not frames.";
  const units = () => withPath(screen, { title: "Animals and groups", kinds: ["table"], hint }, async (path) => screen.refresh(remarks(await post("api/project/units", { path }))));
  const columns = [
    ["Name", (it) => fileName(it, address("explore", { source: it.id }))],
    ["Size", (it) => it.width && `${it.width} × ${it.height}`],
    ["Length", (it) => (it.kind === "image" ? "image" : it.frame_count ? `${count(it.frame_count, "frame")}${it.fps ? ` · ${clock(it.frame_count / it.fps)}` : ""}` : "")],
    ["Animal", (it) => it.unit_id ?? "–"],
    ["Group", (it) => it.group ?? "–"],
    ["Flipped", (it) => [it.v_flip && "vertically", it.h_flip && "horizontally"].filter(Boolean).join(", ") || "–"],
    ["Tables", (it) => it.tables, "number"],
    ["Events", (it) => it.events, "number"],
    ["", (it) => !it.missing && button("Edit", () => edit(screen, it), "small quiet"), "number"],
  ];
  const actions = [sources.some((it) => it.missing) && findButton(screen), sources.length > 1 && button("Animals and groups…", units), button("Add videos…", add, sources.length ? "" : "primary")];
  return card("Videos", actions, listing(columns, sources, "None yet. Videos, images or a whole folder of them will do."));
}

function edit({ refresh }, source) {
  const settings = settingsForm([
    { name: "animal", default: source.unit_id ?? "", help: "Videos of one animal count as one in the statistics." },
    { name: "group", default: source.group ?? "", help: "Such as a genotype or a treatment." },
    { name: "flip_vertically", default: source.v_flip, help: "As the video was given to the detector." },
    { name: "flip_horizontally", default: source.h_flip },
  ]);
  async function save() {
    const { animal: unit, group, flip_vertically: v_flip, flip_horizontally: h_flip } = settings.values();
    refresh(remarks(await follow(await post("api/project/add", { path: source.path, options: { unit, group, v_flip, h_flip } }))));
  }
  dialog(source.name, form(save, settings.el, h("footer", h("button.primary", "Save"))));
}

export function modelsCard(screen) {
  const { sources, models } = screen.project;
  async function add() {
    const settings = settingsForm((await get("api/forms")).model, { isMore: () => true, summary: "Thresholds and channel order" });
    const hint = "Trained weights (.pt, .pth or .onnx), or the config.yaml of a YORU project.";
    return addFiles(screen, { title: "Add a model", kinds: ["model", "config"], hint, extra: settings.el }, settings.values);
  }
  const columns = [
    ["Name", (it) => fileName(it)],
    ["Kind", (it) => it.adapter],
    ["Classes", (it) => it.classes.slice(0, 8).join(", ") + (it.classes.length > 8 ? ` and ${it.classes.length - 8} more` : "")],
    ["Settings", (it) => Object.entries(it.options).filter(([, value]) => value !== false).map(([name, value]) => (value === true ? name : `${name} ${value}`)).join(", ")],
    ["Id", (it) => h("span.muted", it.id), "number"],
  ];
  const actions = [models.some((it) => it.missing) && findButton(screen), button("Add a model…", add, sources.length && !models.length ? "primary" : "")];
  return card("Models", actions, listing(columns, models, "None yet. Add trained weights, or the config.yaml of a YORU project."));
}
