import { fill, h } from "../lib/dom.js";

export async function show(root, { project }) {
  fill(root, h(".page", h("h1", project.name)));
}
