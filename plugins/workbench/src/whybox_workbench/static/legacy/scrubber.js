// Playing, stepping through and scrubbing a video.

import { newestOnly } from "./api.js";
import { fill, h, set, svg } from "./dom.js";
import { clock } from "./format.js";
import { pause } from "./jobs.js";

const ICONS = { Play: "M5 3v10l8-5z", Pause: "M4 3h3v10H4zM9 3h3v10H9z", "Previous frame": "M4 4h2v8H4zM12 4v8L6 8z", "Next frame": "M10 4h2v8h-2zM4 4v8l6-4z" };
const icon = (name) => svg("svg.icon", { viewBox: "0 0 16 16" }, svg("path", { d: ICONS[name] }));
const control = (name, onclick) => h("button.quiet", { type: "button", "aria-label": name, title: name, onclick }, icon(name));

/**
 * `onframe(index)` is async and shows a frame. It is called for one at a time, and frames are skipped if it is slow.
 * `index` is the frame that was last asked for. Give key events to `key`. It stops when `signal` aborts.
 */
export class Scrubber {
  index = 0;
  #playing = null;
  #video = { frame_count: 1, fps: 0 };
  #play = control("Play", () => this.toggle());
  #slider = h("input.grow", { type: "range", min: 0, "aria-label": "Position", oninput: (event) => this.go(event.target.valueAsNumber) });
  #number = h("input", { type: "number", min: 0, "aria-label": "Frame", onchange: (event) => (event.target.blur(), this.go(event.target.valueAsNumber || 0)) });
  #time = h("span.muted.number");

  constructor({ onframe, signal }) {
    this.show = newestOnly(onframe);
    const [back, on] = [control("Previous frame", () => this.go(this.index - 1)), control("Next frame", () => this.go(this.index + 1))];
    this.el = h(".scrubber", this.#play, back, on, this.#slider, this.#number, this.#time);
    signal?.addEventListener("abort", () => this.stop());
  }

  get playing() {
    return Boolean(this.#playing);
  }

  /** `video` has `frame_count`, which is 0 if it is not known, and `fps`. */
  load(video, index = 0) {
    this.#video = video;
    return this.go(index);
  }

  go(index) {
    this.stop();
    return this.#seek(index);
  }

  stop() {
    this.#setPlaying(null);
  }

  async toggle() {
    if (this.playing) return this.stop();
    const turn = this.#setPlaying({});
    const [first, began, fps] = [this.index < this.#last ? this.index + 1 : 0, performance.now(), this.#video.fps || 25];
    try {
      while (this.#playing === turn) {
        await Promise.all([this.#seek(first + Math.floor(((performance.now() - began) * fps) / 1000)), pause(1000 / fps)]);
        if (this.index >= this.#last) break;
      }
    } finally {
      if (this.#playing === turn) this.stop();
    }
  }

  /** Arrows step by a frame, or by ten with Shift; Home and End jump; Space plays. True if the key was one of these. */
  key(event) {
    const step = event.shiftKey ? 10 : 1;
    const targets = { ArrowLeft: this.index - step, ArrowRight: this.index + step, Home: 0, End: Math.max(this.index, this.#video.frame_count - 1) };
    if (event.ctrlKey || event.metaKey || event.altKey) return false;
    if (event.key in targets) this.go(targets[event.key]);
    else if (event.key === " " && !event.target.matches("button:focus-visible")) this.toggle();
    else return false;
    return true;
  }

  get #last() {
    return (this.#video.frame_count || Infinity) - 1;
  }

  #setPlaying(turn) {
    const name = turn ? "Pause" : "Play";
    if (this.playing !== Boolean(turn)) set(fill(this.#play, icon(name)), { "aria-label": name, title: name });
    return (this.#playing = turn);
  }

  #seek(index) {
    const { frame_count: frames, fps } = this.#video;
    this.index = Math.max(0, Math.min(Math.round(index), this.#last));
    set(this.#slider, { max: frames ? frames - 1 : this.index + 100, value: this.index });
    this.#number.value = this.index;
    fill(this.#time, [frames && `of ${frames}`, fps && clock(this.index / fps)].filter(Boolean).join(" · "));
    return this.show(this.index);
  }
}
