// One image's labels while they are edited, with undo. Every change goes to the outbox at once.

import { get } from "../legacy/api.js";
import { addressOf } from "./folder.js";
import { outbox } from "./outbox.js";

/** Stands for a label in a change: the mark of an image without animals. */
export const EMPTY = "empty";

export const same = (one, other) => Boolean(one) && (one === other || (Boolean(one.line) && one.line === other?.line));

const sheets = new Map();

/** They last as long as the tab, and so does their undo. */
export function sheetOf(folder, image) {
  const key = `${folder}\n${image}`;
  if (!sheets.has(key)) sheets.set(key, new Sheet(folder, image));
  return sheets.get(key);
}

outbox.addEventListener("saved", ({ detail }) => sheetOf(detail.folder, detail.image).adopt(detail.sheet));

/** Tells of "change". */
class Sheet extends EventTarget {
  labels = [];
  labelled = false;
  warnings = [];
  /** The server's `conflicts` and the `contested` lines, until they are dismissed. */
  conflict = null;
  past = [];
  future = [];
  #edits = 0;

  constructor(folder, image) {
    super();
    Object.assign(this, { folder, image });
  }

  async load() {
    const edits = this.#edits;
    if (outbox.holds(this.folder, this.image) && edits) return;
    const saved = await get(addressOf("labels", { folder: this.folder, image: this.image }));
    if (edits === this.#edits) this.adopt(saved);
  }

  /** Take what is on the disk, unless newer changes are still on their way there. */
  adopt({ labels, labelled, warnings, conflicts, contested }) {
    if (conflicts.length) this.conflict = { conflicts, contested };
    if (!this.#edits || !outbox.holds(this.folder, this.image)) Object.assign(this, { labels, labelled, warnings });
    this.dispatchEvent(new Event("change"));
  }

  add(labels) {
    const empty = this.labelled && !this.labels.length;
    this.#do(labels.map((label, place) => ({ old: empty && !place ? EMPTY : null, new: label })));
  }

  /** Gives the new label. */
  change(old, patch) {
    const label = { ...old, ...patch, line: null };
    this.#do([{ old, new: label }]);
    return label;
  }

  remove(old) {
    this.#do([{ old, new: null }]);
  }

  /** Mark an image without boxes as showing no animal, or take the mark back. */
  toggleEmpty() {
    this.#do([this.labelled ? { old: EMPTY, new: null } : { old: null, new: EMPTY }]);
  }

  undo() {
    this.#reverse(this.past, this.future);
  }

  redo() {
    this.#reverse(this.future, this.past);
  }

  #reverse(from, to) {
    if (!from.length) return;
    to.push(from.pop().map((change) => ({ old: change.new, new: change.old })).reverse());
    this.#apply(to.at(-1));
  }

  #do(changes) {
    this.past.push(changes);
    this.future = [];
    this.#apply(changes);
  }

  #apply(changes) {
    for (const change of changes) {
      const place = this.labels.findIndex((label) => same(label, change.old));
      const added = change.new?.box ? [change.new] : [];
      this.labels = place < 0 ? [...this.labels, ...added] : this.labels.toSpliced(place, 1, ...added);
      this.labelled = this.labels.length > 0 || change.new === EMPTY;
    }
    this.#edits += 1;
    outbox.add(this.folder, this.image, changes);
    this.dispatchEvent(new Event("change"));
  }
}
