// Playing and stepping through a video, with a model's detections.

import { get, link, newestOnly, pause, picture } from "./api.js";
import { post } from "./post.js";
import { currentProject } from "./store.js";
import { signal, useLayoutEffect, useMemo } from "./view.js";

/** For so long, a frame that stands still waits for its detections. It is then shown without them until they come. */
const PATIENCE_MS = 150;
const USUAL_FPS = 25;

/**
 * @typedef {object} Shown
 * @property {number} index
 * @property {ImageBitmap} image
 * @property {Api.FrameDetection[] | null} detections Null without a model, and until they have come.
 */

export class Player {
  #index = signal(0);
  #playing = signal(/** @type {object | null} */ (null));
  #shown = signal(/** @type {Shown | null} */ (null));
  #error = signal(/** @type {Error | null} */ (null));
  /** @type {{ index: number, image: Promise<ImageBitmap>, detections: Promise<Api.FrameDetection[] | null> } | null} */
  #ahead = null;
  #closed = false;
  /** Is called when a frame is shown and nothing plays. @type {((index: number) => void) | undefined} */
  onRest;

  /** @param {Api.SourceRow} source @param {string | undefined} model @param {number} start */
  constructor(source, model, start) {
    this.source = source;
    this.model = model;
    this.#index.value = this.#within(start);
  }

  /** The frame that was last asked for. */
  get index() {
    return this.#index.value;
  }

  get playing() {
    return this.#playing.value !== null;
  }

  /** The frame on the screen, with its own detections. */
  get shown() {
    return this.#shown.value;
  }

  get error() {
    return this.#error.value;
  }

  /** It is infinite if the video does not say. */
  get last() {
    return this.source.kind === "image" ? 0 : (this.source.frame_count || Infinity) - 1;
  }

  /** @param {number} index */
  go(index) {
    this.#playing.value = null;
    return this.#seek(index);
  }

  /** Frames are skipped to keep the pace, but none is shown without its detections. */
  async toggle() {
    if (this.playing) return this.go(this.shown?.index ?? this.index);
    const turn = {};
    const first = this.index < this.last ? this.index + 1 : 0;
    const began = performance.now();
    const frameMs = 1000 / (this.source.fps || USUAL_FPS);
    this.#playing.value = turn;
    while (this.#playing.peek() === turn) {
      const due = first + Math.floor((performance.now() - began) / frameMs);
      if (due >= this.last) return this.go(this.last);
      await Promise.all([this.#seek(due), pause(frameMs)]);
    }
  }

  close() {
    this.#closed = true;
    this.#playing.value = null;
  }

  /** @param {number} index */
  #within(index) {
    return Math.max(0, Math.min(Math.round(index) || 0, this.last));
  }

  /** @param {number} index */
  #seek(index) {
    this.#index.value = this.#within(index);
    return this.#show(this.#index.peek());
  }

  /** @param {number} index */
  #ask(index) {
    const place = { source_id: this.source.id, index };
    const image = picture(link("api/sources/{source_id}/frames/{index}", place));
    const detections = this.model
      ? get("api/sources/{source_id}/frames/{index}/detections", { ...place, model: this.model })
      : Promise.resolve(null);
    Promise.allSettled([image, detections]); // a failure matters only if the frame is shown
    return { index, image, detections };
  }

  #show = newestOnly(async (/** @type {number} */ index) => {
    const asked = this.#ahead?.index === index ? this.#ahead : this.#ask(index);
    const next = this.#within(index < (this.shown?.index ?? 0) ? index - 1 : index + 1);
    this.#ahead = null;
    /** @type {Shown | null} */
    let shown = null;
    try {
      shown = { index, image: await asked.image, detections: null };
      const late =
        !this.playing &&
        (await Promise.race([asked.detections.then(() => false), pause(PATIENCE_MS).then(() => true)]));
      if (late) this.#shown.value = shown;
      shown = { ...shown, detections: await asked.detections };
      this.#error.value = null;
    } catch (error) {
      this.#error.value = /** @type {Error} */ (error);
      this.#playing.value = null;
    }
    this.#shown.value = shown;
    if (this.#closed || this.playing || index !== this.index) return;
    if (shown && next !== index) this.#ahead = this.#ask(next);
    this.onRest?.(index);
  });
}

/**
 * A player for as long as the video's pixels and the model stay the same. The next one of a video goes on at its frame.
 * @param {Api.SourceRow} source
 * @param {{ model?: string, start?: number, onRest?: (index: number) => void }} [options]
 */
export function usePlayer(source, { model, start = 0, onRest } = {}) {
  const { id, path, missing, v_flip, h_flip, levels, frame_count } = source;
  const record = currentProject().models.find((one) => one.id === model);
  const key = JSON.stringify([
    id,
    path,
    missing,
    v_flip,
    h_flip,
    levels,
    frame_count,
    model,
    record?.sha256,
    record?.options,
    record?.missing,
  ]);
  const previous = useMemo(() => ({ player: /** @type {Player | null} */ (null) }), [id]);
  const player = useMemo(() => new Player(source, model, previous.player?.index ?? start), [key]);
  previous.player = player;
  player.onRest = onRest;
  useLayoutEffect(() => {
    player.go(player.index).then(async () => {
      if (player.shown && player.last > 0) await post("api/sources/{source_id}/index", { source_id: id });
    });
    return () => player.close();
  }, [player]);
  return player;
}
