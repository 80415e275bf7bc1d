// The three ways in which a person's work shows the detector's error: marks, labels and a scoring.

import {
  Button,
  bind,
  Card,
  Checkbox,
  count,
  currentProject,
  Empty,
  Field,
  Form,
  follow,
  h,
  Jobs,
  kept,
  link,
  loaded,
  Name,
  NumberInput,
  openDialog,
  pickPath,
  post,
  Refusal,
  setParams,
  signal,
  TextInput,
  useGet,
  useKept,
} from "../lib/index.js";
import { showKept } from "../lib/kept.js";
import { Marking } from "../lib/marking.js";
import { removeItems } from "../project/items.js";
import { evidence, MEASURING, MeasureButton, measure } from "./measuring.js";

const FIRST_DRAW = 48;
const FURTHER_DRAW = 24;

/** @param {import("./measuring.js").ViewProps} props */
export function Checking({ source, held, className, params }) {
  const marks = useGet("api/behaviour/marks", { class_name: className });
  if (params.step === "mark" && marks.data)
    return h(MarkFrames, { key: marks.data.draw, source, className, marks: marks.data });
  const scoring = h(Scoring, { source, classes: held.classes });
  const isScoringNext = params.step === "scoring";
  return h(
    ".page",
    h(
      "p",
      "The detector's share of time includes its errors. To see how large they are, choose one of the three ways below. " +
        "Marks and labels also correct the share. The same marks and labels can be used for each model.",
    ),
    h(Jobs, { kind: [...MEASURING, "frames to mark"] }),
    isScoringNext && scoring,
    h(
      Card,
      { title: `Mark some frames: do they show ${className}?` },
      loaded(marks, (data) => h(Marks, { source, className, marks: data })),
    ),
    h(Labels, { source }),
    !isScoringNext && scoring,
  );
}

/** @param {{ source: string, className: string, marks: Api.FramesToMark | null }} props */
function Marks({ source, className, marks }) {
  const drawn = marks?.answers.length ?? 0;
  const lacking = marks?.answers.filter((answer) => answer === null).length ?? 0;
  const wanted = useKept(
    drawn ? "behaviour.more" : "behaviour.draw",
    /** @type {number | null} */ (drawn ? FURTHER_DRAW : FIRST_DRAW),
  );
  const mark = () => setParams({ step: "mark" });
  async function draw() {
    await follow(
      await post("api/behaviour/marks", { model: source, class_name: className, count: drawn + (wanted.value ?? 0) }),
    );
    if (location.hash.startsWith("#/behaviour")) mark();
  }
  const drawing = h(
    ".row",
    h(NumberInput, { ...bind(wanted), label: "Frames to draw", min: drawn ? 1 : 10, step: 1 }),
    h(
      Button,
      { kind: drawn ? "" : "primary", disabled: !wanted.value, onClick: draw },
      drawn ? "Draw more frames" : "Draw frames",
    ),
  );
  if (!marks) {
    const text =
      "whybox draws frames at random, and you press Y or N for each. That takes about a minute. " +
      "To compare groups, draw about 100 frames for each group.";
    return h(".stack", h("p.muted", text), drawing);
  }
  return h(
    ".stack",
    h("p", `${(drawn - lacking).toLocaleString("en")} of ${count(drawn, "frame")} are marked.`),
    h(
      ".row.wrap",
      !lacking && h(MeasureButton, { source }, "Correct the share"),
      h(Button, { kind: lacking ? "primary" : "", onClick: mark }, lacking ? "Go on marking" : "Look at the marks"),
      !lacking && drawing,
      h("span.grow"),
      h(Button, { kind: "danger", onClick: () => removeItems([marks.item]) }, "Remove the marks"),
    ),
  );
}

/** It shows nothing of the detector. @param {{ source: string, className: string, marks: Api.FramesToMark }} props */
function MarkFrames({ source, className, marks: { draw, answers } }) {
  const items = answers.map((answer, place) => ({
    id: String(place + 1),
    picture: link("api/behaviour/marks/{draw}/{number}", { draw, number: place + 1, class_name: className }),
    caption: "Yes if any animal does. If you are not sure, give your best guess.",
    answer: /** @type {"yes" | "no" | null} */ (answer === null ? null : answer ? "yes" : "no"),
  }));
  /** @param {{ id: string }} item @param {string} answer */
  const save = ({ id }, answer) =>
    post("api/behaviour/marks/{draw}/{number}", {
      draw,
      number: Number(id),
      class_name: className,
      answer: answer === "yes",
    });
  const lacking = answers.filter((answer) => answer === null).length;
  const leave = () => setParams({ step: null });
  async function correct() {
    const id = await measure(source);
    leave();
    showKept("behaviour", id);
  }
  const done = lacking
    ? h(Empty, {
        title: `${count(lacking, "frame")} still to mark`,
        text: "New marks count only when all frames have one.",
      })
    : h(
        Empty,
        { title: "All frames are marked", text: "The same marks correct the share of every model." },
        h(Button, { kind: "primary", onClick: correct }, "Correct the share"),
        h(Button, { onClick: leave }, "Close"),
      );
  return h(
    ".main",
    h(Marking, { question: `Does this frame show ${className}?`, items, save, done, unsure: false }),
    h(Button, { kind: "small stop-marking", onClick: leave }, "Stop marking"),
  );
}

