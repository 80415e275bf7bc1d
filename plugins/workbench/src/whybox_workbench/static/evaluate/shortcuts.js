// The keys of the Label step: one table gives both what they do and the list that is shown.

import { h, useKeys } from "../lib/index.js";

/**
 * Keys that edit do nothing without an `editor`.
 * @param {{ editor: import("./editor.js").Editor | null, step(by: number): unknown, nextUnlabelled(): unknown,
 *   suggest(): unknown }} props
 */
export function Shortcuts({ editor, step, nextUnlabelled, suggest }) {
  const digits = Object.fromEntries([..."1234567890"].map((digit, id) => [digit, () => editor?.setNextClass(id)]));
  const back = () => step(-1);
  const forward = () => step(1);
  const redo = () => editor?.sheet.redo();
  const remove = () => editor?.removeChosen();
  /** @param {number} dx @param {number} dy */
  const nudge = (dx, dy) => () => editor?.nudge(dx, dy);
  /** @param {number} degrees */
  const turn = (degrees) => () => editor?.turn(degrees);

  /** The keys as they are shown, what they do, and their actions. @type {[string[], string, Parameters<typeof useKeys>[0]][]} */
  const rows = [
    [["Drag", "Click"], "Draw, box the animal", {}],
    [["Shift"], "…inside another box", {}],
    [["1", "…", "0"], "Class of the next box", digits],
    [["C"], "Change the box's class", { c: () => editor?.cycleClass() }],
    [["←", "→"], "Previous, next image", { ArrowLeft: back, a: back, ArrowRight: forward, d: forward }],
    [["N"], "Next unlabelled", { n: nextUnlabelled }],
    [["E"], "No animal here", { e: (event) => event.repeat || editor?.toggleEmpty() }],
    [["B", "Esc"], "Next box, none", { b: () => editor?.chooseNext(), Escape: () => editor?.dismiss() }],
    [
      ["Shift", "Arrows"],
      "Move the box",
      {
        "Shift+ArrowLeft": nudge(-1, 0),
        "Shift+ArrowRight": nudge(1, 0),
        "Shift+ArrowUp": nudge(0, -1),
        "Shift+ArrowDown": nudge(0, 1),
      },
    ],
    [["Z", "X"], "Turn the box", { z: turn(-2), x: turn(2), "Shift+z": turn(-15), "Shift+x": turn(15) }],
    [["Del"], "Delete the box", { Delete: remove, Backspace: remove }],
    [["Ctrl", "Z", "Y"], "Undo, redo", { "Ctrl+z": () => editor?.sheet.undo(), "Ctrl+y": redo, "Ctrl+Shift+z": redo }],
    [["S", "Enter"], "Suggest, accept", { s: suggest, Enter: () => editor?.accept() }],
  ];
  useKeys(Object.assign({}, ...rows.map(([, , actions]) => actions)));

  const lines = rows.map(([keys, text]) => [
    h(
      "dt",
      keys.map((key) => (key === "…" ? key : h("kbd", key))),
    ),
    h("dd", text),
  ]);
  return h("section.help", h("h3", "Shortcuts"), h("dl.shortcuts", lines));
}
