// A folder of images: what it holds, and the addresses that are about it.

import { get } from "../legacy/api.js";
import { go, remember } from "../legacy/router.js";

export function addressOf(what, query) {
  return `api/evaluate/${what}?${new URLSearchParams(Object.entries(query).filter(([, value]) => value != null))}`;
}

export class Folder {
  /** Each has `image`, `boxes` (null without a label file), `rotated` and `problem`. */
  images = [];
  classes = [];

  constructor(name) {
    this.name = name;
  }

  async load() {
    Object.assign(this, await get(this.address("folder")));
  }

  get labelled() {
    return this.images.filter(({ boxes }) => boxes != null).length;
  }

  className(id) {
    return this.classes[id] ?? `class ${id}`;
  }

  address(what, query) {
    return addressOf(what, { folder: this.name, ...query });
  }

  go(step, params) {
    go("evaluate", { step, folder: this.name, ...params });
  }

  remember(step, params) {
    remember("evaluate", { step, folder: this.name, ...params });
  }
}
