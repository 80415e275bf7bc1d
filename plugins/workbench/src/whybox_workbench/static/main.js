// The shell: tabs, and the screen that the address names.
//
// A screen is static/NAME/screen.js. It exports `async show(root, { project, params, signal })`:
// `root` is its empty element, `project` is api/project, `params` are those of "#/NAME?...", and
// `signal` aborts when the screen is left. Whatever it throws, also in a handler, is shown to the user.

import { get } from "./legacy/api.js";
import { fill, h } from "./legacy/dom.js";
import { watchActivity } from "./legacy/jobs.js";
import { inUse } from "./legacy/names.js";
import { empty, needsPlugin, report } from "./legacy/notices.js";
import { lastAddress, route } from "./legacy/router.js";

const TABS = { project: "Project", explore: "Explore", runs: "Runs", results: "Results", evaluate: "Evaluate" };
let visit = new AbortController();

async function show() {
  visit.abort();
  const { signal } = (visit = new AbortController());
  const { tab: asked, params } = route();
  const tab = Object.hasOwn(TABS, asked) ? asked : "project";
  const root = h(`div.screen.${tab}`);
  fill(document.getElementById("screen"), root);
  fill(document.getElementById("tabs"), Object.keys(TABS).map((name) => link(name, name === tab)));
  try {
    const project = await get("api/project");
    document.title = `${project.name} · whybox`;
    fill(document.getElementById("project-name"), h("span", { title: project.root }, project.name));
    if (tab === "evaluate" && !project.plugins.includes("evaluation")) {
      fill(root, needsPlugin("Labelling and evaluation", "evaluation", project));
      return;
    }
    // Explore and Evaluate only offer videos and models. The others also name those that are left out.
    if (["explore", "evaluate"].includes(tab)) Object.assign(project, { sources: inUse(project.sources), models: inUse(project.models) });
    const screen = await import(`./${tab}/screen.js`);
    if (!signal.aborted) await screen.show(root, { project, params, signal });
  } catch (error) {
    fill(root, empty("This screen cannot be shown", error.message));
    if (!error.refused && error.name !== "AbortError") throw error;
  }
}

function link(name, current) {
  const onclick = (event) => (event.currentTarget.href = lastAddress(name));
  return h("a", { href: `#/${name}`, "aria-current": current && "page", onclick }, TABS[name]);
}

addEventListener("hashchange", show);
addEventListener("error", (event) => event.error && report(event.error));
addEventListener("unhandledrejection", (event) => {
  // A refusal by the server is the user's to read. Anything else is a fault, and stays in the console too.
  if (event.reason?.refused || event.reason?.name === "AbortError") event.preventDefault();
  report(event.reason);
});
watchActivity(document.getElementById("activity"));
show();
