// The Grab step: frames of the project's videos, by key or automatically.

import {
  Button,
  bind,
  Checkbox,
  chosen,
  count,
  Empty,
  Field,
  Form,
  follow,
  go,
  h,
  Jobs,
  NumberInput,
  post,
  Select,
  setParams,
  toast,
  useGet,
  useKept,
  useKeys,
  usePlayer,
  VideoPlayer,
} from "../lib/index.js";
import { removeItems } from "../project/items.js";
import { allSaved } from "./saved.js";
import { goToStep } from "./steps.js";

/** @param {Api.ProjectOverview} project */
export const videosOf = (project) => project.sources.filter(({ kind }) => kind !== "image");

export const NoVideo = () =>
  h(
    Empty,
    { title: "No video yet", text: "Frames are grabbed from the project's videos." },
    h(Button, { kind: "primary", onClick: () => go("project") }, "Add a video"),
  );

/** @param {ScreenProps & { own: Api.LabelledFolderRow }} props */
export function GrabStep({ project, params, own }) {
  const videos = videosOf(project);
  const video = chosen(videos, params.source);
  return video ? h(Grabbing, { key: video.id, videos, video, own, start: Number(params.frame) || 0 }) : h(NoVideo);
}

/** @param {{ videos: Api.SourceRow[], video: Api.SourceRow, own: Api.LabelledFolderRow, start: number }} props */
function Grabbing({ videos, video, own, start }) {
  const player = usePlayer(video, { start, onRest: (frame) => setParams({ frame }) });
  const frames = useGet("api/evaluate/grab/frames", { source: video.id }).data ?? [];
  const index = player.shown?.index;
  const grabbed = frames.find((frame) => frame.index === index);
  const grab = () => player.shown && post("api/evaluate/grab/frame", { source: video.id, index: player.shown.index });
  useKeys({ g: (event) => event.repeat || grab() });

  /** @param {Api.GrabbedFrame[]} some */
  const remove = async (some) => (await allSaved()) && removeItems(some.map(({ item }) => item));
  const chooser = h(Select, {
    value: video.id,
    options: videos.map(({ id, name }) => [id, name]),
    onChange: (source) => setParams({ source, frame: null }),
  });
  const chips = frames.map((frame) =>
    h(
      Button,
      { key: frame.index, kind: "small", pressed: frame === grabbed, onClick: () => player.go(frame.index) },
      frame.index,
    ),
  );
  return h(
    ".workspace",
    h(".main", h(VideoPlayer, { player })),
    h(
      "aside.side",
      h(Field, { label: "Video", hint: "Best is one that the model was not trained on." }, chooser),
      grabbed
        ? h(Button, { key: "remove", kind: "danger", onClick: () => remove([grabbed]) }, "Remove this frame")
        : h(
            Button,
            { key: "grab", kind: "primary", disabled: index === undefined, onClick: grab },
            "Grab this frame",
            h("kbd", "G"),
          ),
      h(Automatically, { video, isAlone: videos.length === 1 }),
      h(
        "section.stack.tight",
        h(
          ".row.heading",
          h("h3.grow", `From this video: ${frames.length}`),
          frames.length > 1 && h(Button, { kind: "quiet small", onClick: () => remove(frames) }, "Remove all"),
        ),
        h(".row.wrap.chips", chips),
        h("p.muted.small-text", "Frames are saved in the project, and never in a folder that you have opened."),
        own.images > 0 &&
          h(
            Button,
            { onClick: () => goToStep("label", { folder: own.key, image: null }) },
            `Label ${count(own.images, "frame")}`,
          ),
      ),
    ),
  );
}

/** @param {{ video: Api.SourceRow, isAlone: boolean }} props */
function Automatically({ video, isAlone }) {
  const frames = useKept("evaluate.grab.count", /** @type {number | null} */ (20));
  const from = useKept("evaluate.grab.from", /** @type {number | null} */ (0));
  const to = useKept("evaluate.grab.to", /** @type {number | null} */ (100));
  const method = useKept("evaluate.grab.method", "random");
  const ofAll = useKept("evaluate.grab.all", false);

  async function onSubmit() {
    const job = await post("api/evaluate/grab/random", {
      source: ofAll.value ? null : video.id,
      count: frames.value ?? 0,
      method: method.value === "kmeans" ? "kmeans" : "random",
      start: (from.value ?? 0) / 100,
      stop: (to.value ?? 100) / 100,
    });
    toast(`Grabbed ${count(await follow(job), "new frame")}.`, { kind: "good" });
  }

  const methods = [
    ["random", "At random"],
    ["kmeans", "Varied (k-means)"],
  ];
  return h(
    Form,
    { onSubmit, submit: "Grab automatically" },
    h("h3", "Automatically"),
    h(
      ".halves",
      h(Field, { label: "Frames" }, h(NumberInput, { ...bind(frames), min: 1, required: true })),
      h(Field, { label: "Pick" }, h(Select, { ...bind(method), options: methods })),
      h(Field, { label: "From %" }, h(NumberInput, { ...bind(from), min: 0, max: 99, required: true })),
      h(Field, { label: "To %" }, h(NumberInput, { ...bind(to), min: 1, max: 100, required: true })),
    ),
    !isAlone && h(Checkbox, { ...bind(ofAll), label: "So many from every video" }),
    h(Jobs, { kind: "grab" }),
  );
}
