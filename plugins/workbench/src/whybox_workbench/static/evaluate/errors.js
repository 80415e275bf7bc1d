// The false positives and misses, and the explanation of the one that is clicked.

import { get, url } from "../legacy/api.js";
import { button, segments } from "../legacy/controls.js";
import { fill, h, set } from "../legacy/dom.js";
import { count, fixed } from "../legacy/format.js";
import { empty, notice, toast } from "../legacy/notices.js";
import { Viewer } from "../legacy/viewer.js";
import { KINDS } from "./figures.js";

const TYPES = { false_positive: "False positive", miss: "Miss" };

export function showErrors(content, { result, folder, run, explainable, signal }) {
  const base = url`api/evaluate/results/${result.key}`;
  const [gallery, detail, viewer] = [h(".mistakes"), h(".main.why"), new Viewer({ panels: ["frame", "overlay"] })];
  let [listing, explaining] = [null, null];

  async function list(type, start = 0) {
    const mine = (listing = {});
    const { total, errors } = await get(`${base}/errors`, { type, start });
    if (mine !== listing) return;
    const next = start + errors.length;
    const more = next < total && button(`Show more of the ${total}`, () => list(type, next));
    fill(gallery, start ? [...gallery.querySelectorAll(".mistake")] : !total && h("p.muted", "There is none."), errors.map(tile), more);
  }

  function tile(error) {
    const image = h("img", { src: `${base}/errors/${error.number}/picture`, alt: "", loading: "lazy" });
    const caption = [h("strong", TYPES[error.type]), h("span.clip", error.class_name), h("span.muted", KINDS[error.kind])];
    const element = h("button.mistake", { type: "button", title: error.image, onclick: () => explain(error, element) }, image, caption);
    return element;
  }

  async function explain(error, element) {
    gallery.querySelector("[aria-current]")?.removeAttribute("aria-current");
    set(element, { "aria-current": true });
    const mine = (explaining = {});
    const slot = h(".stack");
    const title = h("h2.grow.clip", `${TYPES[error.type]}: ${error.class_name} in ${error.image}`);
    const relabel = button("Check the label", () => folder.go("label", { image: error.image }), "small");
    viewer.clear();
    fill(detail, h(".row", title, relabel), h("p", sentence(error)), slot, viewer.el);
    if (!explainable) return viewer.clear(notice("info", "To see why, choose the model that made these predictions."));
    try {
      const kept = await run(`${base}/errors/${error.number}/explanation`, { slot });
      const about = mine === explaining && (await viewer.show(kept));
      const whose = error.type === "miss" ? "the model's best candidate at the label" : "this prediction";
      if (about) fill(slot, h("p.muted", `The map is of ${whose}, ${about.title}. Hiding a red part lowers that score, and hiding a blue one raises it.`));
    } catch (failure) {
      if (!failure.code || failure.name === "AbortError") throw failure;
      if (mine === explaining && !signal.aborted) viewer.clear(notice("bad", failure.message));
    }
  }

  async function addAll() {
    const { events, left_out: leftOut } = await run(`${base}/events`);
    toast(`${count(events.length, "event")} in the project, apart from its sample. In Runs, choose “An evaluation's errors”.`, "good");
    if (leftOut.length) toast(`${count(leftOut.length, "error")} left out. ${leftOut[0]}`, "warn");
  }

  const filter = segments([[null, "All"], ["false_positive", "False positives"], ["miss", "Misses"]], null, list);
  const key = h("p.muted.notes", h("span.predicted", "Predictions"), " are orange, ", h("span.labelled", "labels"), " blue. The error is drawn thick.");
  fill(detail, empty("Why did the model err?", "Click a false positive or a miss to see which parts of the image its score depends on."));
  fill(content, h(".workspace", h("aside.side.errors", filter, key, gallery, explainable && button("Add all to the project as events", addAll, "quiet small")), detail));
  list(null);
}

function sentence({ type, score, iou, covered, other_class: other }) {
  if (type === "miss") return other == null ? "No prediction covers a tenth of this label." : `A prediction of ${other} at ${fixed(score, 2)} covers ${Math.round(100 * covered)}% of it, with an IoU of ${fixed(iou)}.`;
  return `Its confidence is ${fixed(score, 2)}. ${other == null ? "No label is near it." : `It has an IoU of ${fixed(iou)} with a label of ${other}.`}`;
}
