// Hiding a rectangle, and showing what that does to a detection's score.

import { newestOnly, post } from "../legacy/api.js";
import { button } from "../legacy/controls.js";
import { fill, h, svg } from "../legacy/dom.js";
import { fixed } from "../legacy/format.js";
import { notice } from "../legacy/notices.js";
import { rectCorners, shape } from "../legacy/stage.js";

export class Hiding {
  #pixels = svg("g");
  #outline = svg("g");
  #result = h(".hidden-score");
  #rect = null;
  #round = 0; // answers from before the last `clear` are dropped
  layer = svg("g", this.#pixels, this.#outline);
  el = h("section.stack.tight", h("h3", "Hide a part"), this.#result);

  constructor(stage, place, detections) {
    Object.assign(this, { stage, place, detections });
    this.clear();
  }

  clear() {
    this.#rect = null;
    this.#round += 1;
    fill(this.#pixels);
    fill(this.#outline);
    fill(this.#result, h("p.muted", "Drag a rectangle over the picture, and watch the score. Drag it again to move it."));
  }

  /** A drag from inside the rectangle moves it, and any other draws a new one. */
  drag(start) {
    const old = this.#rect;
    const inside = old && start.x >= old[0] && start.x <= old[2] && start.y >= old[1] && start.y <= old[3];
    const move = (point) => {
      const [from, to] = [this.stage.clamp(start), this.stage.clamp(point)];
      const shifted = inside && old.map((side, place) => side + (place % 2 ? to.y - from.y : to.x - from.x));
      const drawn = [Math.min(from.x, to.x), Math.min(from.y, to.y), Math.max(from.x, to.x), Math.max(from.y, to.y)];
      this.#rect = (shifted || drawn).map(Math.round);
      fill(this.#outline, shape(rectCorners(this.#rect), { class: "dashed", colour: "#2563c9" }));
      if (this.detections.chosen < 0) this.detections.choose(this.detections.nearest(start));
      this.update();
    };
    return { move };
  }

  update() {
    const { chosen: detection, found } = this.detections;
    if (this.#rect && detection >= 0) this.#score({ ...this.place, detection, rect: this.#rect }, found[detection], this.#round);
  }

  #score = newestOnly(async (asked, target, round) => {
    const answer = await post("api/explore/hide", asked).catch((error) => ({ error }));
    if (round !== this.#round) return;
    if (answer.error) return fill(this.#result, notice("bad", answer.error.message));
    const { before, after, detected, pixels, rect: [x, y, right, bottom] } = answer;
    fill(this.#pixels, pixels && svg("image", { href: pixels, x, y, width: right - x, height: bottom - y }));
    const change = after == null ? null : after - before;
    const verdict = detected ? h("span.badge", "still detected") : h("span.badge.bad", "no longer detected");
    fill(
      this.#result,
      h(".row", h("output.number", fixed(before), " → ", h("strong", fixed(after))), change != null && h("span.muted.number", change > 0 && "+", fixed(change)), h("span.grow"), button("Clear", () => this.clear(), "small")),
      h(".row", h("span.muted.clip", target.class_name), verdict),
    );
    this.#result.dataset.rect = answer.rect;
  });
}
