// Named regions of the arena: showing, drawing and removing them.

import { get, post } from "../lib/api.js";
import { button, confirmed, dialog, field, select } from "../lib/controls.js";
import { fill, h, svg } from "../lib/dom.js";
import { form } from "../lib/form.js";
import { notice } from "../lib/notices.js";
import { shape } from "../lib/stage.js";

const COLOUR = "#c084fc";
const SNAP = 9; // screen pixels within which a click is on a corner

const circle = (x, y, radius) => Array.from({ length: 72 }, (_, step) => [x + radius * Math.cos((step * Math.PI) / 36), y + radius * Math.sin((step * Math.PI) / 36)]);

/** The outlines of a region that stays in one place. Others differ from frame to frame, and are only listed. */
function outlines({ follows, event, polygon, circle: disc, ring }) {
  if (follows || event) return [];
  if (ring) return [circle(ring[0], ring[1], ring[3]), circle(ring[0], ring[1], ring[2])];
  return [polygon ?? (disc && circle(...disc))].filter(Boolean);
}

export class Regions {
  #saved = svg("g.regions");
  #draft = svg("g.draft");
  #corners = null;
  #list = h(".scrolls");
  #actions = h(".row");
  #hint = notice("info", "Click the region's corners, then the first one again. Backspace takes one back, and Esc gives up.");
  layer = svg("g", this.#saved, this.#draft);
  el = h("section.stack.tight", h(".row", h("h3.grow", "Named regions"), this.#actions), this.#list);

  constructor(stage, source) {
    Object.assign(this, { stage, source });
    this.#set(null);
  }

  get drawing() {
    return Boolean(this.#corners);
  }

  async load() {
    const regions = await get("api/regions", { video: this.source.id }).catch((error) => void fill(this.#list, notice("bad", error.message)));
    if (!regions) return;
    const drawn = (region) => outlines(region).map((points, place) => shape(points, { label: !place && region.name, colour: COLOUR, class: "dashed" }));
    const row = (region) =>
      h(
        ".row",
        h("span.grow.clip", region.name),
        h("span.muted", region.follows || region.keypoints ? "on the animal" : region.video ? "this video" : "all videos"),
        button("×", () => this.#remove(region), "small quiet", { "aria-label": `Remove ${region.name}` }),
      );
    fill(this.#saved, regions.map(drawn));
    fill(this.#list, regions.length ? regions.map(row) : h("p.muted", "Outline the food or the wall, and the regions method measures what each is worth."));
  }

  addCorner(point) {
    const near = (corner) => corner && Math.hypot(corner[0] - point.x, corner[1] - point.y) * this.stage.scale < SNAP;
    if (near(this.#corners[0]) || near(this.#corners.at(-1))) return this.#finish();
    const { x, y } = this.stage.clamp(point);
    this.#set([...this.#corners, [x, y].map((value) => Math.round(value * 10) / 10)]);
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
    if (corners) this.stage.el.append(this.#hint);
    else this.#hint.remove();
    const finishing = [button("Cancel", () => this.#set(null), "small"), button("Done", () => this.#finish(), "small primary", { disabled: corners?.length < 3 })];
    fill(this.#actions, corners ? finishing : button("Draw", () => this.#set([]), "small"));
  }

  #drawDraft(pointer) {
    const corners = this.#corners ?? [];
    const points = pointer ? [...corners, [pointer.x, pointer.y]] : corners;
    fill(this.#draft, corners.length > 0 && shape(points, { colour: COLOUR }), corners.map(([cx, cy]) => svg("circle", { cx, cy, r: 4 / this.stage.scale, fill: COLOUR })));
  }

  #finish() {
    if (this.#corners.length < 3) return;
    const name = h("input", { required: true, autofocus: true, placeholder: "food patch" });
    const video = select([[this.source.id, "This video"], ["", "All videos"]]);
    const save = async () => {
      await post("api/regions", { name: name.value, video: video.value || null, polygon: this.#corners });
      naming.close();
      this.#set(null);
      await this.load();
    };
    const naming = dialog("Name the region", form(save, h(".fields", field("Name", name), field("It holds for", video)), h("footer", h("button.primary", "Save"))));
  }

  async #remove({ name, video }) {
    if (!(await confirmed(`Remove ${name}?`, `It goes from ${video ? "this video" : "all videos"}. Results that were made with it stay.`, "Remove"))) return;
    await post("api/regions/remove", { name, video });
    await this.load();
  }
}
