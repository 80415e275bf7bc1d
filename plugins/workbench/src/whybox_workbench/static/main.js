// The shell: the tabs, and the screen that the address names.

import { isCancellation, Refusal } from "./lib/api.js";
import { closeDialogs, Dialogs } from "./lib/dialogs.js";
import { Activity, tellOfJobs } from "./lib/jobs.js";
import { guardClicks } from "./lib/keys.js";
import { useKeptScroll } from "./lib/memory.js";
import { Empty, loaded, NeedsPlugin, Notice, report } from "./lib/notices.js";
import { address, lastAddress, route } from "./lib/router.js";
import { followServer, outage, overview, useLoad } from "./lib/store.js";
import { Fragment, h, render, useErrorBoundary, useLayoutEffect } from "./lib/view.js";
import { SCREENS } from "./screens.js";

function Shell() {
  const project = overview.value;
  const { tab: asked, params } = route.value;
  const tab = SCREENS.find(({ name }) => name === asked) ?? SCREENS[0];
  useLayoutEffect(() => {
    if (asked !== tab.name) location.replace(address(tab.name));
  }, [asked]);
  useLayoutEffect(() => closeDialogs, [tab]);
  useLayoutEffect(() => {
    if (project) document.title = `${project.name} · whybox`;
  }, [project]);

  const links = SCREENS.map(({ name, title }) =>
    h("a", { href: lastAddress(name).value, "aria-current": name === tab.name ? "page" : undefined }, title),
  );
  return h(
    Fragment,
    null,
    h(
      "header.top",
      h("span.brand", h("img", { src: "static/icon.svg", alt: "" }), "whybox"),
      h("nav.tabs", { "aria-label": "Screens" }, links),
      h("span.grow"),
      h(Activity),
      h("span.muted.clip.project-name", { title: project?.root }, project?.name),
    ),
    outage.value && h(".outage", h(Notice, { kind: "bad" }, outage.value.message)),
    h("main", { id: "screen" }, project && asked === tab.name && h(ScreenOf, { key: tab.name, tab, project, params })),
    h(Dialogs),
  );
}

/** @param {ScreenProps & { tab: (typeof SCREENS)[number] }} props */
function ScreenOf({ tab: { name, plugin, what = "" }, project, params }) {
  const code = useLoad(name, () => loadScreen(name));
  const ref = useKeptScroll(name);
  const [fault] = useErrorBoundary((error) => console.error(error));

  function content() {
    if (plugin && !project.plugins.includes(plugin)) return h(NeedsPlugin, { what, plugin });
    if (fault) return h(Empty, { title: "This screen cannot be shown", text: `${fault.message} Reload the page.` });
    return loaded(code, ({ Screen }) => h(Screen, { project, params }));
  }
  return h(`.screen.${name}`, { ref }, content());
}

/** @type {Map<string, Promise<unknown>>} */
const stylesheets = new Map();

/** @param {string} name @returns {Promise<{ Screen: (props: ScreenProps) => Children }>} */
async function loadScreen(name) {
  const code = await import(`./${name}/screen.js`);
  if (!stylesheets.has(name)) {
    const sheet = Object.assign(document.createElement("link"), {
      rel: "stylesheet",
      href: `static/${name}/${name}.css`,
    });
    stylesheets.set(
      name,
      new Promise((onload) => document.head.append(Object.assign(sheet, { onload, onerror: onload }))),
    );
  }
  await stylesheets.get(name);
  return code;
}

addEventListener("error", (event) => event.error && report(event.error));
addEventListener("unhandledrejection", (event) => {
  // A refusal by the server is the user's to read. Anything else is a fault, and stays in the console too.
  if (event.reason instanceof Refusal || isCancellation(event.reason)) event.preventDefault();
  report(event.reason);
});
guardClicks();
tellOfJobs();
followServer();
render(h(Shell), document.body);
