// Project: the videos, models and events of a study.

import { card } from "../legacy/controls.js";
import { fill, h } from "../legacy/dom.js";
import { notice } from "../legacy/notices.js";
import { go } from "../legacy/router.js";
import { eventsCard } from "./events.js";
import { checkButton, modelsCard, videosCard } from "./files.js";

let news = []; // what the last change had to say, which outlasts the screen's refresh

export async function show(root, { project, signal }) {
  const activity = h(".stack.activity", news);
  news = [];

  /** Show the project as it is now, with some notices. */
  function refresh(...notices) {
    news = notices.flat().filter(Boolean);
    if (!signal.aborted) go("project");
  }

  const screen = { project, activity, refresh };
  const heading = h(".row", h(".grow", h("h1", project.name), h("p.muted.clip", project.root)), project.sources.length + project.models.length > 0 && checkButton(screen));
  fill(root, h(".page", heading, nextStep(project), activity, videosCard(screen), modelsCard(screen), await eventsCard(screen)));
}

function nextStep({ sources, models, events }) {
  if (!sources.length && !models.length) {
    const text = "Add a video and the detector that you trained. Then click any of its detections to see what the score rests on.";
    return card("Why did the detector say that?", null, h("p", `${text} Your files stay where they are: nothing is copied.`));
  }
  if (!sources.length || !models.length || events) return null;
  return notice("info", "Ready. ", h("a", { href: "#/explore" }, "Explore a video"), " and click a detection, or pick many events below to explain in a run.");
}
