// The lists beside the canvas.

import {
  Badge,
  Button,
  classColour,
  count,
  h,
  ModelSelect,
  Name,
  Notice,
  Select,
  useLayoutEffect,
  useMemo,
  useRef,
} from "../lib/index.js";
import { editClasses } from "./classes.js";

/** @typedef {import("./editor.js").Editor} Editor */

/** @param {number} id */
const swatch = (id) => h("span.swatch", { style: { "--colour": classColour(id) } });
/** @param {string} title @param {Children} [action] */
const heading = (title, action) => h(".row.heading", h("h3.grow", title), action);

/** @param {{ images: Api.FolderImage[], shown: string, open(image: string): unknown, children?: Children }} props */
export function ImageList({ images, shown, open, children }) {
  const list = useRef(/** @type {HTMLElement | null} */ (null));
  useLayoutEffect(
    () => list.current?.querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest" }),
    [shown],
  );
  /** @param {Api.FolderImage} listed */
  function row({ image, boxes, problem }) {
    const state = problem
      ? h(Badge, { kind: "bad" }, "error")
      : boxes !== null && h(Badge, { kind: "good" }, boxes || "none");
    const props = { key: image, type: "button", "aria-current": image === shown, onClick: () => open(image) };
    return h("button.item", props, h(".grow", h(Name, { text: image })), state);
  }
  const rows = useMemo(() => images.map(row), [images, shown]);
  const labelled = images.filter(({ boxes }) => boxes !== null).length;
  return h(
    "aside.side.images",
    h(
      ".stack.tight",
      heading("Images", h("span.muted.number.tally", `${labelled} of ${images.length} labelled`)),
      h("progress", { "aria-label": "Labelled", value: labelled / images.length }),
    ),
    h(".rows", { ref: list, role: "group", "aria-label": "Images" }, rows),
    children,
  );
}

/** @param {{ editor: Editor }} props */
export function ClassPanel({ editor }) {
  const { classes } = editor;
  const edit = () => void editClasses(editor.sheet.place.folder, classes);
  if (!classes.length)
    return h("section", heading("Classes"), h(Button, { kind: "primary", onClick: edit }, "Name the classes…"));
  const rows = classes.map((name, id) =>
    h(
      "button.item",
      {
        key: id,
        type: "button",
        "aria-current": id === editor.tools.value.classId,
        onClick: () => editor.setNextClass(id),
      },
      swatch(id),
      h("span.grow.clip", name),
      id < 10 && h("kbd", (id + 1) % 10),
    ),
  );
  return h(
    "section.classes",
    heading("Class of the next box", h(Button, { kind: "quiet small", onClick: edit }, "Edit")),
    h(".rows", rows),
  );
}

/** @param {{ editor: Editor }} props */
export function BoxPanel({ editor }) {
  const { sheet, classes } = editor;
  /** @param {Api.Label} label @param {number} place */
  function row(label, place) {
    const ids = [...new Set([...classes.keys(), label.class_id])];
    return h(
      ".row.box",
      { "aria-current": label === editor.chosen },
      h(
        Button,
        { kind: "quiet small", label: `Choose box ${place + 1}`, onClick: () => editor.choose(label) },
        place + 1,
        swatch(label.class_id),
      ),
      h(Select, {
        label: `Class of box ${place + 1}`,
        value: String(label.class_id),
        options: ids.map((id) => [String(id), editor.className(id)]),
        onChange: (id) => editor.change(label, { class_id: Number(id) }),
      }),
      label.model && h(Badge, { title: `Suggested by ${label.model}` }, "model"),
      sheet.contested.value.includes(label.line ?? "") &&
        h(Badge, { kind: "warn", title: "Somebody else has changed this box too" }, "yours"),
      h(Button, { kind: "quiet small", label: `Delete box ${place + 1}`, onClick: () => sheet.remove(label) }, "×"),
    );
  }
  if (sheet.labels.length) return h("section.boxes", heading("Boxes"), h(".rows", sheet.labels.map(row)));
  const mark = h(
    Button,
    { kind: "small", onClick: () => editor.toggleEmpty() },
    sheet.labelled ? "Unmark" : "No animal here",
  );
  return h(
    "section.boxes",
    heading("Boxes", mark),
    h("p.muted", sheet.labelled ? "Marked as showing no animal." : "Not labelled yet."),
  );
}

/** @param {{ editor: Editor | null, model: string, choose(id: string): unknown, suggest(): unknown }} props */
export function SuggestionPanel({ editor, model, choose, suggest }) {
  const offered = editor?.suggestions.value.length ?? 0;
  const bias =
    "Click a box to accept it alone. Accepted boxes raise this model's AP, and are recorded as model-labelled.";
  return h(
    "section.suggesting",
    h(
      ".row",
      h(ModelSelect, { value: model, onChange: choose }),
      h(Button, { kind: "small", disabled: !editor, onClick: suggest }, "Suggest"),
    ),
    offered > 0 && [
      h(Notice, { kind: "warn" }, bias),
      h(
        ".row",
        h(
          Button,
          { kind: "small primary", onClick: () => editor?.accept() },
          `Accept ${count(offered, "box", "boxes")}`,
        ),
        h(Button, { kind: "small", onClick: () => editor?.dismiss() }, "Dismiss"),
      ),
    ],
  );
}
