// One explanation: its frame, map and overlay, zoomed together, with the colour scale and the value under the pointer.

import { get, link, picture } from "./api.js";
import { precise } from "./format.js";
import { loaded } from "./notices.js";
import { Shape } from "./shapes.js";
import { Stage } from "./stage.js";
import { useStageView } from "./stage-view.js";
import { useGet, useLoad } from "./store.js";
import { h, useLayoutEffect } from "./view.js";

/** @typedef {"frame" | "map" | "overlay"} Panel */
/** @typedef {import("./stage-view.js").StageView} StageView */
/** @typedef {{ run_id: string, event_id: string }} Ids */

const CAPTIONS = { frame: "Frame", map: "Map", overlay: "Overlay" };

/** @param {Ids} ids @param {readonly Panel[]} wanted @param {AbortSignal} signal */
async function load(ids, wanted, signal) {
  const about = await get("api/maps/{run_id}/{event_id}", ids, { signal });
  /** @type {readonly Panel[]} */
  const panels = about.scale ? wanted : ["frame"];
  const images = await Promise.all(
    panels.map((panel) => picture(link(`api/maps/{run_id}/{event_id}/${panel}`, ids), { signal })),
  );
  return { ids, about, panels, images };
}

/**
 * It fills its parent. Viewers that are given one `view` move together, and what is strong in any is in view in all.
 * With `keep`, the previous map stays until the next has come.
 * @param {{ map: Api.MapId, panels?: readonly Panel[], view?: StageView, keep?: boolean }} props
 */
export function Viewer({ map, panels = ["frame", "map", "overlay"], view: shared, keep }) {
  const ownView = useStageView();
  const view = shared ?? ownView;
  const ids = { run_id: map.run, event_id: map.event };
  const query = useLoad(JSON.stringify([ids, panels]), (signal) => load(ids, panels, signal), { keep });
  const about = query.data?.about;
  useLayoutEffect(() => about && view.include(about.focus), [about]);

  return h(
    ".viewer",
    { "data-method": about?.method, "aria-busy": query.loading },
    loaded(query, ({ ids, about, panels, images }) => [
      h(
        ".panels",
        panels.map((panel, place) =>
          h(
            "figure",
            { key: panel },
            h(
              Stage,
              { image: images[place], view },
              h(Shape, { points: about.outline, class: "target" }),
              h(Cursor, { view }),
            ),
            panels.length > 1 && h("figcaption", CAPTIONS[panel]),
          ),
        ),
      ),
      about.scale && h(".legend", h(Scale, { scale: about.scale }), h(Readout, { ids, view })),
      h("p.muted.notes", about.notes.join(" · ")),
    ]),
  );
}

/** @param {StageView} view */
function pixelUnder(view) {
  const point = view.pointer.value;
  return point && { x: Math.floor(point.x), y: Math.floor(point.y) };
}

/** @param {{ view: StageView }} props */
function Cursor({ view }) {
  const pixel = pixelUnder(view);
  return pixel && h("rect.cursor", { ...pixel, width: 1, height: 1 });
}

/** @param {{ ids: Ids, view: StageView }} props */
function Readout({ ids, view }) {
  const pixel = pixelUnder(view);
  const { data } = useGet("api/maps/{run_id}/{event_id}/value", pixel && { ...ids, ...pixel }, {
    follow: false,
    keep: true,
  });
  if (!pixel || data === undefined) return h("output.number");
  return h(
    "output.number",
    h("strong", data === null ? "not measured" : precise(data)),
    h("span.muted", `x ${pixel.x}, y ${pixel.y}`),
  );
}

/** @param {{ scale: Api.MapScale }} props */
function Scale({ scale: { label, bar, ticks } }) {
  const every = ticks.length > 5 ? 2 : 1;
  const zero = ticks.findIndex(([, text]) => text === "0");
  const shown = ticks.filter((_, place) => (place - zero) % every === 0);
  return h(
    ".scale",
    h("span", label),
    h("img", { src: bar, alt: "" }),
    h(
      ".ticks",
      shown.map(([at, text]) => h("span", { style: { left: `${100 * at}%` } }, text)),
    ),
  );
}
