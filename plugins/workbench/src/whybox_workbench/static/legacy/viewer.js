// One explanation: its frame, map and overlay, zoomed together, with the colour scale and the value under the pointer.

import { get, newestOnly, picture, url } from "./api.js";
import { fill, h, svg } from "./dom.js";
import { precise } from "./format.js";
import { notice } from "./notices.js";
import { shape, Stage } from "./stage.js";

const CAPTIONS = { frame: "Frame", map: "Map", overlay: "Overlay" };

/** `panels` are some of "frame", "map" and "overlay". Viewers that are given one `group` array move together. It fills its parent. */
export class Viewer {
  el = h(".viewer");
  #stages = [];
  #readout = h("output.number");
  #base = null;
  #asked = null;
  #focus = null; // what to have in view, until the user moves

  constructor({ panels = Object.keys(CAPTIONS), group = [] } = {}) {
    Object.assign(this, { panels, group });
    group.push(this);
  }

  /** Show { run, event }: an event of a run, or what the server's `showing.keep` gave. The newest call wins. */
  async show({ run, event }) {
    const base = (this.#asked = url`api/maps/${run}/${event}`);
    try {
      const about = await get(base);
      const panels = about.scale ? this.panels : ["frame"];
      const images = await Promise.all(panels.map((panel) => picture(`${base}/${panel}`)));
      if (base !== this.#asked) return null;
      const leader = this.group.flatMap((viewer) => (viewer === this || viewer.#focus ? [] : viewer.#stages))[0];
      this.#focus = leader ? null : about.focus;
      this.#base = about.scale && base;
      this.#stages = images.map((image) => this.#stage(image, about, leader));
      if (!leader) this.#fitAll();
      const figures = this.#stages.map((stage, place) => h("figure", stage.el, panels.length > 1 && h("figcaption", CAPTIONS[panels[place]])));
      const notes = h("p.muted.notes", about.notes.join(" · "));
      fill(this.el, h(".panels", figures), about.scale && h(".legend", scale(base, about.scale), fill(this.#readout)), notes);
      this.el.dataset.method = about.method;
      return about;
    } catch (error) {
      if (!error.refused) throw error;
      if (base === this.#asked) this.clear(notice("bad", error.message));
      return null;
    }
  }

  /** Show something else, or nothing. */
  clear(...content) {
    [this.#asked, this.#base, this.#focus, this.#stages] = [null, null, null, []];
    delete this.el.dataset.method;
    fill(this.el, content);
  }

  /** What is strong in any of the group's maps is in view in all, whichever came first. */
  #fitAll() {
    const areas = this.group.map((viewer) => viewer.#focus).filter(Boolean);
    const all = [Math.min, Math.min, Math.max, Math.max].map((outermost, side) => outermost(...areas.map((area) => area[side])));
    this.group.forEach((viewer) => viewer.#stages.forEach((stage) => stage.fit(all)));
  }

  #follow(leader) {
    this.#focus = null;
    this.#stages.forEach((stage) => stage !== leader && stage.match(leader));
  }

  #stage(image, { outline }, leader) {
    const stage = new Stage({
      onview: () => this.group.forEach((viewer) => viewer.#follow(stage)),
      onhover: (point) => this.group.forEach((viewer) => viewer.#point(point)),
    });
    fill(stage.overlay, shape(outline, { class: "target" }), svg("rect.cursor", { width: 1, height: 1, visibility: "hidden" }));
    stage.show(image);
    if (leader) stage.match(leader);
    return stage;
  }

  #point(point) {
    const pixel = point && { x: Math.floor(point.x), y: Math.floor(point.y) };
    for (const { overlay } of this.#stages) {
      for (const [key, value] of Object.entries({ ...pixel, visibility: pixel ? "visible" : "hidden" })) overlay.lastChild.setAttribute(key, value);
    }
    this.#read(pixel);
  }

  #read = newestOnly(async (pixel) => {
    const base = this.#base;
    if (!pixel || !base) return fill(this.#readout);
    const value = await get(`${base}/value`, pixel);
    if (base !== this.#base) return; // another map is shown by now
    fill(this.#readout, h("strong", value == null ? "not measured" : precise(value)), h("span.muted", `x ${pixel.x}, y ${pixel.y}`));
  });
}

function scale(base, { label, ticks }) {
  const every = ticks.length > 5 ? 2 : 1;
  const zero = ticks.findIndex(([, text]) => text === "0");
  const marks = ticks.filter((_, place) => (place - zero) % every === 0).map(([at, text]) => h("span", { style: { left: `${100 * at}%` } }, text));
  return h(".scale", h("span", label), h("img", { src: `${base}/scale`, alt: "" }), h(".ticks", marks));
}
