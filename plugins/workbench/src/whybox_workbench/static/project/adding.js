// Adding videos, models and tables, and finding those that have moved.

import {
  Button,
  bind,
  Checkbox,
  count,
  follow,
  get,
  h,
  Jobs,
  post,
  SettingsFields,
  setParams,
  signal,
} from "../lib/index.js";
import { removeItems } from "./items.js";
import { tellOf, withPath } from "./news.js";

/**
 * @param {string} view Where the new files are listed.
 * @param {{ title: string, kinds: string[], hint: string, extra?: () => Children }} picking
 * @param {() => { recursive?: boolean, only_videos?: boolean, options?: Settings }} [more]
 */
async function addFiles(view, { extra, ...picking }, more) {
  const below = () => [extra?.(), h(Jobs, { kind: "add" })];
  const done = await withPath({ ...picking, verb: "Add", extra: below }, async (path) =>
    follow(await post("api/project/add", { path, ...more?.() })),
  );
  if (done) setParams({ view });
}

export function addVideos() {
  const recursive = signal(false);
  const picking = {
    title: "Add videos",
    kinds: ["video", "image"],
    hint: "Choose one video or image. Or open a folder, and press Add to add all that are in it.",
    extra: () => h(Checkbox, { ...bind(recursive), label: "Include subfolders" }),
  };
  return addFiles("videos", picking, () => ({ recursive: recursive.value, only_videos: true }));
}

export async function addModel() {
  const fields = await get("api/project/model-settings");
  const options = signal(/** @type {Settings} */ ({}));
  const summary = "Thresholds, size, channel order and tiles";
  const picking = {
    title: "Add a model",
    kinds: ["model", "config"],
    hint: "Choose trained weights (.pt, .pth or .onnx), or the config.yaml of a YORU project.",
    extra: () => h(SettingsFields, { ...bind(options), fields, isMore: () => true, summary }),
  };
  return addFiles("models", picking, () => ({ options: options.value }));
}

export function addTables() {
  const hint = "Choose a detection CSV of YORU, or a folder of them. Each goes with the video whose name it has.";
  return addFiles("tables", { title: "Add detection tables", kinds: ["table"], hint });
}

/**
 * The files that are missing are not listed, as the screen shows them for as long as they are.
 * @param {string} [path] @returns {Promise<Api.ProjectNews>}
 */
async function relink(path) {
  const files = await follow(await post("api/project/relink", { path }));
  const [moved, missing, changed] = ["moved", "missing", "changed"].map((status) =>
    files.filter((file) => file.status === status),
  );
  const said = [
    moved.length > 0 && `Found ${count(moved.length, "moved file")}.`,
    missing.length > 0 && `${count(missing.length, "file")} could not be found.`,
    missing.length + changed.length === 0 && "Every file is as it was when it was added.",
  ];
  const failures = changed.map((file) => `${file.path} has changed since it was added. Restore it, or remove it.`);
  return { summary: said.filter(Boolean).join(" "), notes: [], failures };
}

export const checkFiles = () => tellOf(relink());

function searchFolder() {
  const hint = "Its subfolders are searched too. A file is known by its content, so it may have been renamed.";
  return withPath({ title: "Find moved files", verb: "Search this folder", hint }, relink);
}

/** @param {{ files: readonly { id: string, missing: boolean }[] }} props */
export function MissingFiles({ files }) {
  const ids = files.filter((file) => file.missing).map((file) => file.id);
  if (!ids.length) return null;
  const isOne = ids.length === 1;
  return h(
    ".notice.warn.row",
    h("span.grow", `${count(ids.length, "file is", "files are")} missing. Connect the drive, or say where to look.`),
    h(Button, { kind: "small", onClick: searchFolder }, "Search a folder…"),
    h(Button, { kind: "small", onClick: () => removeItems(ids) }, isOne ? "Remove it…" : "Remove them…"),
  );
}
