// The project's videos and models, by the names that people know them by.

import { Field, Select } from "./controls.js";
import { chosen } from "./format.js";
import { useKept } from "./memory.js";
import { route, setParams } from "./router.js";
import { currentProject } from "./store.js";
import { h, useLayoutEffect } from "./view.js";

const LONG = 14;
const TAIL = 10;

/** One line. If it is too long, its middle is cut, as the end often tells recordings apart. @param {{ text: string }} props */
export function Name({ text }) {
  const letters = [...text];
  const cut = letters.length > LONG ? letters.length - TAIL : letters.length;
  return h("span.name", { title: text }, h("span", letters.slice(0, cut).join("")), letters.slice(cut).join(""));
}

/** `name` is for a model that the project does not list. @param {{ id?: string | null, name?: string | null }} props */
export function ModelName({ id, name }) {
  const listed = currentProject().models.find((model) => model.id === id);
  const text = listed?.name ?? name ?? (id ? `${id} (removed)` : "no model");
  return h("span.model-name.clip", { title: listed?.path ?? text }, text);
}

/**
 * The one choice of a model, which all screens share. An address may name another, which then becomes the choice.
 * @param {string} [asked]
 */
export function useModelChoice(asked) {
  const choice = useKept("model", "");
  const { models } = currentProject();
  const named = models.find((model) => model.id === asked);
  useLayoutEffect(() => {
    if (!named) return;
    choice.value = named.id;
    if (route.peek().params.model === named.id) setParams({ model: null }); // or the tab would return to it
  }, [named?.id]);
  return {
    model: named ?? chosen(models, choice.value),
    choose(/** @type {string} */ id) {
      choice.value = id;
    },
  };
}

/**
 * A closed menu shows only a name's start, so a long start that all names share is cut short.
 * @param {readonly { id: string, name: string, missing: boolean }[]} records
 */
function options(records) {
  const names = records.map(({ name }) => [...name]);
  const shared = names[0]?.findIndex((letter, place) => names.some((other) => other[place] !== letter)) ?? 0;
  return records.map(({ id, name, missing }, place) => {
    const label = shared > 2 * TAIL ? `…${names[place].slice(shared - TAIL / 2).join("")}` : name;
    return [id, missing ? `${label} (missing)` : label, name];
  });
}

/** @typedef {{ value?: string, onChange(id: string): unknown, label?: string, disabled?: boolean }} Choice */

/** @param {Choice} props */
export const ModelSelect = ({ label = "Model", value = "", ...rest }) =>
  h(Field, { label }, h(Select, { ...rest, value, options: options(currentProject().models) }));

/** `all` is the label of the empty value. @param {Choice & { all?: string }} props */
export const VideoSelect = ({ label = "Video", value = "", all, ...rest }) =>
  h(
    Field,
    { label },
    h(Select, { ...rest, value, options: [...(all ? [["", all]] : []), ...options(currentProject().sources)] }),
  );
