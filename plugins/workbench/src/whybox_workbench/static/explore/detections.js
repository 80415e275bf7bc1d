// The detections of the frame that is shown: as boxes, and as a list.

import { fill, h, svg } from "../legacy/dom.js";
import { fixed } from "../legacy/format.js";
import { notice } from "../legacy/notices.js";
import { classColour, shape } from "../legacy/stage.js";

export const label = ({ class_name, score }) => `${class_name} ${fixed(score, 2)}`;

const centre = ([x0, y0, x1, y1]) => [(x0 + x1) / 2, (y0 + y1) / 2];

export class Detections {
  layer = svg("g.detections");
  found = null; // null while they are not known
  chosen = -1;
  #list = h(".scrolls");
  el = h("section.stack.tight.found", h("h3", "Detections"), this.#list);

  constructor(model, onchoose) {
    Object.assign(this, { model, onchoose });
    this.show({});
  }

  show({ found = null, error, why = "Detecting…" }) {
    [this.found, this.chosen] = [found, -1];
    this.el.toggleAttribute("data-known", Boolean(found));
    this.#draw();
    if (!this.model) fill(this.#list, h("p.muted", h("a", { href: "#/project" }, "Add a model"), " to see its detections."));
    else if (error) fill(this.#list, notice("bad", error.message));
    else if (!found?.length) fill(this.#list, h("p.muted", found ? "None on this frame." : why));
  }

  choose(index) {
    if (index === this.chosen) return;
    this.chosen = index;
    this.#draw();
  }

  /** The index of the detection under a point, or -1. Of several, it is the one whose centre is nearest. */
  at(point) {
    return this.nearest(point, (index) => this.layer.children[index].firstChild.isPointInFill(new DOMPoint(point.x, point.y)));
  }

  nearest({ x, y }, eligible = () => true) {
    const distances = (this.found ?? []).map(({ box }, index) => (eligible(index) ? Math.hypot(centre(box)[0] - x, centre(box)[1] - y) : Infinity));
    const least = Math.min(...distances);
    return least < Infinity ? distances.indexOf(least) : -1;
  }

  #draw() {
    const found = this.found ?? [];
    const colour = (it) => classColour(it.class_id);
    fill(this.layer, found.map((it, index) => shape(it.outline, { label: label(it), colour: colour(it), class: index === this.chosen && "chosen" })));
    const item = (it, index) =>
      h(
        "button.item",
        { "aria-current": index === this.chosen, onclick: () => this.onchoose(index) },
        h("span.swatch", { style: { "--colour": colour(it) } }),
        h("span.grow.clip", it.class_name),
        h("span.number", fixed(it.score)),
      );
    fill(this.#list, found.map(item));
  }
}
