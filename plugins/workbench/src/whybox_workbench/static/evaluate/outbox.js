// Changes to labels on their way to the disk. Each is in the browser's storage from before it is sent until the
// server has written it, so it outlives this tab and the server. The server applies a change once, however often it comes.

import { count, post, signal, toast } from "../lib/index.js";

const PREFIX = "whybox.unsaved.";
const RETRY_MS = 1500;
/** A browser lets 64 kB outlive a tab. */
const KEEPALIVE_CHARS = 30000;

/** @typedef {Pick<Api.Change, "old" | "new">} Edit */
/** @typedef {{ folder: string, image: string }} Place */
/** @typedef {Place & { id: string, root: string, changes: Api.Change[], error?: import("../lib/api.js").Refusal }} Entry */

class Outbox {
  #entries = signal(/** @type {Entry[]} */ ([]));
  #root = "";
  /** How many of the entries are of an earlier visit. */
  #recovered = 0;
  /** @type {Promise<void> | null} */
  #sending = null;
  #timer = 0;
  /** Is told what is on the disk after a save. @type {(place: Place, saved: Api.ImageLabels) => void} */
  onSaved = () => {};

  constructor() {
    addEventListener("pagehide", () => {
      for (const batch of this.#batches()) this.#post(batch).catch(() => {});
    });
    addEventListener("beforeunload", (event) => this.failure && event.preventDefault());
    // Another tab has saved, or discarded, what has failed here.
    addEventListener("storage", ({ key, newValue }) => {
      if (!newValue) this.#forget(this.entries.filter(({ id, error }) => error && PREFIX + id === key));
    });
  }

  get entries() {
    return this.#entries.value;
  }

  get failure() {
    return this.entries.find(({ error }) => error)?.error;
  }

  /** @param {Place} place */
  holds({ folder, image }) {
    return this.entries.some((entry) => entry.folder === folder && entry.image === image);
  }

  /** Send what closed tabs have left of this project. @param {string} root */
  resume(root) {
    this.#root = root;
    const keys = inStorage(() => Object.keys(localStorage).filter((key) => key.startsWith(PREFIX))) ?? [];
    const left = keys.sort().map((key) => inStorage(() => JSON.parse(localStorage[key])));
    return this.restore(left.filter((entry) => entry?.root === root));
  }

  /** @param {Entry[]} entries */
  restore(entries) {
    const fresh = entries.filter(({ id }) => !this.entries.some((entry) => entry.id === id));
    this.#recovered += fresh.length;
    for (const entry of fresh) this.#keep({ ...entry, root: this.#root, error: undefined });
    return this.flush();
  }

  /** @param {Place} place @param {Edit[]} edits */
  add({ folder, image }, edits) {
    const id = `${(performance.timeOrigin + performance.now()).toFixed(3)}.${crypto.randomUUID()}`;
    const changes = edits.map((edit, place) => ({ ...edit, id: `${id}.${place}` }));
    this.#keep({ id, root: this.#root, folder, image, changes });
    this.flush();
  }

  discard() {
    this.#recovered = 0;
    this.#forget(this.entries.filter(({ error }) => error));
  }

  /** Settles when each change has been saved or has failed. Those that failed are tried again by themselves. */
  flush() {
    this.#sending ??= this.#send().finally(() => {
      this.#sending = null;
    });
    return this.#sending;
  }

  async #send() {
    clearTimeout(this.#timer);
    const tried = new Set();
    const next = () => this.#batches().find((entries) => !tried.has(entries.at(-1)));
    for (let batch = next(); batch; batch = next()) {
      tried.add(batch.at(-1));
      await this.#save(batch);
    }
    if (this.entries.length) this.#timer = setTimeout(() => this.flush(), RETRY_MS);
    else if (this.#recovered) {
      toast(`Saved ${count(this.#recovered, "change")} that had been waiting.`, { kind: "good" });
      this.#recovered = 0;
    }
  }

  /** @param {Entry[]} batch */
  async #save(batch) {
    try {
      const saved = await this.#post(batch);
      // A later change names its old label by that line.
      for (const [place, change] of batch.flatMap(({ changes }) => changes).entries()) {
        if (change.new && change.new !== "empty") change.new.line = saved.written[place];
      }
      this.#forget(batch);
      this.onSaved(batch[0], saved);
    } catch (error) {
      for (const entry of batch) entry.error = /** @type {Entry["error"]} */ (error);
      this.#entries.value = [...this.entries];
    }
  }

  /** The entries of each image, in their order. */
  #batches() {
    /** @type {Map<string, Entry[]>} */
    const batches = new Map();
    for (const entry of this.entries) {
      const key = `${entry.folder}\n${entry.image}`;
      batches.set(key, [...(batches.get(key) ?? []), entry]);
    }
    return [...batches.values()];
  }

  /** @param {Entry[]} batch */
  #post(batch) {
    const { folder, image } = batch[0];
    const changes = batch.flatMap((entry) => entry.changes);
    const keepalive = JSON.stringify(changes).length < KEEPALIVE_CHARS;
    return post("api/evaluate/labels", { changes }, { query: { folder, image }, keepalive });
  }

  /** @param {Entry} entry */
  #keep(entry) {
    inStorage(() => localStorage.setItem(PREFIX + entry.id, JSON.stringify(entry)));
    this.#entries.value = [...this.entries, entry];
  }

  /** @param {Entry[]} entries */
  #forget(entries) {
    if (!entries.length) return;
    for (const { id } of entries) inStorage(() => localStorage.removeItem(PREFIX + id));
    this.#entries.value = this.entries.filter((entry) => !entries.includes(entry));
  }
}

/** Storage that is full or switched off must not keep a change from being sent. @template T @param {() => T} use */
function inStorage(use) {
  try {
    return use();
  } catch {
    return null;
  }
}

export const outbox = new Outbox();
