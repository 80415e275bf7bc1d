// The parts of a report, from the server's `page_parts`.

import { Notice } from "./notices.js";
import { h } from "./view.js";

/** @typedef {Api.TextPart | Api.AnswerPart | Api.TablePart | Api.PicturesPart} Part */

/** @param {{ parts: readonly Part[] }} props */
export const Parts = ({ parts }) => h(".parts.stack", parts.map(partView));

/** @param {Part} part */
function partView(part) {
  switch (part.type) {
    case "paragraph":
      return h("p", part.text);
    case "heading":
      return h("h2", part.text);
    case "advice":
      return h(Notice, { kind: "warn" }, part.text);
    case "answer":
      return h(
        ".answer.stack.tight",
        part.sentences.map((text) => h("p", text)),
      );
    case "table":
      return tableView(part);
    default:
      return h(`.part-${part.type}`, part.pictures.map(pictureView));
  }
}

/** @param {Api.TablePart} table */
function tableView({ rows: [header, ...rows], text_columns }) {
  /** @param {string[]} cells @param {string} tag */
  const row = (cells, tag) =>
    h(
      "tr",
      cells.map((cell, place) => h(tag, { class: place >= text_columns && "number-column" }, cell)),
    );
  return h(
    ".part-table",
    h(
      "table",
      h("thead", row(header, "th")),
      h(
        "tbody",
        rows.map((cells) => row(cells, "td")),
      ),
    ),
  );
}

/** @param {Api.PartPicture} picture */
const pictureView = ({ address, title, lines }) =>
  h(
    "figure",
    address && h("img", { src: address, alt: title }),
    h(
      "figcaption",
      h("strong", title),
      lines.map((line) => h("p", line)),
    ),
  );