/** @param {{ path: string, onClick(): unknown }} props */
const InUse = ({ path, onClick }) =>
  h(".row", h(".grow", h(Name, { text: path })), h(Button, { kind: "small", onClick }, "Do not use"));

const RANDOM = "These are all the frames. Or they are random frames that the model was not trained on.";

/** Labels correct a share only on the user's word. Each dialog asks for it anew. @param {string} source */
function askingIfRandom(source) {
  const isRandom = signal(false);
  return {
    fields: () => [h(Checkbox, { ...bind(isRandom), label: RANDOM }), h(Jobs, { kind: MEASURING, subject: source })],
    /** @param {string} labels */
    async use(labels) {
      if (!isRandom.value) {
        const message = "Tick the box if it is true of these frames. If it is not, press Cancel and mark some frames.";
        throw new Refusal({ code: "invalid_config", message });
      }
      return measure(source, { labels });
    },
  };
}

/** @param {{ source: string }} props */
function Labels({ source }) {
  const { labels } = evidence.value;
  const folders =
    useGet("api/evaluate/folders", currentProject().plugins.includes("evaluation") ? {} : null).data ?? [];
  const offered = folders.filter(
    ({ labelled, is_for_training, path }) => labelled && !is_for_training && path !== labels && !/\.ya?ml$/i.test(path),
  );
  async function choose() {
    const { fields, use } = askingIfRandom(source);
    let id = "";
    await pickPath({
      title: "Choose a folder of labels",
      verb: "Use these labels",
      hint: "It has YOLO labels with names such as fly01_120.txt, for frame 120 of fly01.mp4.",
      extra: fields,
      async use(path) {
        id = await use(path);
      },
    });
    if (id) showKept("behaviour", id);
  }
  /** @param {Api.LabelledFolderRow} folder */
  async function take({ name, path }) {
    const { fields, use } = askingIfRandom(source);
    const id = await openDialog(`The labels in ${name}`, (close) =>
      h(
        Form,
        { onSubmit: async () => close(await use(path)), submit: "Use these labels", onCancel: () => close() },
        fields(),
      ),
    );
    if (id) showKept("behaviour", id);
  }
  /** @param {Api.LabelledFolderRow} folder */
  const offer = (folder) =>
    h(
      ".row",
      { key: folder.key },
      h(".grow", h(Name, { text: folder.name })),
      h("span.muted", count(folder.labelled, "labelled frame")),
      h(Button, { kind: "small", label: `Use ${folder.name}`, onClick: () => take(folder) }, "Use…"),
    );
  function forget() {
    evidence.value = { ...evidence.peek(), labels: null };
  }
  return h(
    Card,
    { title: "Use frames that are labelled already" },
    h("p.muted", "Boxes that a person drew on random frames of these videos correct the share of every class."),
    labels && h(InUse, { path: labels, onClick: forget }),
    offered.map(offer),
    h(
      ".row",
      labels && h(MeasureButton, { source }, "Correct with these labels"),
      h(Button, { onClick: choose }, "Choose a folder of labels…"),
    ),
  );
}

/** @param {{ source: string, classes: string[] }} props */
function Scoring({ source, classes }) {
  const { scoring } = evidence.value;
  async function add() {
    const names = kept("behaviour.scored-names", /** @type {Record<string, string>} */ ({}));
    /** @param {string} name */
    const otherName = (name) =>
      h(
        Field,
        { label: name },
        h(TextInput, {
          value: names.value[name] ?? "",
          placeholder: name,
          onChange(text) {
            names.value = { ...names.peek(), [name]: text };
          },
        }),
      );
    let id = "";
    await pickPath({
      title: "Choose a person's scoring",
      verb: "Compare",
      kinds: ["table", "other"],
      hint: "An export of BORIS, or a table with the columns video, behaviour, start and stop, in seconds.",
      extra: () => [
        h("details", h("summary", "Other names in the scoring"), h(".fields", classes.map(otherName))),
        h(Jobs, { kind: MEASURING, subject: source }),
      ],
      async use(path) {
        const given = classes.filter((name) => names.value[name]?.trim());
        const rename = Object.fromEntries(given.map((name) => [names.value[name].trim(), name]));
        id = await measure(source, { scoring: [...new Set([...scoring, path])], rename });
      },
    });
    if (id) showKept("behaviour", id);
  }
  /** @param {string} path */
  const forget = (path) => () => {
    evidence.value = { ...evidence.peek(), scoring: scoring.filter((other) => other !== path) };
  };
  return h(
    Card,
    { title: "Compare with a person's scoring" },
    h("p.muted", "Only this checks the bouts and the latencies too."),
    scoring.map((path) => h(InUse, { key: path, path, onClick: forget(path) })),
    h(
      ".row",
      scoring.length > 0 && h(MeasureButton, { source }, "Compare with the scoring"),
      h(Button, { onClick: add }, "Add a scoring…"),
    ),
  );
}
