// Naming the classes.

import { Button, currentProject, Field, Form, h, openDialog, post, refresh, useSignal } from "../lib/index.js";

/** @param {string} folder @param {readonly string[]} classes */
export const editClasses = (folder, classes) =>
  openDialog("Classes", (close) => h(ClassForm, { folder, classes, close }));

/** @param {{ folder: string, classes: readonly string[], close(): void }} props */
function ClassForm({ folder, classes, close }) {
  const text = useSignal(classes.join("\n"));
  const names = text.value
    .split("\n")
    .map((name) => name.trim())
    .filter(Boolean);

  async function onSubmit() {
    await post("api/evaluate/classes", { names, before: [...classes] }, { query: { folder } });
    await refresh();
    close();
  }

  /** A label goes by its class's place in the list, so a model's names are only added at the end. @param {Api.ModelRow} model */
  function offer(model) {
    const further = model.classes.filter((name) => !names.some((own) => own.toLowerCase() === name.toLowerCase()));
    const onClick = () => {
      text.value = [...names, ...further].join("\n");
    };
    return (
      further.length > 0 &&
      h(Button, { key: model.id, kind: "small", onClick }, h("span.clip", `Add those of ${model.name}`))
    );
  }

  const hint =
    "Spell them as the model does. Labels go by their place in this list, which need not be the model's order.";
  const area = h("textarea", {
    ...{ rows: 8, autofocus: true, value: text.value },
    onInput(event) {
      text.value = event.currentTarget.value;
    },
  });
  return h(
    Form,
    { onSubmit, submit: "Save", onCancel: close },
    h(Field, { label: "One name on each line", hint }, area),
    h(".row.wrap.class-offers", currentProject().models.map(offer)),
  );
}
