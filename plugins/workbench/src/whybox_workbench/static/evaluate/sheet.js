// One image's labels while they are edited, with undo. Every change goes to the outbox at once.

import { get, signal, toast } from "../lib/index.js";
import { outbox } from "./outbox.js";

/** @typedef {import("./outbox.js").Edit} Edit */
/** @typedef {import("./outbox.js").Place} Place */

/** Stands for a label in a change: the mark of an image without animals. */
const EMPTY = "empty";

/** @param {Api.Label} one @param {Edit["old"] | undefined} other */
export const same = (one, other) => one === other || (Boolean(one.line) && other !== EMPTY && one.line === other?.line);

/** @type {Map<string, Sheet>} */
const sheets = new Map();

/** They last as long as the tab, and so does their undo. @param {Place} place */
export function sheetOf({ folder, image }) {
  const key = `${folder}\n${image}`;
  const sheet = sheets.get(key) ?? new Sheet({ folder, image });
  sheets.set(key, sheet);
  return sheet;
}

outbox.onSaved = (place, saved) => {
  sheetOf(place).adopt(saved);
  if (saved.conflicts.length) toast(`${place.image}: ${saved.conflicts.join(" ")}`, { kind: "bad" });
};

export class Sheet {
  /** Null until the labels have been read. */
  state = signal(/** @type {Api.ImageLabels | null} */ (null));
  /** The lines of this tab's boxes that somebody else had changed too. */
  contested = signal(/** @type {string[]} */ ([]));
  /** @type {Edit[][]} */
  past = [];
  /** @type {Edit[][]} */
  future = [];
  #edits = 0;

  /** @param {Place} place */
  constructor(place) {
    this.place = place;
  }

  get labels() {
    return this.state.value?.labels ?? [];
  }

  get labelled() {
    return Boolean(this.state.value?.labelled);
  }

  /** Whether what is shown is newer than what is on the disk. */
  get #isAhead() {
    return this.#edits > 0 && outbox.holds(this.place);
  }

  async load() {
    if (this.#isAhead) return;
    const edits = this.#edits;
    const saved = await get("api/evaluate/labels", this.place);
    if (edits === this.#edits) this.adopt(saved);
  }

  /** After changes were discarded, nothing that is held here is true any more. */
  forget() {
    this.past = [];
    this.future = [];
    this.state.value = null;
    return this.load();
  }

  /** Take what is on the disk, unless newer changes are still on their way there. @param {Api.ImageLabels} saved */
  adopt(saved) {
    if (saved.contested.length) this.contested.value = saved.contested;
    if (this.#isAhead) return;
    // The file has a rotated box cut off at the image's edge. Here it keeps its size, in case it is moved back.
    const labels = saved.labels.map((label) => {
      const own = label.rotated && this.labels.find((other) => same(label, other));
      return own ? { ...label, box: own.box } : label;
    });
    this.state.value = { ...saved, labels };
  }

  /** @param {Api.Label[]} labels */
  add(labels) {
    const isEmpty = this.labelled && !this.labels.length;
    this.#do(labels.map((label, place) => ({ old: isEmpty && !place ? EMPTY : null, new: label })));
  }

  /** Gives the new label. @param {Api.Label} old @param {Partial<Api.Label>} patch */
  change(old, patch) {
    const label = { ...old, ...patch, line: null };
    this.#do([{ old, new: label }]);
    return label;
  }

  /** @param {Api.Label} old */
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

  /** @param {Edit[][]} from @param {Edit[][]} to */
  #reverse(from, to) {
    const edits = from
      .pop()
      ?.map((edit) => ({ old: edit.new, new: edit.old }))
      .reverse();
    if (!edits) return;
    to.push(edits);
    this.#apply(edits);
  }

  /** @param {Edit[]} edits */
  #do(edits) {
    this.past.push(edits);
    this.future = [];
    this.#apply(edits);
  }

  /** @param {Edit[]} edits */
  #apply(edits) {
    if (!this.state.value) return;
    let { labels, labelled } = this.state.value;
    for (const edit of edits) {
      const place = labels.findIndex((label) => same(label, edit.old));
      const added = edit.new && edit.new !== EMPTY ? [edit.new] : [];
      labels = place < 0 ? [...labels, ...added] : labels.toSpliced(place, 1, ...added);
      labelled = labels.length > 0 || edit.new === EMPTY;
    }
    this.#edits += 1;
    outbox.add(this.place, edits);
    this.state.value = { ...this.state.value, labels, labelled };
  }
}
