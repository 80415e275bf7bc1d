// Changes to labels on their way to the disk. Each is in the browser's storage from before it is sent until the
// server has written it, so it outlives this tab and the server. The server applies a change once, however often it comes.

import { post } from "../legacy/api.js";
import { addressOf } from "./folder.js";

const PREFIX = "whybox.unsaved.";
const RETRY_MS = 1500;
const KEEPALIVE_CHARS = 30000; // a browser lets 64 kB outlive a tab

/** Events: "state"; "saved", with { folder, image, sheet }; and "elsewhere", when another tab has saved { folder, image }. */
class Outbox extends EventTarget {
  /** Each has `id`, `root`, `folder`, `image` and `changes`, and `error` once it has failed. */
  entries = [];
  /** What the server said of conflicts, by image, until that image's sheet takes it. */
  conflicts = new Map();
  /** How many changes of an earlier visit were found. */
  recovered = 0;
  #root = null;
  #sending = null;
  #timer = null;

  constructor() {
    super();
    addEventListener("pagehide", () => this.#batches().forEach((batch) => this.#post(batch).catch(() => {})));
    addEventListener("beforeunload", (event) => this.failure && event.preventDefault());
    addEventListener("storage", ({ key, oldValue, newValue }) => {
      if (!key?.startsWith(PREFIX) || newValue) return;
      this.#forget(this.entries.filter(({ id, error }) => error && PREFIX + id === key));
      this.#tell("elsewhere", JSON.parse(oldValue));
    });
  }

  get failure() {
    return this.entries.find(({ error }) => error)?.error;
  }

  holds(folder, image) {
    return this.entries.some((entry) => entry.folder === folder && entry.image === image);
  }

  /** Send what closed tabs have left of this project. */
  resume(root) {
    this.#root = root;
    const keys = inStorage(() => Object.keys(localStorage).filter((key) => key.startsWith(PREFIX))) ?? [];
    const left = keys.sort().map((key) => inStorage(() => JSON.parse(localStorage[key])));
    return this.restore(left.filter((entry) => entry?.root === root));
  }

  restore(entries) {
    const fresh = entries.filter(({ id }) => !this.entries.some((entry) => entry.id === id));
    this.recovered += fresh.length;
    fresh.forEach((entry) => this.#keep({ ...entry, root: this.#root, error: null }));
    return this.flush();
  }

  add(folder, image, changes) {
    const id = `${(performance.timeOrigin + performance.now()).toFixed(3)}.${crypto.randomUUID()}`;
    this.#keep({ id, root: this.#root, folder, image, changes: changes.map((change, place) => ({ ...change, id: `${id}.${place}` })) });
    this.flush();
  }

  discard() {
    const failed = this.entries.filter(({ error }) => error);
    this.#forget(failed);
    failed.forEach((entry) => this.#tell("elsewhere", entry));
  }

  /** Settles when each change has been saved or has failed. Those that failed are tried again by themselves. */
  flush() {
    return (this.#sending ??= this.#send().finally(() => (this.#sending = null)));
  }

  async #send() {
    clearTimeout(this.#timer);
    const tried = new Set();
    for (let batch; (batch = this.#batches().find((entries) => !tried.has(entries.at(-1)))); ) {
      tried.add(batch.at(-1));
      const { folder, image } = batch[0];
      try {
        const sheet = await this.#post(batch);
        batch.flatMap(({ changes }) => changes).forEach((change, place) => sheet.written[place] && (change.new.line = sheet.written[place]));
        if (sheet.conflicts.length) this.conflicts.set(`${folder}\n${image}`, sheet);
        this.#forget(batch);
        this.#tell("saved", { folder, image, sheet });
      } catch (error) {
        batch.forEach((entry) => (entry.error = error));
        this.#tell("state");
      }
    }
    if (this.entries.length) this.#timer = setTimeout(() => this.flush(), RETRY_MS);
  }

  /** The entries of each image, in their order. */
  #batches() {
    return [...Map.groupBy(this.entries, ({ folder, image }) => `${folder}\n${image}`).values()];
  }

  #post(batch) {
    const [{ folder, image }, changes] = [batch[0], batch.flatMap((entry) => entry.changes)];
    return post(addressOf("labels", { folder, image }), changes, { keepalive: JSON.stringify(changes).length < KEEPALIVE_CHARS });
  }

  #keep(entry) {
    inStorage(() => localStorage.setItem(PREFIX + entry.id, JSON.stringify(entry)));
    this.entries.push(entry);
    this.#tell("state");
  }

  #forget(entries) {
    this.entries = this.entries.filter((entry) => !entries.includes(entry));
    entries.forEach(({ id }) => inStorage(() => localStorage.removeItem(PREFIX + id)));
    this.#tell("state");
  }

  #tell(type, detail) {
    this.dispatchEvent(new CustomEvent(type, { detail }));
  }
}

/** Storage that is full or switched off must not keep a change from being sent. */
function inStorage(use) {
  try {
    return use();
  } catch {
    return null;
  }
}

export const outbox = new Outbox();
