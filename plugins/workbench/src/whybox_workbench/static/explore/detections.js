// The detections of the frame that is shown: as boxes, and as a list.

import { classColour, DetectionShape, fixed, h } from "../lib/index.js";

/** @param {{ found: readonly Api.FrameDetection[], marked: number }} props */
export const DetectionBoxes = ({ found, marked }) =>
  h(
    "g.detections",
    found.map((detection, place) => h(DetectionShape, { detection, class: place === marked && "chosen" })),
  );

/** @param {{ player: import("../lib/index.js").Player, marked: number, onChoose(place: number): void }} props */
export function DetectionList({ player, marked, onChoose }) {
  const found = player.shown?.detections;

  /** @param {Api.FrameDetection} detection @param {number} place */
  const item = ({ class_id, class_name, score }, place) =>
    h(
      "button.item",
      { type: "button", "aria-current": place === marked, onClick: () => onChoose(place) },
      h("span.swatch", { style: { "--colour": classColour(class_id) } }),
      h("span.grow.clip", class_name),
      h("span.number", fixed(score)),
    );

  function content() {
    if (!player.model) return h("p.muted", h("a", { href: "#/project" }, "Add a model"), " to see its detections.");
    if (!found) return h("p.muted", player.error ? "They are not known for this frame." : "Detecting…");
    return found.length ? found.map(item) : h("p.muted", "None on this frame.");
  }

  const known = found ? player.shown?.index : undefined;
  return h("section.stack.tight.found", { "data-frame": known }, h("h3", "Detections"), h(".scrolls", content()));
}
