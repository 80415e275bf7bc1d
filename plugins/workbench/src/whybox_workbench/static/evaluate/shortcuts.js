// The keys of the Label step: one table gives both what they do and the list that is shown.

import { h } from "../legacy/dom.js";

const ARROWS = { arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, -1], arrowdown: [0, 1] };

/** Rows of the keys as shown, what they do, and their actions by key. */
export function shortcuts(editor, { step, nextUnlabelled, suggest }) {
  const digits = Object.fromEntries([..."1234567890"].map((digit, id) => [digit, () => editor.setClass(id)]));
  const nudges = Object.fromEntries(Object.entries(ARROWS).map(([key, by]) => [`shift+${key}`, () => editor.nudge(...by)]));
  const [undo, redo, remove] = [() => editor.sheet?.undo(), () => editor.sheet?.redo(), () => editor.remove()];
  const turns = { z: -2, x: 2, "shift+z": -15, "shift+x": 15 };
  const rows = [
    [["Drag"], "Draw a box"],
    [["Click"], "Box the animal"],
    [["Shift"], "…inside another box"],
    [["1", "…", "0"], "Class", digits],
    [["←", "→"], "Previous, next image", { arrowleft: () => step(-1), a: () => step(-1), arrowright: () => step(1), d: () => step(1) }],
    [["N"], "Next unlabelled", { n: nextUnlabelled }],
    [["E"], "No animal here", { e: () => editor.toggleEmpty() }],
    [["B", "Esc"], "Next box, none", { b: () => editor.chooseNext(), escape: () => (editor.settle(false), editor.choose(null)) }],
    [["Shift", "Arrows"], "Move the box", nudges],
    [["Z", "X"], "Turn the box", Object.fromEntries(Object.entries(turns).map(([key, degrees]) => [key, () => editor.turn(degrees)]))],
    [["Del"], "Delete the box", { delete: remove, backspace: remove }],
    [["Ctrl", "Z", "Y"], "Undo, redo", { "ctrl+z": undo, "ctrl+y": redo, "ctrl+shift+z": redo }],
    [["S", "Enter"], "Suggest, accept", { s: suggest, enter: () => editor.settle(true) }],
  ];
  const actions = new Map(rows.flatMap(([, , byKey = {}]) => Object.entries(byKey)));

  function handle(event) {
    const digit = event.code.match(/^Digit(\d)$/)?.[1]; // a French keyboard has other characters there
    const name = `${event.ctrlKey || event.metaKey ? "ctrl+" : ""}${event.shiftKey && !digit ? "shift+" : ""}${digit ?? event.key.toLowerCase()}`;
    if (event.altKey || !actions.has(name) || (name === "enter" && !editor.suggestions.length)) return false;
    if (!(event.repeat && name === "e")) actions.get(name)();
    return true;
  }

  const list = h("dl.shortcuts", rows.map(([shown, text]) => [h("dt", shown.map((key) => (key === "…" ? key : h("kbd", key)))), h("dd", text)]));
  return { handle, list };
}
