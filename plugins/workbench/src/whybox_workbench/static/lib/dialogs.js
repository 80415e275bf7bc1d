// Modal dialogs. They belong to the shell, so no redrawing of a screen closes one.

import { Button, Field, TextInput } from "./controls.js";
import { Form } from "./forms.js";
import { bind } from "./memory.js";
import { Toasts } from "./notices.js";
import { Fragment, h, signal, useLayoutEffect, useRef, useSignal } from "./view.js";

/** @typedef {{ id: number, title: string, wide?: boolean, content: () => Children, cancel: () => void }} Opened */
const opened = signal(/** @type {Opened[]} */ ([]));
let lastId = 0;

/**
 * Gives what `close` is called with, or undefined if the user leaves the dialog.
 * @template [T=any]
 * @param {string} title @param {(close: (result?: T) => void) => Children} content @param {{ wide?: boolean }} [options]
 * @returns {Promise<T | undefined>}
 */
export function openDialog(title, content, { wide } = {}) {
  return new Promise((answer) => {
    const id = ++lastId;
    /** @param {T} [result] */
    function close(result) {
      opened.value = opened.peek().filter((other) => other.id !== id);
      answer(result);
    }
    opened.value = [...opened.peek(), { id, title, wide, content: () => content(close), cancel: () => close() }];
  });
}

export function closeDialogs() {
  for (const one of opened.peek()) one.cancel();
}

/** The toasts are in the top dialog, as nothing behind it can be clicked. */
export function Dialogs() {
  const all = opened.value;
  const dialogs = all.map((one) => h(Dialog, { key: one.id, one, isTop: one === all.at(-1) }));
  return h(Fragment, null, dialogs, !all.length && h(Toasts));
}

/** @param {{ one: Opened, isTop: boolean }} props */
function Dialog({ one: { title, wide, content, cancel }, isTop }) {
  const ref = useRef(/** @type {HTMLDialogElement | null} */ (null));
  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog?.showModal();
    return () => dialog?.close(); // which gives the focus back
  }, []);
  return h(
    "dialog",
    { ref, class: wide && "wide", "aria-label": title, onClose: cancel },
    h("h2", title),
    content(),
    h(Button, { kind: "quiet close", label: "Close", onClick: cancel }, "×"),
    isTop && h(Toasts),
  );
}

/** Whether the user agrees. @param {{ title: string, text: Children, verb: string }} question */
export async function confirm({ title, text, verb }) {
  const agreed = await openDialog(title, (close) =>
    h(
      ".stack",
      typeof text === "string" ? h("p", text) : text,
      h(
        "footer",
        h(Button, { onClick: () => close() }, "Cancel"),
        h(Button, { kind: "danger", onClick: () => close(true) }, verb),
      ),
    ),
  );
  return agreed === true;
}

/** @typedef {{ label: string, value?: string, verb?: string, hint?: string, save?: (text: string) => unknown }} Asking */

/**
 * Gives the text, or undefined. If `save` is refused, the dialog stays open and says why.
 * @param {Asking & { title: string }} asking
 * @returns {Promise<string | undefined>}
 */
export const askText = ({ title, ...asking }) => openDialog(title, (close) => h(TextForm, { ...asking, close }));

/** @param {Asking & { close: (text?: string) => void }} props */
function TextForm({ label, value = "", verb = "Save", hint, save, close }) {
  const text = useSignal(value);
  async function onSubmit() {
    const given = text.value.trim();
    await save?.(given);
    close(given);
  }
  const field = h(Field, { label, hint }, h(TextInput, { ...bind(text), autofocus: true }));
  return h(Form, { onSubmit, submit: verb, onCancel: () => close() }, field);
}
