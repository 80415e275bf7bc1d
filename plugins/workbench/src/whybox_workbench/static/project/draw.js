// The form that picks events with a model, or imports them from tables.

import {
  bind,
  Checkbox,
  currentProject,
  Field,
  Form,
  follow,
  get,
  h,
  ModelSelect,
  NumberInput,
  openDialog,
  post,
  SettingsFields,
  useKept,
  useModelChoice,
  VideoSelect,
} from "../lib/index.js";
import { tellOf } from "./news.js";

/** @typedef {"pick" | "import"} How */

const GROUPINGS = [
  ["video", "video"],
  ["unit", "animal"],
  ["class", "class"],
  ["track", "track"],
];

/** @param {How} how */
export async function drawEvents(how) {
  const fields = await get("api/events/settings");
  const title = how === "pick" ? "Pick events with a model" : "Import events from the tables";
  await openDialog(title, (close) => h(DrawForm, { how, fields, close }));
}

/**
 * A box for each of the `options`. `value` has the keys of those that are ticked.
 * @param {{ title: string, options: string[][], value: string[], onChange(value: string[]): void }} props
 */
function Boxes({ title, options, value, onChange }) {
  const boxes = options.map(([key, label]) =>
    h(Checkbox, {
      key,
      label,
      value: value.includes(key),
      onChange: (on) => onChange(on ? [...value, key] : value.filter((other) => other !== key)),
    }),
  );
  return h("fieldset.boxes", h("legend", title), h(".row.wrap", boxes));
}

/** What is typed is kept, so that a draw which fails can be corrected. @param {{ how: How, fields: Api.FormField[], close: () => void }} props */
function DrawForm({ how, fields, close }) {
  const { model, choose } = useModelChoice();
  const video = useKept("draw.video", "");
  const count = useKept("draw.count", /** @type {number | null} */ (10));
  const scan = useKept("draw.scan", /** @type {number | null} */ (100));
  const per = useKept(`draw.${how}.per`, ["video", "class"]);
  const more = useKept(`draw.${how}.more`, /** @type {Settings} */ ({}));
  const skipped = useKept("draw.skipped", /** @type {string[]} */ ([]));

  const source = currentProject().sources.find(({ id }) => id === video.value);
  const classes = model?.classes ?? [];
  const wanted = classes.filter((name) => !skipped.value.includes(name));
  const hidden = ["count", "per", classes.length > 0 && "class_", how === "pick" && "track"];
  const further = fields.filter(({ name }) => !hidden.includes(name));

  async function onSubmit() {
    const settings = {
      ...Object.fromEntries(Object.entries(more.value).filter(([name]) => !hidden.includes(name))),
      ...(count.value !== null && { count: count.value, per: per.value }),
      ...(wanted.length < classes.length && { class_: wanted }),
      ...(how === "pick" && { scan: scan.value }),
    };
    const job = await post("api/events/{how}", { how, model: model?.id, video: source?.id, settings });
    close();
    tellOf(follow(job));
  }

  /** @param {string[]} ticked */
  function chooseClasses(ticked) {
    skipped.value = classes.filter((name) => !ticked.includes(name));
  }

  const disabled = classes.length > 0 && !wanted.length;
  return h(
    Form,
    { onSubmit, submit: how === "pick" ? "Pick" : "Import", onCancel: close, disabled },
    h(
      ".fields.two",
      model && h(ModelSelect, { value: model.id, onChange: choose }),
      h(VideoSelect, { ...bind(video), value: source?.id, label: "Videos", all: "All videos" }),
      h(
        Field,
        { label: "Count", hint: "They are drawn at random. Leave it empty to take every detection." },
        h(NumberInput, { ...bind(count), min: 1 }),
      ),
      how === "pick" &&
        h(
          Field,
          { label: "Frames to scan", hint: "The model looks at this many evenly spaced frames of each video." },
          h(NumberInput, { ...bind(scan), min: 1, required: true }),
        ),
    ),
    count.value !== null &&
      h(Boxes, {
        ...bind(per),
        title: "Draw that many for each",
        options: GROUPINGS.filter(([key]) => how === "import" || key !== "track"),
      }),
    classes.length > 0 &&
      h(Boxes, {
        title: "Classes",
        options: classes.map((name) => [name, name]),
        value: wanted,
        onChange: chooseClasses,
      }),
    h(SettingsFields, { ...bind(more), fields: further, isMore: () => true }),
  );
}
