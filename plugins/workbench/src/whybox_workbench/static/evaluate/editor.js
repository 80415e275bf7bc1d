// What can be done to the labels of one image. The canvas and the panels draw its state.

import { get, signal, toast } from "../lib/index.js";
import { moved, turned } from "./boxes.js";
import { same } from "./sheet.js";

/** How the next box is made. @typedef {{ classId: number, clickToBox: boolean, rotated: boolean }} Tools */

export class Editor {
  suggestions = signal(/** @type {Api.Label[]} */ ([]));
  #chosen = signal(/** @type {Api.Label | null} */ (null));
  /** The folder's. @type {readonly string[]} */
  classes = [];

  /** @param {import("./sheet.js").Sheet} sheet @param {Signal<Tools>} tools */
  constructor(sheet, tools) {
    this.sheet = sheet;
    this.tools = tools;
  }

  get chosen() {
    return this.sheet.labels.find((label) => same(label, this.#chosen.value));
  }

  get size() {
    return this.sheet.state.value?.size ?? [0, 0];
  }

  /** @param {number} id */
  className(id) {
    return this.classes[id] ?? `class ${id}`;
  }

  /** @param {Api.Label | undefined} [label] */
  choose(label) {
    this.#chosen.value = label ?? null;
  }

  chooseNext() {
    const { labels } = this.sheet;
    const place = this.chosen ? labels.indexOf(this.chosen) : -1;
    this.choose(labels[(place + 1) % labels.length]);
  }

  /** @param {Partial<Tools>} tools */
  set(tools) {
    this.tools.value = { ...this.tools.value, ...tools };
  }

  /** No box that is there changes. @param {number} classId */
  setNextClass(classId) {
    if (classId < this.classes.length) this.set({ classId });
  }

  /** Give the chosen box the class after its own. */
  cycleClass() {
    const { chosen, classes } = this;
    if (chosen && classes.length > 1) this.change(chosen, { class_id: (chosen.class_id + 1) % classes.length });
  }

  /** @param {Api.Label["box"]} box @param {Tools} [tools] */
  draw(box, { classId, rotated } = this.tools.value) {
    if (!this.classes.length) return toast("Name the classes first, on the right.", { kind: "warn" });
    const label = { class_id: Math.min(classId, this.classes.length - 1), box, rotated, line: null, model: null };
    this.sheet.add([label]);
    this.choose(label);
  }

  /** The box belongs to this image and class, also if others are chosen by the time that it comes. @param {Point} point */
  async boxAt({ x, y }) {
    const tools = this.tools.value;
    const { box, message } = await get("api/evaluate/click", { ...this.sheet.place, x, y, rotated: tools.rotated });
    if (box) this.draw(box, tools);
    else toast(message ?? "", { kind: "warn" });
  }

  /** @param {Api.Label} label @param {Partial<Api.Label>} patch */
  change(label, patch) {
    this.choose(this.sheet.change(label, patch));
  }

  /** @param {number} dx @param {number} dy */
  nudge(dx, dy) {
    if (this.chosen) this.change(this.chosen, { box: moved(this.chosen.box, dx, dy, this.size) });
  }

  /** @param {Api.Label} label */
  canTurn(label) {
    return label.rotated || this.tools.value.rotated;
  }

  /** @param {number} degrees */
  turn(degrees) {
    const { chosen } = this;
    if (!chosen) return;
    if (!this.canTurn(chosen)) return toast("Switch to Rotated to turn a box.", { kind: "warn" });
    this.change(chosen, { box: turned(chosen.box, (degrees * Math.PI) / 180), rotated: true });
  }

  removeChosen() {
    if (this.chosen) this.sheet.remove(this.chosen);
  }

  toggleEmpty() {
    if (this.sheet.labels.length) toast("This image has boxes. Delete them first.", { kind: "warn" });
    else this.sheet.toggleEmpty();
  }

  /** @param {string} model */
  async suggest(model) {
    const { rotated } = this.tools.value;
    this.suggestions.value = await get("api/evaluate/suggestions", { ...this.sheet.place, model, rotated });
    if (!this.suggestions.value.length) toast("The model finds nothing here that has no label.");
  }

  /** Make labels of some suggestions. @param {Api.Label[]} [some] */
  accept(some = this.suggestions.value) {
    const open = some.filter((label) => this.suggestions.value.includes(label));
    this.suggestions.value = this.suggestions.value.filter((label) => !open.includes(label));
    if (open.length) this.sheet.add(open);
  }

  dismiss() {
    this.suggestions.value = [];
    this.choose();
  }
}
