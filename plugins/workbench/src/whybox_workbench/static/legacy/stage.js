// A picture to zoom and pan, with an SVG overlay. Every point is in frame pixels.

import { h, set, svg } from "./dom.js";

const CLICK_SLACK = 4; // screen pixels that a click may stray
const CLASS_COLOURS = ["#38bdf8", "#fbbf24", "#4ade80", "#f472b6", "#a78bfa", "#fb923c", "#2dd4bf", "#f87171"];

export const classColour = (id) => CLASS_COLOURS[id % CLASS_COLOURS.length];

/** A polygon of [x, y] points with an optional label at its top corner, both of one size at every zoom. Classes: chosen, dashed, faint. */
export function shape(points, { label, colour, ...attributes } = {}) {
  const [x, y] = points.reduce((top, point) => (point[1] < top[1] || (point[1] === top[1] && point[0] < top[0]) ? point : top));
  return svg("g.shape", { ...attributes, style: colour ? { "--colour": colour } : {} }, svg("polygon", { points: points.join(" ") }), label ? chip(label, x, y) : null);
}

const ruler = Object.assign(h("canvas").getContext("2d"), { font: "600 12px system-ui, sans-serif" });

function chip(label, x, y) {
  const style = { font: ruler.font, transform: `translate(${x}px, ${y}px) scale(var(--unit))` };
  return svg("g.chip", { style }, svg("rect", { x: -1, y: -18, width: ruler.measureText(label).width + 10, height: 18, rx: 2 }), svg("text", { x: 4, y: -5 }, label));
}

export const rectCorners = ([x0, y0, x1, y1]) => [[x0, y0], [x1, y0], [x1, y1], [x0, y1]];

/**
 * The wheel zooms. The middle and right buttons pan, and so does the left unless `onpress` takes the drag.
 *
 *   onpress(point, event)  may return { move(point, event), end(point, event), cancel() }; these are called
 *                          only once the pointer has really moved
 *   onclick(point, event)  a press that did not move; `event` is that of the press, so its target is the shape hit
 *   onhover(point)         null outside the picture
 *   onview()               the user has zoomed or panned
 *
 * In the overlay, the CSS variable --px is the length of one screen pixel. `scale` is its inverse.
 */
export class Stage {
  overlay = svg("g", { display: "none" });
  image = null;
  scale = 1;
  #canvas = h("canvas");
  #sheet = svg("svg", this.overlay);
  #centre = { x: 0, y: 0 };
  #fitted = null; // the rectangle to keep in view, until the user moves

