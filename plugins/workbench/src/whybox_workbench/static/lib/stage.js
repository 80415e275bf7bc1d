// A picture to zoom and pan, with an SVG overlay. Every point is in frame pixels.

import { Button } from "./controls.js";
import { useStageView } from "./stage-view.js";
import { h, useLayoutEffect, useRef, useState } from "./view.js";

/** Screen pixels that a click may stray. */
const CLICK_SLACK = 4;
/** From this scale on, each pixel is a square of its own. */
const CLOSE_UP = 4;

/**
 * The wheel zooms. The middle and right buttons pan, and so does the left unless `onPress` takes the drag.
 * A drag's handlers are called only once the pointer has really moved. A press that did not move goes to `onClick`,
 * with the event of the press, whose target is the shape that was hit. The `message` takes no clicks.
 * In the overlay, the CSS variable --px is the length of one screen pixel.
 * @param {StageHandlers & { image: ImageBitmap | null | undefined }} props
 */
export function Stage(props) {
  const { image, onHover, drawing, message, children } = props;
  const ownView = useStageView();
  const view = props.view ?? ownView;
  const latest = useRef(props);
  latest.current = props;
  const canvas = useRef(/** @type {HTMLCanvasElement | null} */ (null));
  const box = useSize(canvas);
  const ready = image && box.width > 0 && box.height > 0;
  const { centre, scale } = ready ? view.place(image, box) : { centre: { x: 0, y: 0 }, scale: 1 };
  const left = centre.x - box.width / 2 / scale;
  const top = centre.y - box.height / 2 / scale;

  useLayoutEffect(() => {
    if (canvas.current) paint(canvas.current, box, image, { x: left, y: top }, scale);
    if (ready) view.drawn(image, { centre, scale });
  }, [image, box, left, top, scale]);

  /** @param {Point | null} point */
  function hover(point) {
    const inside = image && point && point.x >= 0 && point.y >= 0 && point.x < image.width && point.y < image.height;
    view.pointer.value = inside ? point : null;
    onHover?.(inside ? point : null);
  }

  /** @type {ElementProps} */
  const sheet = {
    viewBox: [left, top, box.width / scale, box.height / scale].join(" "),
    style: { "--px": `${1 / scale}px`, "--unit": 1 / scale },
    onPointerDown: (event) => ready && press(event, view, latest),
    onPointerMove: (event) => hover(pointOf(event)),
    onPointerLeave: () => hover(null),
    onContextMenu: (event) => event.preventDefault(),
    onWheel(event) {
      event.preventDefault();
      view.zoom(2 ** (-event.deltaY / (event.deltaMode ? 10 : 300)), pointOf(event));
    },
  };
  return h(
    ".stage",
    { class: drawing && "drawing" },
    h("canvas", { ref: canvas }),
    h("svg", sheet, ready && children),
    message && h(".stage-message", message),
    h(
      ".stage-tools",
      h(Button, { label: "Zoom out", repeats: true, onClick: () => view.zoom(1 / 1.5) }, "−"),
      h(Button, { label: "Zoom in", repeats: true, onClick: () => view.zoom(1.5) }, "+"),
      h(Button, { label: "Show the whole frame", onClick: () => view.fit() }, "Fit"),
    ),
  );
}

/** An element's size in screen pixels. @param {{ current: Element | null }} ref */
export function useSize(ref) {
  const [size, setSize] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([{ contentRect }]) =>
      setSize({ width: contentRect.width, height: contentRect.height }),
    );
    if (ref.current) observer.observe(ref.current);
    return () => observer.disconnect();
  }, []);
  return size;
}

/**
 * @param {HTMLCanvasElement} canvas @param {{ width: number, height: number }} box
 * @param {ImageBitmap | null | undefined} image @param {Point} corner @param {number} scale
 */
function paint(canvas, box, image, corner, scale) {
  canvas.width = Math.round(box.width * devicePixelRatio);
  canvas.height = Math.round(box.height * devicePixelRatio);
  const pen = canvas.getContext("2d");
  if (!image || !pen) return;
  const zoom = scale * devicePixelRatio;
  pen.imageSmoothingEnabled = scale < CLOSE_UP;
  pen.setTransform(zoom, 0, 0, zoom, -corner.x * zoom, -corner.y * zoom);
  pen.drawImage(image, 0, 0);
}

/** For an event that the overlay listens to. @param {MouseEvent} event @returns {Point} */
function pointOf({ clientX, clientY, currentTarget }) {
  const toFrame = /** @type {SVGSVGElement} */ (currentTarget).getScreenCTM()?.inverse();
  const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(toFrame);
  return { x, y };
}

/** @param {PointerEvent} first @param {import("./stage-view.js").StageView} view @param {{ current: StageHandlers }} handlers */
function press(first, view, handlers) {
  const sheet = /** @type {SVGSVGElement} */ (first.currentTarget);
  const start = pointOf(first);
  const isLeft = first.button === 0;
  /** @type {Drag} */
  const drag = (isLeft && handlers.current.onPress?.(start, first)) || { move: (point) => view.pan(start, point) };
  const held = new AbortController();
  let moved = false;

  /** @param {"pointermove" | "pointerup" | "pointercancel"} type @param {(event: PointerEvent) => void} listener */
  const on = (type, listener) => sheet.addEventListener(type, listener, { signal: held.signal });
  sheet.setPointerCapture(first.pointerId);
  on("pointermove", (event) => {
    moved ||= Math.hypot(event.clientX - first.clientX, event.clientY - first.clientY) > CLICK_SLACK;
    if (moved) drag.move?.(pointOf(event), event);
  });
  on("pointerup", (event) => {
    held.abort();
    if (moved) drag.end?.(pointOf(event), event);
    else if (isLeft) handlers.current.onClick?.(start, first);
  });
  on("pointercancel", () => {
    held.abort();
    if (moved) drag.cancel?.();
  });
}
