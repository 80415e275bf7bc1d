// The Grab step: frames of the project's videos, by key or automatically.

import { frameAddress, get, picture, post } from "../legacy/api.js";
import { button, field, select } from "../legacy/controls.js";
import { fill, h, keys } from "../legacy/dom.js";
import { count } from "../legacy/format.js";
import { follow } from "../legacy/jobs.js";
import { named } from "../legacy/names.js";
import { empty, notice, toast } from "../legacy/notices.js";
import { go } from "../legacy/router.js";
import { Scrubber } from "../legacy/scrubber.js";
import { Stage } from "../legacy/stage.js";

export async function showGrab(body, { project, folder, params, signal }) {
  const videos = project.sources.filter(({ kind }) => kind === "video");
  if (!videos.length) {
    return fill(body, empty("No video yet", "Add a video to grab frames from, or open a folder that has images.", button("Add a video", () => go("project"), "primary")));
  }
  const video = videos.find(({ id }) => id === params.source) ?? videos[0];
  const name = await get("api/evaluate/grab/name", { source: video.id });
  const [stage, over, grabbed, slot] = [new Stage(), h(".over"), h("section.stack.tight"), h(".stack")];
  const scrubber = new Scrubber({ onframe, signal });
  let shown = null;

  async function onframe(index) {
    const image = await picture(frameAddress(video.id, index)).catch((error) => error);
    shown = image instanceof Error ? null : index;
    stage.show(shown == null ? null : image);
    fill(over, shown == null && notice("bad", image.message));
    stage.el.dataset.frame = shown;
    if (!scrubber.playing) folder.remember("grab", { source: video.id, frame: index });
    list();
  }

  function list() {
    const numbers = folder.images.flatMap(({ image }) => (image.startsWith(`${name}_`) && image.slice(name.length).match(/^_(\d+)\.png$/)?.[1]) || []).map(Number);
    const key = `${numbers} ${numbers.indexOf(shown)}`;
    if (grabbed.dataset.key === key) return;
    grabbed.dataset.key = key;
    const chips = numbers.map((index) => button(String(index), () => scrubber.go(index), "small", { "aria-current": index === shown }));
    fill(
      grabbed,
      h("h3", `Grabbed from this video: ${numbers.length}`),
      h(".row.wrap.chips", chips),
      folder.images.length > 0 && button(`Label ${count(folder.images.length, "image")}`, () => folder.go("label")),
    );
  }

  async function grabShown() {
    if (shown == null) return;
    await post(folder.address("grab/frame"), { source: video.id, index: shown });
    await folder.load();
    list();
  }

  async function grabMany(options) {
    const { warnings } = await follow(await post(folder.address("grab"), { source: video.id, ...options }), { slot, signal });
    warnings.forEach((warning) => toast(warning, "warn"));
    await folder.load();
    list();
  }

  keys(signal, (event) => (event.key.toLowerCase() === "g" && !event.ctrlKey && !event.metaKey ? (grabShown(), true) : scrubber.key(event)));
  const chooser = select(named(videos), video.id, (source) => folder.go("grab", { source }));
  const byKey = h("section.stack.tight", button(["Grab this frame", h("kbd", "G")], grabShown, "primary"), h("p.muted.hint", h("kbd", "←"), " ", h("kbd", "→"), " step, and ", h("kbd", "Space"), " plays."));
  stage.el.append(over);
  fill(body, h(".main", stage.el, scrubber.el), h("aside.side", field("Video", chooser, "Best is one that the model was not trained on."), byKey, automatic(grabMany, slot), grabbed));
  await scrubber.load(video, Number(params.frame) || 0);
}

function automatic(grab, slot) {
  const number = (value, min, max) => h("input", { type: "number", value, min, max, required: true });
  const [many, seed, start, stop] = [number(20, 1), number(0, 0), number(0, 0, 99), number(100, 1, 100)];
  const method = select([["random", "At random"], ["kmeans", "Varied (k-means)"]], "random");
  const options = () => ({ count: many.valueAsNumber, method: method.value, seed: seed.valueAsNumber, start: start.valueAsNumber / 100, stop: stop.valueAsNumber / 100 });
  const fields = [h(".thirds", field("Frames", many), field("Pick", method)), h(".thirds", field("From %", start), field("To %", stop), field("Seed", seed))];
  const form = h("form.stack", h("h3", "Automatically"), fields, button("Grab automatically", () => form.reportValidity() && grab(options())), slot);
  return form;
}
