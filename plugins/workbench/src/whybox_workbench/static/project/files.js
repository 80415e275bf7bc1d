// Adding and listing videos, models and tables.

import { get, post, url } from "../legacy/api.js";
import { button, card, dialog, field, table } from "../legacy/controls.js";
import { fill, h } from "../legacy/dom.js";
import { form, settingsForm } from "../legacy/form.js";
import { clock, count } from "../legacy/format.js";
import { follow } from "../legacy/jobs.js";
import { nameOf } from "../legacy/names.js";
import { attempt, notice } from "../legacy/notices.js";
import { pickPath } from "../legacy/picker.js";
import { address } from "../legacy/router.js";

const LISTED = 1000;
const SEEKING = { passed: "safe", failed: "in order only" };

/** Ask for a path, and have `act` do something with it. A refusal stays on the screen. */
async function withPath({ activity }, picker, act) {
  const path = await pickPath(picker);
  if (path === null) return;
  activity.closest(".screen")?.scrollTo(0, 0); // its progress and its refusal are shown at the top
  await attempt(activity, () => act(path));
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

async function checkFiles(screen, path) {
  const states = await follow(await post("api/project/relink", { path }), { slot: screen.activity });
  const having = (status) => states.filter((it) => it.status === status);
  const [moved, wrong] = [having("moved"), [...having("changed"), ...having("missing")]];
  const good = [moved.length > 0 && `Found ${count(moved.length, "moved file")}.`, !wrong.length && "Every file is as it was when it was added."].filter(Boolean);
  const bad = wrong.map((it) => h("p", `${it.path} ${it.status === "changed" ? "has changed since it was added" : "is missing"}.`));
  const picker = { title: "Find moved files", verb: "Search this folder", hint: "A file is known by its content, so it may have been renamed too." };
  const search = having("missing").length > 0 && button("Search a folder…", () => withPath(screen, picker, (folder) => checkFiles(screen, folder)), "small");
  screen.refresh(good.length > 0 && notice("good", good.join(" ")), bad.length > 0 && notice("bad", bad, search));
}

export function checkButton(screen) {
  const missing = [...screen.project.sources, ...screen.project.models].some((it) => it.missing);
  return button("Check the files", () => attempt(screen.activity, () => checkFiles(screen)), missing ? "primary" : "", { title: "Tell whether any has changed, and find those that have moved" });
}

function useButton({ refresh }, { id, name, left_out: out }) {
  const news = out ? `${name} is in use again.` : `${name} is left out of the workbench's menus, draws and new runs. Its results stay.`;
  return button(out ? "Use again" : "Leave out", async () => (await post("api/project/use", { id, left_out: !out }), refresh(notice("good", news))), "small quiet");
}

function fileName(records, record, href) {
  const name = nameOf(records, record.id);
  const badges = [record.missing && h("span.badge.bad", "missing"), record.left_out && h("span.badge", "left out")];
  return h(".row", { title: record.path }, href && !record.missing && !record.left_out ? h("a", { href }, name) : name, badges);
}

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
    ["Name", (it) => fileName(sources, it, address("explore", { source: it.id }))],
    ["Size", (it) => it.width && `${it.width} × ${it.height}`],
    ["Length", (it) => (it.kind === "image" ? "image" : it.frame_count ? `${count(it.frame_count, "frame")}${it.fps ? ` · ${clock(it.frame_count / it.fps)}` : ""}` : "")],
    ["Rate", (it) => it.kind === "video" && it.fps ? `${Number(it.fps.toFixed(2))} fps` : "–"],
    ["Seeking", (it) => SEEKING[it.seeking] ?? "–"],
    ["Animal", (it) => it.unit_id || "–"],
    ["Group", (it) => it.group || "–"],
    ["Flipped", (it) => [it.v_flip && "vertically", it.h_flip && "horizontally"].filter(Boolean).join(", ") || "–"],
    ...(sources.some((it) => it.levels) ? [["Levels", (it) => it.levels?.join(":") ?? "–"]] : []),
    ["Tables", (it) => it.tables, "number"],
    ["Events", (it) => it.events, "number"],
    ["", (it) => [!it.missing && button("Edit", () => edit(screen, it), "small quiet"), useButton(screen, it)], "number"],
  ];
  const actions = [sources.length > 1 && button("Animals and groups…", units), button("Add videos…", add, sources.length ? "" : "primary")];
  return card("Videos", actions, listing(columns, sources, "None yet. Videos, images or a whole folder of them will do."));
}

function edit({ refresh }, source) {
  const settings = settingsForm([
    { name: "animal", clearable: true, default: source.unit_id ?? "", help: "Videos of one animal count as one in the statistics." },
    { name: "group", clearable: true, default: source.group ?? "", help: "Such as a genotype or a treatment." },
    { name: "flip_vertically", default: source.v_flip, help: "As the video was given to the detector." },
    { name: "flip_horizontally", default: source.h_flip },
    { name: "levels", clearable: true, default: source.levels?.join(":") ?? "", help: "Only for frames of more than 8 bits: auto, the camera's depth such as 12bit, or black and white such as 100:3000." },
  ]);
  async function save() {
    const { animal: unit, group, flip_vertically: v_flip, flip_horizontally: h_flip, levels } = settings.values();
    refresh(remarks(await follow(await post("api/project/add", { path: source.path, options: { unit, group, v_flip, h_flip, levels: levels || null } }))));
  }
  dialog(source.name, form(save, settings.el, h("footer", h("button.primary", "Save"))));
}

async function details({ id, name, path, sha256, classes }) {
  const { family, channel_order: order, device, notes, methods } = await get(url`api/models/${id}`);
  const [allowed, refused] = [true, false].map((can) => Object.keys(methods).filter((method) => !methods[method] === can));
  const facts = { Family: family, Classes: classes.join(", "), Input: `${order} on ${device}`, Methods: allowed.join(", "), File: `${path} (${id})`, "SHA-256": sha256 };
  const remarks = [...notes, ...refused.map((method) => methods[method])];
  dialog(name, h(".stack", h("dl", Object.entries(facts).map(([key, value]) => [h("dt", key), h("dd", value)])), remarks.length > 0 && notice("info", remarks.map((text) => h("p", text)))));
}

export function modelsCard(screen) {
  const { sources, models } = screen.project;
  async function add() {
    const settings = settingsForm((await get("api/forms")).model, { isMore: () => true, summary: "Thresholds, size, channel order and tiles" });
    const hint = "Trained weights (.pt, .pth or .onnx), or the config.yaml of a YORU project.";
    return addFiles(screen, { title: "Add a model", kinds: ["model", "config"], hint, extra: settings.el }, settings.values);
  }
  const columns = [
    ["Name", (it) => fileName(models, it)],
    ["Kind", (it) => it.adapter],
    ["Classes", (it) => it.classes.slice(0, 8).join(", ") + (it.classes.length > 8 ? ` and ${it.classes.length - 8} more` : "")],
    ["Settings", (it) => Object.entries(it.options).filter(([, value]) => value !== false).map(([name, value]) => (value === true ? name : `${name} ${value}`)).join(", ")],
    ["SHA-256", (it) => h("span.muted", { title: it.sha256 }, it.sha256.slice(0, 12))],
    ["", (it) => [!it.missing && button("Details", () => details(it), "small quiet"), useButton(screen, it)], "number"],
  ];
  const actions = [button("Add a model…", add, sources.length && !models.length ? "primary" : "")];
  return card("Models", actions, listing(columns, models, "None yet. Add trained weights, or the config.yaml of a YORU project."));
}
