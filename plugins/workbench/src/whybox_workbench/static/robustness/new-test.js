// Choosing the frames and the changes of a test, and starting it.

import { openFolder } from "../evaluate/folders.js";
import {
  Button,
  bind,
  Card,
  Checkbox,
  count,
  currentProject,
  Field,
  Form,
  h,
  Jobs,
  loaded,
  Name,
  Notice,
  NumberInput,
  pickPath,
  post,
  Select,
  sentence,
  setParams,
  useGet,
  useKept,
} from "../lib/index.js";

const VIDEOS = "(videos)";
/** As many as the library takes where there are no labels. */
const UNLABELLED_FRAMES = 200;

/** @param {{ model: Api.ModelRow, changes: Api.ChangeRow[] }} props */
export function NewTest({ model, changes }) {
  const { models, sources } = currentProject();
  const folders = useGet("api/evaluate/folders");
  const wanted = useKept("robustness.folder", "");
  const skipped = useKept("robustness.skipped", /** @type {string[]} */ ([]));
  const most = useKept("robustness.frames", /** @type {number | null} */ (null));
  const newSetUp = useKept("robustness.new", /** @type {string | null} */ (null));
  const forAll = useKept("robustness.all-models", false);

  const labelled = (folders.data ?? []).filter((folder) => folder.labelled > 0 && !folder.is_for_training);
  const options = [
    ...labelled.map(({ key, name, labelled }) => [key, `${name}: ${count(labelled, "labelled frame")}`]),
    ...(sources.length ? [[VIDEOS, "The project's videos and images, without labels"]] : []),
  ];
  const key = options.find(([one]) => one === wanted.value)?.[0] ?? options[0]?.[0];
  const folder = labelled.find((one) => one.key === key);
  const inVideos = sources.reduce((sum, { frame_count }) => sum + (frame_count || 1), 0);
  const frames = Math.min(most.value ?? (folder ? Infinity : UNLABELLED_FRAMES), folder?.labelled ?? inVideos);
  const made = changes.filter(({ name }) => !skipped.value.includes(name));
  const strengths = made.reduce((sum, change) => sum + change.strengths.length, 0);
  const tested = forAll.value ? models : [model];

  async function start() {
    const settings = {
      changes: made.map(({ name }) => name),
      folder: folder?.key,
      frames: most.value,
      new: newSetUp.value,
    };
    for (const { id } of tested) await post("api/robustness/tests", { ...settings, model: id });
    setParams({ view: "results", id: null });
  }
  async function addFolder() {
    wanted.value = (await openFolder()) ?? wanted.value;
  }
  async function chooseSetUp() {
    const hint = "A video of the other set-up, or a folder of them. They need no labels.";
    newSetUp.value = (await pickPath({ title: "Place a new set-up", kinds: ["video"], hint })) ?? newSetUp.value;
  }
  /** @param {string[]} names */
  function skip(names) {
    skipped.value = names;
  }
  /** @param {Api.ChangeRow} change */
  const choice = (change) =>
    h(Checkbox, {
      key: change.name,
      label: sentence(change.title),
      hint: change.form.replace("{}", change.strengths.join(", ")),
      value: made.includes(change),
      onChange: (on) =>
        skip(on ? skipped.value.filter((name) => name !== change.name) : [...skipped.value, change.name]),
    });

  const work = `${count(frames, "frame")} at ${count(strengths, "strength")}${tested.length > 1 ? ", for each model" : ""}.`;
  const form = () =>
    h(
      Form,
      {
        onSubmit: start,
        submit: "Start the test",
        disabled: !key || !made.length,
        actions: key && h("span.muted.grow", `${work} A test that is stopped goes on when you start it again.`),
      },
      h(
        ".row.wrap.frame-choice",
        key && h(Field, { label: "Frames" }, h(Select, { ...bind(wanted), value: key, options })),
        h(Button, { onClick: addFolder }, "Add a folder of labels…"),
        h(
          ".frame-count",
          h(
            Field,
            { label: "At most" },
            h(NumberInput, { ...bind(most), min: 1, step: 1, placeholder: folder ? "all" : String(UNLABELLED_FRAMES) }),
          ),
        ),
      ),
      !folder &&
        h(
          Notice,
          { kind: "warn" },
          key
            ? "Without labels, the test shows where the detections change, but not whether they were right at first."
            : "Add a folder of labelled frames here, or videos in Project.",
        ),
      h(
        ".row",
        h("h3", "Changes, one at a time"),
        h(Button, { kind: "small", onClick: () => skip([]) }, "All"),
        h(Button, { kind: "small", onClick: () => skip(changes.map(({ name }) => name)) }, "None"),
      ),
      h(".choices", changes.map(choice)),
      h(
        ".row",
        h(Button, { onClick: chooseSetUp }, "Place a new set-up…"),
        newSetUp.value
          ? [
              h(Name, { text: newSetUp.value }),
              h(Button, { kind: "small", onClick: () => bind(newSetUp).onChange(null) }, "Do not use"),
            ]
          : h("span.muted", "Optional: whybox says how bright, how sharp and how large the animals are in its videos."),
      ),
      models.length > 1 && h(Checkbox, { ...bind(forAll), label: "Test every model" }),
    );
  return h(
    ".page",
    h(Jobs, { kind: "robustness" }),
    h(Card, { title: "Would it work in another lab?" }, loaded(folders, form)),
  );
}
