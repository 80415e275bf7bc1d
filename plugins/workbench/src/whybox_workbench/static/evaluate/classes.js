// Naming the classes.

import { post } from "../legacy/api.js";
import { button, dialog, field } from "../legacy/controls.js";
import { fill, h } from "../legacy/dom.js";
import { nameOf } from "../legacy/names.js";
import { notice } from "../legacy/notices.js";

export async function editClasses(editor, models) {
  const { folder } = editor;
  await folder.load();
  const [names, problem] = [h("textarea", { rows: 8, autofocus: true, value: folder.classes.join("\n") }), h("div")];

  async function save() {
    try {
      const given = names.value.split("\n").filter((name) => name.trim());
      folder.classes = await post(folder.address("classes"), { names: given, before: folder.classes });
      editing.close();
      editor.changed();
    } catch (error) {
      fill(problem, notice("bad", error.message));
    }
  }

  const offers = models.filter(({ classes }) => classes.length).map(({ id, classes }) => button(`Take those of ${nameOf(models, id)}`, () => (names.value = classes.join("\n")), "small"));
  const hint = "They are saved as classes.txt. Keep the order that the model has.";
  const actions = h("footer", button("Cancel", () => editing.close()), button("Save", save, "primary"));
  const editing = dialog("Classes", h(".stack", field("One name on each line", names, hint), h(".row.wrap", offers), problem, actions));
}
