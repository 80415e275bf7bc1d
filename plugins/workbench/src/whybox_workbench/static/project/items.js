// Naming and removing anything in the project. Every screen does it through these.

import { askText, confirm, h, Name, post, refresh, toast } from "../lib/index.js";
import { forget } from "./news.js";

const MOST_LISTED = 8;

/**
 * Asks first, and says what depends on the items. Gives whether they were removed.
 * @param {readonly string[]} ids
 */
export async function removeItems(ids) {
  const { title, sentences, going } = await post("api/items/plan", { ids: [...ids] });
  const text = h(
    ".stack",
    h("p", sentences.join(" ")),
    going.length > 0 && h(Going, { going }),
    h("p.muted", "You can undo this, also later, under “Removed” in Project."),
  );
  if (!(await confirm({ title: `Remove ${title}?`, text, verb: "Remove" }))) return false;
  const removal = await post("api/items/remove", { ids: [...ids] });
  forget();
  await refresh();
  toast(`Removed ${removal.summary}.`, { undo: () => undoRemoval(removal.removal_id) });
  return true;
}

/** @param {{ going: Api.ItemRow[] }} props */
function Going({ going }) {
  const rows = going
    .slice(0, MOST_LISTED)
    .map(({ kind, id, name }) => h(".row", { key: id }, h("span.badge", kind), h(Name, { text: name })));
  const rest = going.length - MOST_LISTED;
  return h(".stack.tight", rows, rest > 0 && h("p.muted", `and ${rest.toLocaleString("en")} more`));
}

/** @param {string} id */
export async function undoRemoval(id) {
  const { summary, warnings } = await post("api/removals/undo", { id });
  await refresh();
  toast([`Brought back ${summary}.`, ...warnings].join(" "), { kind: warnings.length ? "warn" : "good" });
}

/**
 * Gives whether it was renamed.
 * @param {string} id @param {string} name Its present one.
 */
export async function renameItem(id, name) {
  const given = await askText({
    title: "Rename",
    label: "Name",
    value: name,
    hint: "No file is renamed. Leave it empty for the usual name.",
    save: (text) => text !== name && post("api/items/rename", { id, name: text }),
  });
  return given !== undefined;
}
