// The last step: the frames that are most worth labelling for training.

import {
  Button,
  bind,
  Card,
  Checkbox,
  chosen,
  count,
  Download,
  Empty,
  Field,
  Form,
  follow,
  go,
  h,
  Jobs,
  link,
  loaded,
  Name,
  Notice,
  NumberInput,
  post,
  Select,
  toast,
  useGet,
  useKept,
} from "../lib/index.js";
import { removeItems } from "../project/items.js";
import { NoVideo, videosOf } from "./grab.js";
import { ModelFields, useModels } from "./models.js";
import { allSaved } from "./saved.js";
import { goToStep } from "./steps.js";

const MOST_SHOWN = 120;
const ABOUT =
  "whybox looks for the frames that the detector is least sure of, and that are unlike each other. Label them and train " +
  "on them. They are harder than most frames, so they are kept apart from those for evaluation.";
const APART = "Training on a frame that you also evaluate on makes the detector look better than it is.";

/** @param {ScreenProps & { folder: Api.LabelledFolderRow | undefined }} props */
export function NextStep({ project, params, folder }) {
  const videos = videosOf(project);
  if (!videos.length) return h(NoVideo);
  if (!project.models.length) {
    return h(
      Empty,
      { title: "No model yet", text: "A model picks the frames." },
      h(Button, { kind: "primary", onClick: () => go("project") }, "Add a model"),
    );
  }
  return h(
    ".scrolling",
    h(
      ".page",
      h(
        Card,
        { title: "What should I label next?" },
        h("p", ABOUT),
        h(Search, { videos, params }),
        h(Jobs, { kind: "grab_hard" }),
      ),
      folder && h(Chosen, { folder }),
    ),
  );
}

/** @param {{ videos: Api.SourceRow[], params: Params }} props */
function Search({ videos, params }) {
  const choice = useModels(params.model);
  const video = useKept("evaluate.next.video", "");
  const frames = useKept("evaluate.next.count", /** @type {number | null} */ (3));
  const apart = useKept("evaluate.next.apart", true);
  const places = [{ id: "", name: "Every video" }, ...videos];
  const source = chosen(places, video.value)?.id ?? "";
  const left = useGet("api/evaluate/grab/left", { source: source || null, apart: apart.value }).data;

  async function onSubmit() {
    const asked = { source: source || null, count: frames.value ?? 0, models: choice.ids, apart: apart.value };
    toast(`Chose ${count(await follow(await post("api/evaluate/grab/hard", asked)), "new frame")}.`, { kind: "good" });
  }

  return h(
    Form,
    { onSubmit, submit: "Find frames", disabled: left?.videos.length === 0 },
    h(
      ".choices",
      h(ModelFields, { choice, legend: "Also where it disagrees with" }),
      h(
        Field,
        { label: "From" },
        h(Select, { ...bind(video), value: source, options: places.map(({ id, name }) => [id, name]) }),
      ),
      h(Field, { label: "Frames of each video" }, h(NumberInput, { ...bind(frames), min: 1, required: true })),
    ),
    h(Checkbox, { ...bind(apart), label: "Leave out the frames that are used for evaluation", hint: APART }),
    left?.notice && h(Notice, { kind: "warn" }, left.notice),
  );
}

/** @param {{ folder: Api.LabelledFolderRow }} props */
function Chosen({ folder: { key: folder, images: total, labelled } }) {
  const content = useGet("api/evaluate/folder", { folder });
  /** @param {string | null} image */
  const label = (image) => goToStep("label", { folder, image, id: null });
  const removeAll = async () =>
    (await allSaved()) && removeItems(content.data?.images.map(({ image }) => `${folder}/${image}`) ?? []);
  /** @param {Api.FolderImage} listed */
  const tile = ({ image, boxes }) =>
    h(
      "button.finding",
      { key: image, type: "button", onClick: () => label(image) },
      h("img", { src: link("api/evaluate/image", { folder, image }), alt: "", loading: "lazy" }),
      h(Name, { text: image }),
      h("span.muted", boxes === null ? "not labelled" : count(boxes, "box", "boxes")),
    );
  const actions = [
    h(Button, { kind: "small primary", onClick: () => label(null) }, "Label them"),
    h(Download, { href: link("api/evaluate/folder/download", { folder }), title: "The images and their labels" }),
    h(Button, { kind: "small danger", onClick: removeAll }, "Remove all"),
  ];
  return h(
    Card,
    { title: `${count(total, "frame")} chosen for training, ${labelled} labelled`, actions },
    loaded(content, ({ images }) => h(".tiles.wide", images.slice(0, MOST_SHOWN).map(tile))),
    total > MOST_SHOWN && h("p.muted", `These are the first ${MOST_SHOWN}. The Label step has all.`),
  );
}
