// Evaluate: grab frames, label them, and score a model on them.

import { get, post } from "../legacy/api.js";
import { button, field, segments, select } from "../legacy/controls.js";
import { fill, h, stylesheet } from "../legacy/dom.js";
import { empty } from "../legacy/notices.js";
import { pickPath } from "../legacy/picker.js";
import { go } from "../legacy/router.js";
import { Folder } from "./folder.js";
import { showGrab } from "./grab.js";
import { showLabel } from "./label.js";
import { outbox } from "./outbox.js";
import { savedState } from "./saved.js";
import { showScore } from "./score.js";

const STEPS = { grab: ["1  Grab frames", showGrab], label: ["2  Label", showLabel], score: ["3  Score", showScore] };

export async function show(root, { project, params, signal }) {
  const [names] = await Promise.all([get("api/evaluate/folders"), outbox.resume(project.root), stylesheet(new URL("./evaluate.css", import.meta.url))]);
  const folder = new Folder(names.includes(params.folder) ? params.folder : names[0]);
  const problem = await folder.load().then(() => null, (error) => error);
  if (signal.aborted) return;
  const step = Object.hasOwn(STEPS, params.step) ? params.step : folder.images.length ? "label" : "grab";

  async function open() {
    const hint = "A folder of images with or without YOLO labels, or a YORU config.yaml. Labels are saved where they are.";
    const path = await pickPath({ title: "Open a folder of images", kinds: ["image", "config"], verb: "Open", hint });
    if (path) go("evaluate", { step: "label", folder: await post("api/evaluate/folders", { path }) });
  }

  const steps = segments(Object.entries(STEPS).map(([key, [title]]) => [key, title]), step, (next) => folder.go(next));
  const choices = names.map((name, place) => [name, place ? name.split(/[\\/]/).slice(-2).join("/") : "This project's frames"]);
  const chooser = select(choices, folder.name, (name) => go("evaluate", { step, folder: name }), { title: folder.path });
  const { badge, banner } = savedState(signal);
  const body = h(".workspace");
  fill(root, h(".toolbar", steps, field("Folder", chooser), button("Open a folder…", open), h("span.grow"), badge), banner, body);
  if (problem) fill(body, empty("This folder cannot be read", problem.message));
  else if (step !== "grab" && !folder.images.length) {
    const actions = [button("Grab frames", () => folder.go("grab"), "primary"), button("Open a folder…", open)];
    fill(body, empty("No images yet", "Grab frames from a video, or open a folder that has images.", actions));
  } else await STEPS[step][1](body, { project, folder, params, signal });
}
