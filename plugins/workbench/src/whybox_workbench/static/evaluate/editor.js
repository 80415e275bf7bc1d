// What can be done to the labels of the image that is shown. The canvas and the panels draw its state.

import { get } from "../legacy/api.js";
import { toast } from "../legacy/notices.js";
import { moved, turned } from "./boxes.js";
import { same } from "./sheet.js";

const kept = new Map(); // each folder's settings, while the tab is open

/** Tells of "change". */
export class Editor extends EventTarget {
  /** Null while an image is loading, or cannot be read. */
  sheet = null;
  picture = null;
  suggestions = [];
  #chosen = null;

  constructor(folder) {
    super();
    this.folder = folder;
    if (!kept.has(folder.name)) kept.set(folder.name, { classId: 0, clickToBox: true, rotated: folder.images.some(({ rotated }) => rotated) });
    this.settings = kept.get(folder.name);
  }

  open(sheet, picture) {
    Object.assign(this, { sheet, picture, suggestions: [] });
    this.choose(null);
  }

  get labels() {
    return this.sheet?.labels ?? [];
  }

  get chosen() {
    return this.labels.find((label) => same(label, this.#chosen)) ?? null;
  }

  changed() {
    this.dispatchEvent(new Event("change"));
  }

  choose(label) {
    this.#chosen = label;
    this.changed();
  }

  chooseNext() {
    this.choose(this.labels[(this.labels.indexOf(this.chosen) + 1) % this.labels.length]);
  }

  set(settings) {
    Object.assign(this.settings, settings);
    this.changed();
  }

  /** For new boxes, and for the chosen one. */
  setClass(classId) {
    if (classId >= this.folder.classes.length) return;
    if (this.chosen && this.chosen.class_id !== classId) this.change(this.chosen, { class_id: classId });
    this.set({ classId });
  }

  draw(box, sheet = this.sheet) {
    if (!this.folder.classes.length) return toast("Name the classes first, on the right.", "warn");
    const label = { class_id: Math.min(this.settings.classId, this.folder.classes.length - 1), box, rotated: this.settings.rotated };
    sheet.add([label]);
    if (sheet === this.sheet) this.choose(label);
  }

  async boxAt({ x, y }) {
    const { sheet } = this; // the answer belongs to this image, also if the next one is shown by then
    const { box, message } = await get(this.folder.address("click", { image: sheet.image, x, y, rotated: this.settings.rotated }));
    if (box) this.draw(box, sheet);
    else toast(message, "warn");
  }

  change(label, patch) {
    this.choose(this.sheet.change(label, patch));
  }

  nudge(dx, dy) {
    if (this.chosen) this.change(this.chosen, { box: moved(this.chosen.box, dx, dy, this.picture) });
  }

  canTurn(label) {
    return label.rotated || this.settings.rotated;
  }

  turn(degrees) {
    if (!this.chosen) return;
    if (this.canTurn(this.chosen)) this.change(this.chosen, { box: turned(this.chosen.box, (degrees * Math.PI) / 180), rotated: true });
    else toast("Switch to Rotated to turn a box.", "warn");
  }

  remove(label = this.chosen) {
    if (label) this.sheet.remove(label);
  }

  toggleEmpty() {
    if (this.labels.length) toast("This image has boxes. Delete them first.", "warn");
    else this.sheet?.toggleEmpty();
  }

  async suggest(model) {
    const { sheet } = this;
    const found = await get(this.folder.address("suggestions", { image: sheet.image, model, rotated: this.settings.rotated }));
    if (sheet !== this.sheet) return;
    if (!found.length) toast("The model finds nothing here that has no label.");
    this.suggestions = found;
    this.changed();
  }

  /** Accept suggestions as labels, or drop them. */
  settle(accept, some = this.suggestions) {
    this.suggestions = this.suggestions.filter((label) => !some.includes(label));
    if (accept && some.length) this.sheet.add(some);
    this.changed();
  }
}