  constructor(handlers = {}) {
    Object.assign(this, handlers);
    const tool = (label, title, onclick) => h("button", { type: "button", title, "aria-label": title, onclick }, label);
    const whole = () => (this.fit(), this.onview?.());
    const tools = [tool("−", "Zoom out", () => this.zoom(1 / 1.5)), tool("+", "Zoom in", () => this.zoom(1.5)), tool("Fit", "Show the whole frame", whole)];
    this.el = h(".stage", this.#canvas, this.#sheet, h(".stage-tools", tools));
    set(this.#sheet, {
      onpointerdown: (event) => this.#press(event),
      onpointermove: (event) => this.onhover?.(this.contains(this.point(event)) ? this.point(event) : null),
      onpointerleave: () => this.onhover?.(null),
      oncontextmenu: (event) => event.preventDefault(),
      onwheel: (event) => (event.preventDefault(), this.zoom(2 ** (-event.deltaY / (event.deltaMode ? 10 : 300)), this.point(event))),
    });
    new ResizeObserver(() => this.#draw()).observe(this.el);
  }

  /** Show what `picture(address)` gave, or null. The view stays if the size does. */
  show(image) {
    const resized = image && (image.width !== this.image?.width || image.height !== this.image?.height);
    this.image = image;
    set(this.overlay, { display: image ? null : "none" });
    if (resized) this.fit();
    else this.#draw();
  }

  /** Bring [x0, y0, x1, y1] into view; by default, the whole picture. */
  fit(rect = [0, 0, this.image?.width ?? 1, this.image?.height ?? 1]) {
    this.#fitted = rect;
    this.#draw();
  }

  zoom(factor, about = this.#centre) {
    const scale = Math.min(64, Math.max(0.02, this.scale * factor));
    const toward = (axis) => about[axis] + ((this.#centre[axis] - about[axis]) * this.scale) / scale;
    this.#look({ x: toward("x"), y: toward("y") }, scale);
    this.onview?.();
  }

  /** Take over another stage's view. */
  match(other) {
    if (other.#fitted) this.fit(other.#fitted);
    else this.#look(other.#centre, other.scale);
  }

  point({ clientX, clientY }) {
    const { left, top, width, height } = this.el.getBoundingClientRect();
    return { x: this.#centre.x + (clientX - left - width / 2) / this.scale, y: this.#centre.y + (clientY - top - height / 2) / this.scale };
  }

  contains({ x, y }) {
    return Boolean(this.image) && x >= 0 && y >= 0 && x < this.image.width && y < this.image.height;
  }

  /** The nearest point of the picture. */
  clamp({ x, y }) {
    return { x: Math.min(Math.max(x, 0), this.image.width), y: Math.min(Math.max(y, 0), this.image.height) };
  }

  #look(centre, scale) {
    [this.#centre, this.scale, this.#fitted] = [centre, scale, null];
    this.#draw();
  }

  #press(press) {
    if (!this.image) return;
    const start = this.point(press);
    const drag = (press.button === 0 && this.onpress?.(start, press)) || { move: (point) => this.#pan(start, point) };
    const held = new AbortController();
    const on = (type, listener) => this.#sheet.addEventListener(type, listener, { signal: held.signal });
    let moved = false;
    this.#sheet.setPointerCapture(press.pointerId);
    on("pointermove", (event) => {
      moved ||= Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY) > CLICK_SLACK;
      if (moved) drag.move?.(this.point(event), event);
    });
    on("pointerup", (event) => {
      held.abort();
      if (moved) drag.end?.(this.point(event), event);
      else if (press.button === 0) this.onclick?.(start, press);
    });
    on("pointercancel", () => (held.abort(), moved && drag.cancel?.()));
  }

  #pan(grabbed, point) {
    this.#look({ x: this.#centre.x + grabbed.x - point.x, y: this.#centre.y + grabbed.y - point.y }, this.scale);
    this.onview?.();
  }

  #draw() {
    const { width, height } = this.el.getBoundingClientRect();
    if (!width || !height) return;
    if (this.#fitted) {
      const [x0, y0, x1, y1] = this.#fitted;
      this.scale = Math.min(width / (x1 - x0), height / (y1 - y0));
      // Slide the view so that as little of it as may be lies beside the picture.
      const slid = (middle, half, side = 0) => (2 * half >= side ? side / 2 : Math.min(Math.max(middle, half), side - half));
      this.#centre = { x: slid((x0 + x1) / 2, width / 2 / this.scale, this.image?.width), y: slid((y0 + y1) / 2, height / 2 / this.scale, this.image?.height) };
    }
    const [left, top] = [this.#centre.x - width / 2 / this.scale, this.#centre.y - height / 2 / this.scale];
    set(this.#sheet, { viewBox: [left, top, width / this.scale, height / this.scale].join(" "), style: { "--px": `${1 / this.scale}px`, "--unit": 1 / this.scale } });
    set(this.#canvas, { width: Math.round(width * devicePixelRatio), height: Math.round(height * devicePixelRatio) });
    if (!this.image) return;
    const pen = this.#canvas.getContext("2d");
    const zoom = this.scale * devicePixelRatio;
    pen.imageSmoothingEnabled = this.scale < 4; // close up, each pixel is a square of its own
    pen.setTransform(zoom, 0, 0, zoom, -left * zoom, -top * zoom);
    pen.drawImage(this.image, 0, 0);
  }
}
