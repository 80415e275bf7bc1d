// Which part of a picture is in view. Stages that share one view move together.

import { signal, useMemo } from "./view.js";

const LEAST_SCALE = 0.02;
const MOST_SCALE = 64;

/** @typedef {{ width: number, height: number }} Size */
/** @typedef {{ centre: Point, scale: number }} Placement */

export class StageView {
  /** The frame pixel under the pointer, in any of the stages. */
  pointer = signal(/** @type {Point | null} */ (null));
  /** A rectangle to keep in view, which is the whole picture if null; or where the user has moved to. */
  #look = signal(/** @type {{ rect: Rect | null } | Placement} */ ({ rect: null }));
  #placed = signal({ centre: { x: 0, y: 0 }, scale: 1 });
  #picture = { width: 0, height: 0 };
  /** @type {Set<Rect>} */
  #foci = new Set();

  /** Screen pixels for each of the frame. */
  get scale() {
    return this.#placed.value.scale;
  }

  /** Bring a rectangle into view; by default, the whole picture. @param {Rect | null} [rect] */
  fit(rect = null) {
    this.#look.value = { rect };
  }

  /** @param {number} factor @param {Point} [about] */
  zoom(factor, about) {
    const { centre, scale: before } = this.#placed.peek();
    const scale = Math.min(MOST_SCALE, Math.max(LEAST_SCALE, before * factor));
    const fixed = about ?? centre;
    /** @param {"x" | "y"} axis */
    const toward = (axis) => fixed[axis] + ((centre[axis] - fixed[axis]) * before) / scale;
    this.#move({ centre: { x: toward("x"), y: toward("y") }, scale });
  }

  /** Move the picture so that its point `grabbed` comes to where `point` is now. @param {Point} grabbed @param {Point} point */
  pan(grabbed, point) {
    const { centre, scale } = this.#placed.peek();
    this.#move({ centre: { x: centre.x + grabbed.x - point.x, y: centre.y + grabbed.y - point.y }, scale });
  }

  /** @param {Placement} placement */
  #move(placement) {
    this.#look.value = placement;
    this.#placed.value = placement;
  }

  /** The nearest point of the picture. @param {Point} point */
  clamp({ x, y }) {
    return { x: Math.min(Math.max(x, 0), this.#picture.width), y: Math.min(Math.max(y, 0), this.#picture.height) };
  }

  /**
   * Keep a rectangle in view together with the others' until the user moves. Call the answer to give it up.
   * @param {Rect} rect
   */
  include(rect) {
    const userHasMoved = this.#foci.size > 0 && "scale" in this.#look.peek();
    this.#foci.add(rect);
    const outermost = [Math.min, Math.min, Math.max, Math.max];
    if (!userHasMoved) this.fit(outermost.map((pick, side) => pick(...[...this.#foci].map((one) => one[side]))));
    return () => void this.#foci.delete(rect);
  }

  /** For a stage: where a `picture` lies in a `box` of the screen. @param {Size} picture @param {Size} box @returns {Placement} */
  place(picture, box) {
    const look = this.#look.value;
    if ("scale" in look) return look;
    const [x0, y0, x1, y1] = look.rect ?? [0, 0, picture.width, picture.height];
    const scale = Math.min(box.width / (x1 - x0), box.height / (y1 - y0));
    const x = slid((x0 + x1) / 2, box.width / scale, picture.width);
    const y = slid((y0 + y1) / 2, box.height / scale, picture.height);
    return { centre: { x, y }, scale };
  }

  /** For a stage that has drawn. A picture of another size is shown whole. @param {Size} picture @param {Placement} placement */
  drawn({ width, height }, placement) {
    const resized = this.#picture.width && (width !== this.#picture.width || height !== this.#picture.height);
    this.#picture = { width, height };
    this.#placed.value = placement;
    if (resized && !this.#foci.size) this.fit();
  }
}

/** The middle of a span, moved so that as little of it as may be lies beside the picture. @type {(...lengths: number[]) => number} */
const slid = (middle, span, side) => (span >= side ? side / 2 : Math.min(Math.max(middle, span / 2), side - span / 2));

export const useStageView = () => useMemo(() => new StageView(), []);
