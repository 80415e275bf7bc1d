// Explore: a video with its detections. A click explains one, and a drag hides a rectangle.

import { frameAddress, get, newestOnly, picture, post, url } from "../legacy/api.js";
import { field, segments, select } from "../legacy/controls.js";
import { fill, h, keys } from "../legacy/dom.js";
import { follow, pause } from "../legacy/jobs.js";
import { named } from "../legacy/names.js";
import { empty, notice } from "../legacy/notices.js";
import { go, remember } from "../legacy/router.js";
import { Scrubber } from "../legacy/scrubber.js";
import { Stage } from "../legacy/stage.js";
import { Detections } from "./detections.js";
import { Explaining } from "./explaining.js";
import { Hiding } from "./hiding.js";
import { Regions } from "./regions.js";

const WAIT_FOR_BOXES_MS = 150; // a frame that comes with its boxes does not flicker; a slow model holds up no frame
const SLOW_READ_MS = 600;
const SHORT_VIDEO = 100; // frames

export async function show(root, { project, params, signal }) {
  if (!project.sources.length) {
    return fill(root, empty("No video to explore yet", "Add a video and a model first.", h("a.button.primary", { href: "#/project" }, "Go to Project")));
  }
  const chosen = (records, id) => records.find((it) => it.id === id) ?? records.find((it) => !it.missing) ?? records[0];
  const [source, model] = [chosen(project.sources, params.source), chosen(project.models, params.model)];
  const baselines = await get("api/explore/baselines");
  const place = { source: source.id, model: model?.id, frame: null, baseline: params.baseline in baselines ? params.baseline : "floor" };

  const stage = new Stage();
  const message = h(".stage-message");
  const explaining = new Explaining(place, signal, () => regions?.load());
  const detections = new Detections(model, (index) => choose(index));
  const hiding = new Hiding(stage, place, detections);
  const regions = project.plugins.includes("study") ? new Regions(stage, source, (frame) => scrubber.go(frame)) : null;
  const scrubber = new Scrubber({ onframe, signal });
  let tool = "hide";

  function choose(index) {
    scrubber.stop();
    detections.choose(index);
    hiding.update();
    return explaining.start(index, detections.found[index]);
  }

  let latest = null; // the last answer of the model
  const detect = newestOnly(async (frame) => {
    const asked = get("api/explore/detections", { source: source.id, model: model.id, frame });
    latest = await asked.then((found) => ({ frame, found }), (error) => ({ frame, error }));
    if (frame === place.frame && !detections.found) detections.show(latest);
  });

  async function onframe(frame) {
    const slow = setTimeout(() => fill(message, notice("info", `Reading the video up to frame ${frame}…`)), SLOW_READ_MS);
    const failed = (error) => (scrubber.stop(), { error });
    const boxes = model && Promise.race([detect(frame), pause(WAIT_FOR_BOXES_MS)]);
    const [image] = await Promise.all([picture(frameAddress(source.id, frame)).catch(failed), boxes]);
    clearTimeout(slow);
    place.frame = image.error ? null : frame;
    stage.show(image.error ? null : image);
    fill(message, image.error && notice("bad", image.error.message, source.missing && h("p", h("a", { href: "#/project" }, "Find moved files in Project"))));
    hiding.clear();
    regions?.at(place.frame);
    detections.show(image.error ? { why: "The frame cannot be read." } : latest?.frame === frame ? latest : {});
    stage.el.dataset.frame = frame;
    keepAddress();
  }

  // Browsers limit how often the address may change, and playing would pass that limit.
  const keepAddress = newestOnly(async () => {
    if (!signal.aborted) remember("explore", place);
    await pause(400);
  });

  stage.onclick = (point) => {
    if (regions?.drawing) return regions.addCorner(point);
    const index = detections.at(point);
    return index < 0 ? hiding.clear() : choose(index);
  };
  stage.onpress = (point) => !regions?.drawing && tool === "hide" && detections.found?.length > 0 && (scrubber.stop(), hiding.drag(point));
  stage.onhover = (point) => regions?.hover(point);
  fill(stage.overlay, hiding.layer, regions?.layer, detections.layer);
  stage.el.append(message);
  stage.el.classList.add("drawing");
  keys(signal, (event) => regions?.key(event) || scrubber.key(event) || (event.key === "Escape" && hiding.clear()));

  const setTool = (name) => stage.el.classList.toggle("drawing", (tool = name) === "hide");
  const setBaseline = (name) => ((place.baseline = name), keepAddress(), hiding.update());
  const toolbar = h(
    ".toolbar",
    field("Video", select(named(project.sources), source.id, (id) => go("explore", { ...place, source: id, frame: null }))),
    model && field("Model", select(named(project.models), model.id, (id) => go("explore", { ...place, model: id }))),
    h("span.grow"),
    model && [
      h("span.muted", "Drag to"),
      segments([["hide", "Hide"], ["pan", "Pan", "The right button always pans"]], tool, setTool),
      field("Hide with", select(Object.keys(baselines).map((name) => [name, name]), place.baseline, setBaseline)),
    ],
  );
  const indexing = h(".stack");
  const side = h("aside.side", detections.el, model && [hiding.el, explaining.el], regions?.el, indexing);
  fill(root, h(".workspace", h(".main", toolbar, stage.el, source.kind === "video" && scrubber.el), side));

  await Promise.all([scrubber.load(source, Number(params.frame) || 0), regions?.load()]);
  if (source.frame_count > SHORT_VIDEO) post(url`api/explore/index/${source.id}`).then((job) => follow(job, { slot: indexing, signal }));
}
