// The explanation of the detection that was clicked last: a first map at once, and then the measured one.
// Only keeping it writes anything.

import { post } from "../legacy/api.js";
import { button } from "../legacy/controls.js";
import { fill, h } from "../legacy/dom.js";
import { follow } from "../legacy/jobs.js";
import { attempt, notice } from "../legacy/notices.js";
import { address } from "../legacy/router.js";
import { Viewer } from "../legacy/viewer.js";
import { label } from "./detections.js";

const FIRST_MAPS = { gradcam: "First look, by Grad-CAM. It may light up other animals too.", occlusion: "First look, by a coarse occlusion." };

export class Explaining {
  #viewer = new Viewer({ panels: ["overlay"] });
  #title = h(".row");
  #caption = h(".caption");
  #slot = h(".stack");
  #click = new AbortController();
  #posted = Promise.resolve();
  el = h("section.stack.tight.explanation", h("h3", "Why this score?"), this.#title, this.#viewer.el, this.#caption, this.#slot);

  constructor(place, signal, onkeep) {
    Object.assign(this, { place, onkeep });
    signal.addEventListener("abort", () => this.#click.abort());
    this.#viewer.clear(h("p.muted", "Click a detection to see which pixels its score rests on."));
  }

  async start(detection, target) {
    this.#click.abort();
    const { signal } = (this.#click = new AbortController());
    const asked = { ...this.place, detection };
    fill(this.#title, h("strong.clip", label(target)), h("span.muted.grow", `frame ${asked.frame}`));
    fill(this.#caption);
    fill(this.#slot);
    this.#viewer.clear();
    this.el.dataset.state = "started";
    let first = null;
    const onupdate = ({ result }) => result && (first ??= this.#showFirst(result, signal));
    try {
      // Two clicks must reach the server in their order, as the later cancels the earlier.
      const job = await (this.#posted = this.#posted.catch(() => {}).then(() => post("api/explore/explain", asked)));
      const measured = await follow(job, { slot: this.#slot, signal, onupdate });
      await first;
      if (signal.aborted || !(await this.#viewer.show(measured))) return;
      fill(this.#caption, "Hiding a red area lowers the score, and a blue one raises it.");
      const keep = button("Keep", () => attempt(this.#slot, () => this.#keep(asked, keep, signal)), "small", { title: "Save this map in Results. The event stays apart from the study's sample." });
      this.#title.append(keep);
      this.el.dataset.state = "measured";
    } catch (error) {
      if (!error.refused) throw error;
      if (!signal.aborted) fill(this.#caption, notice("bad", error.message));
    }
  }

  /** It goes on if another detection is clicked meanwhile. */
  async #keep(asked, control, signal) {
    const saved = await follow(await post("api/explore/keep", asked), { slot: this.#slot });
    if (!signal.aborted) control.replaceWith(h("a", { href: address("results", saved) }, `Kept as ${saved.event}`));
    await this.onkeep();
  }

  async #showFirst(result, signal) {
    const about = await this.#viewer.show(result);
    if (!about || signal.aborted) return;
    fill(this.#caption, FIRST_MAPS[about.method]);
    this.el.dataset.state = "first";
  }
}
