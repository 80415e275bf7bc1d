// Choosing a model, and others to hold it against.

import { Checkbox, currentProject, Fragment, h, ModelSelect, useKept, useModelChoice } from "../lib/index.js";

/** The shared choice of a model, and the others. All others take part until the user says otherwise. @param {string} [asked] */
export function useModels(asked) {
  const { model, choose } = useModelChoice(asked);
  const without = useKept("evaluate.without", /** @type {string[]} */ ([]));
  const others = currentProject().models.filter((other) => other.id !== model?.id && !other.missing);
  const ids = model ? [model.id, ...others.map(({ id }) => id).filter((id) => !without.value.includes(id))] : [];
  return { model, choose, others, without, ids };
}

/** `legend` is the heading of the other models. @param {{ choice: ReturnType<typeof useModels>, legend: string }} props */
export function ModelFields({ choice: { model, choose, others, without }, legend }) {
  /** @param {Api.ModelRow} other */
  const box = ({ id, name }) =>
    h(Checkbox, {
      key: id,
      label: name,
      value: !without.value.includes(id),
      onChange(isOn) {
        without.value = isOn ? without.value.filter((one) => one !== id) : [...without.value, id];
      },
    });
  return h(
    Fragment,
    null,
    h(ModelSelect, { value: model?.id, onChange: choose }),
    others.length > 0 && h("fieldset.others", h("legend", legend), others.map(box)),
  );
}
