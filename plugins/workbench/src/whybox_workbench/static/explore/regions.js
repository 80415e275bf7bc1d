// Named regions of the arena and of events' animals: showing, drawing and removing them.

import { get, post } from "../legacy/api.js";
import { button, confirmed, dialog, field, select } from "../legacy/controls.js";
import { fill, h, svg } from "../legacy/dom.js";
import { form } from "../legacy/form.js";
import { fixed } from "../legacy/format.js";
import { notice } from "../legacy/notices.js";
import { shape } from "../legacy/stage.js";
import { holdsMiddle, outlines, ringThrough } from "./outlines.js";

const COLOUR = "#e052f5";
const SNAP = 9; // screen pixels within which a click is on a corner
const HINTS = {
  polygon: "Click the region's corners, then the first one again. Backspace takes one back, and Esc gives up.",
  ring: "Click three points around one edge of the ring, then one on its other edge. Esc gives up.",
};

const scope = (region) => region.event ?? (region.follows || region.keypoints ? "on the animal" : region.video ? "this video" : "all videos");

/** `seek(frame)` shows another frame, and `at(frame)` is told of the one that is shown. */
export class Regions {
  #saved = svg("g.regions");
  #draft = svg("g.draft");
  #corners = null;
  #list = h(".scrolls");
  #actions = h(".row");
  #hint = notice("info");
  #form = "polygon";
  #regions = null;
  #events = [];
  #frame = null;
  #drawn = null; // what the list and the layer show
  layer = svg("g", this.#saved, this.#draft);
  el = h("section.stack.tight", h(".row", h("h3.grow", "Regions"), this.#actions), this.#list);

  constructor(stage, source, seek) {
    Object.assign(this, { stage, source, seek });
    this.#set(null);
  }

  get drawing() {
    return Boolean(this.#corners);
  }

  async load() {
    try {
      [this.#regions, this.#events] = await Promise.all([get("api/regions", { video: this.source.id }), get("api/events", { source: this.source.id })]);
    } catch (error) {
      return fill(this.#list, notice("bad", error.message));
    }
    this.#drawn = null;
    this.#set(this.#corners);
    this.at(this.#frame);
  }

  get #here() {
    return this.#events.filter(({ frame }) => frame === this.#frame);
  }

  at(frame) {
    this.#frame = frame;
    const here = this.#here.map(({ id }) => id);
    if (!this.#regions || this.#drawn === String(here)) return;
    this.#drawn = String(here);
    const regions = this.#regions.filter(({ event }) => !event || here.includes(event));
    const drawn = (region) => outlines(region).map((points, place) => shape(points, { label: !place && region.name, colour: COLOUR, class: "dashed" }));
    const row = (region) => h(".row", h("span.grow.clip", region.name), h("span.muted", scope(region)), button("×", () => this.#remove(region), "small quiet", { "aria-label": `Remove ${region.name}` }));
    fill(this.#saved, regions.map(drawn));
    fill(this.#list, regions.length ? regions.map(row) : h("p.muted", "Mark the rim, the food or, on an event's frame, a wing. The regions method measures what each is worth."));
  }

  addCorner(point) {
    const near = (corner) => corner && Math.hypot(corner[0] - point.x, corner[1] - point.y) * this.stage.scale < SNAP;
    const ring = this.#form === "ring";
    if (!ring && (near(this.#corners[0]) || near(this.#corners.at(-1)))) return this.#finish();
    const { x, y } = this.stage.clamp(point);
    this.#set([...this.#corners.slice(0, ring ? 3 : Infinity), [x, y].map((value) => Math.round(value * 10) / 10)]);
    if (ring) this.#finish();
  }

  hover(point) {
    if (this.drawing) this.#drawDraft(point);
  }

  key({ key }) {
    const action = { Enter: () => this.#finish(), Escape: () => this.#set(null), Backspace: () => this.#set(this.#corners.slice(0, -1)) }[key];
    return Boolean(this.drawing && action && (action(), true));
  }

  #set(corners) {
    this.#corners = corners;
    this.#drawDraft(null);
    if (corners) this.stage.el.append(fill(this.#hint, HINTS[this.#form]));
    else this.#hint.remove();
    const begin = (label, form) => button(label, () => ((this.#form = form), this.#set([])), "small");
    const starting = [this.#events.length > 0 && button("Next event", () => this.#nextEvent(), "small quiet"), begin("Outline", "polygon"), begin("Ring", "ring")];
    const finishing = [button("Cancel", () => this.#set(null), "small"), button("Done", () => this.#finish(), "small primary", { disabled: !this.#complete })];
    fill(this.#actions, corners ? finishing : starting);
  }

  #nextEvent() {
    const frames = this.#events.map(({ frame }) => frame).sort((a, b) => a - b);
    return this.seek(frames.find((frame) => frame > this.#frame) ?? frames[0]);
  }

  get #complete() {
    return this.#form === "ring" ? this.#corners?.length === 4 && Boolean(ringThrough(this.#corners)) : this.#corners?.length >= 3;
  }

  #shapeOf(points) {
    return this.#form === "ring" ? { ring: points.length >= 3 ? ringThrough(points) : null } : { polygon: points };
  }

  #drawDraft(pointer) {
    const corners = this.#corners ?? [];
    const points = pointer ? [...corners, [pointer.x, pointer.y]] : corners;
    const lines = corners.length > 0 && outlines(this.#shapeOf(points)).map((line) => shape(line, { colour: COLOUR }));
    fill(this.#draft, lines, corners.map(([cx, cy]) => svg("circle", { cx, cy, r: 4 / this.stage.scale, fill: COLOUR })));
  }

  #finish() {
    if (!this.#complete) return;
    const places = [
      ["The arena, in this video", { kind: "arena", video: this.source.id }],
      ["The arena, in all videos", { kind: "arena" }],
      ...this.#here.flatMap((it) => [
        [`The animal of ${it.id} (${it.class} ${fixed(it.score, 2)})`, { kind: "target", event: it.id }, this.#form === "polygon" && holdsMiddle(it.box, this.#corners)],
        [`Another animal, for ${it.id}`, { kind: "others", event: it.id }],
      ]),
    ];
    const name = h("input", { required: true, autofocus: true, placeholder: "rim, food, wing" });
    const owner = select(places.map(([label], place) => [place, label]), places.findIndex(([, , likely]) => likely));
    const save = async () => {
      await post("api/regions", { name: name.value, on: this.source.id, ...places[owner.value][1], ...this.#shapeOf(this.#corners) });
      naming.close();
      this.#set(null);
      await this.load();
    };
    const hint = !this.#here.length && "A part of an animal is marked on the frame of its event.";
    const naming = dialog("Name the region", form(save, [field("Name", name), field("It is a part of", owner, hint)], h("footer", h("button.primary", "Save"))));
  }

  async #remove({ name, video, event }) {
    if (!(await confirmed(`Remove ${name}?`, `It goes from ${event ?? (video ? "this video" : "all videos")}. Results that were made with it stay.`, "Remove"))) return;
    await post("api/regions/remove", { name, video, event });
    await this.load();
  }
}
