// One frame as it is and as another set-up would give it, each with what the model finds there.

import {
  address,
  Button,
  Checkbox,
  chosen,
  count,
  currentProject,
  DetectionShape,
  Empty,
  Field,
  get,
  h,
  kept,
  Notice,
  Slider,
  Stage,
  sentence,
  useKept,
  useLoad,
  usePlayer,
  VideoPlayer,
  VideoSelect,
} from "../lib/index.js";

/** By the name of each change that is made. */
export const strengths = kept("robustness.strengths", /** @type {Record<string, number>} */ ({}));

/** @param {Api.ChangeRow} change @param {number} strength */
export const amount = ({ form }, strength) => form.replace("{}", String(strength));

/** @param {{ model: Api.ModelRow, changes: Api.ChangeRow[] }} props */
export function Trial({ model, changes }) {
  const wanted = useKept("robustness.video", "");
  const video = chosen(currentProject().sources, wanted.value);
  if (!video) {
    const text = "Then you can change one of its frames, and see what the model still finds.";
    return h(
      Empty,
      { title: "Add a video or an image", text },
      h("a.button.primary", { href: address("project") }, "Go to Project"),
    );
  }
  /** @param {string} id */
  function onChange(id) {
    wanted.value = id;
  }
  function reset() {
    strengths.value = {};
  }
  return h(
    ".workspace",
    h(Frames, { key: video.id, video, model, made: changes.filter(({ name }) => name in strengths.value) }),
    h(
      ".side",
      h(VideoSelect, { value: video.id, onChange }),
      h(
        ".row",
        h("h3.grow", "Changes"),
        h(Button, { kind: "small", disabled: !Object.keys(strengths.value).length, onClick: reset }, "Reset"),
      ),
      changes.map((change) => h(Control, { key: change.name, change })),
    ),
  );
}

/** @param {{ change: Api.ChangeRow }} props */
function Control({ change }) {
  const { name, neutral, span } = change;
  const title = sentence(change.title);
  /** @param {number | null} strength */
  function set(strength) {
    const { [name]: _, ...others } = strengths.peek();
    strengths.value = strength === neutral || strength === null ? others : { ...others, [name]: strength };
  }
  if (neutral === null)
    return h(Checkbox, { label: title, value: name in strengths.value, onChange: (on) => set(on ? 1 : null) });
  const value = strengths.value[name] ?? neutral;
  const step = span[1] > 20 ? 1 : span[1] > 4 ? 0.5 : 0.05;
  const label = [
    title,
    h("span.number", { class: value === neutral && "muted" }, value === neutral ? "unchanged" : amount(change, value)),
  ];
  const min = Math.round(Math.ceil(span[0] / step) * step * 100) / 100;
  return h(Field, { label }, h(Slider, { label: title, value, min, max: span[1], step, onChange: set }));
}

/** @param {{ video: Api.SourceRow, model: Api.ModelRow, made: Api.ChangeRow[] }} props */
function Frames({ video, model, made }) {
  const start = useKept(`robustness.frame.${video.id}`, 0);
  const player = usePlayer(video, {
    model: model.id,
    start: start.peek(),
    onRest(index) {
      start.value = index;
    },
  });
  const { shown } = player;
  const asked = shown && {
    source_id: video.id,
    index: shown.index,
    model: model.id,
    change: made.map(({ name }) => name),
    strength: made.map(({ name }) => strengths.value[name]),
  };
  const words = made.map((change) => `${change.title} ${amount(change, strengths.value[change.name])}`.trim());

  /** The picture, its boxes and its caption come together, so that none is ever shown with another's. */
  async function load() {
    if (!asked) return undefined;
    const { picture, detections } = await get("api/robustness/frames/{source_id}/{index}", asked);
    const image = Object.assign(new Image(), { src: picture });
    await image.decode();
    return { image: await createImageBitmap(image), detections, caption: sentence(words.join(", ") || "no change") };
  }
  const key = asked && JSON.stringify([asked, video.v_flip, video.h_flip, video.levels]);
  const { data, error, loading } = useLoad(key, load, { keep: true });

  return h(
    ".main.trial",
    h(".caption", h("strong", "As it is"), h("span.muted", shown?.detections && summary(shown.detections))),
    h(
      ".caption.changed",
      { "aria-busy": loading },
      h("strong.clip", { title: data?.caption }, data?.caption ?? "Changed"),
      h("span.muted", data && summary(data.detections)),
    ),
    h(VideoPlayer, { player }),
    h(
      ".changed-stage",
      h(
        Stage,
        { image: data?.image, message: error && h(Notice, { kind: "bad" }, error.message) },
        data?.detections.map((detection) => h(DetectionShape, { detection })),
      ),
    ),
  );
}

/** @param {Api.FrameDetection[]} detections */
function summary(detections) {
  const names = detections.map(({ class_name }) => class_name);
  const counts = [...new Set(names)].sort().map((name) => `${names.filter((one) => one === name).length} ${name}`);
  return counts.length ? `${count(names.length, "detection")}: ${counts.join(", ")}` : "No detection";
}
