// The list of videos and images, and changing them.

import {
  address,
  Badge,
  Button,
  bind,
  Checkbox,
  clock,
  count,
  Empty,
  Field,
  Form,
  h,
  List,
  Name,
  openDialog,
  post,
  TextInput,
  useMatching,
  useSignal,
} from "../lib/index.js";
import { nameAnimals } from "./animals.js";
import { RemoveButton, TickedTools, useTicks } from "./ticks.js";

const LIST = "project.videos";
const LEVELS_HINT =
  "Only for frames of more than 8 bits: auto, the camera's depth such as 12bit, or black and white such as 100:3000.";

/** @param {Api.SourceRow} video */
const search = (video) => [video.name, video.unit_id, video.group, video.missing ? "missing" : ""].join(" ");

/** @param {Api.SourceRow} video */
function length({ kind, frame_count: frames, fps }) {
  if (kind === "image") return "image";
  if (!frames) return "–";
  return count(frames, "frame") + (fps ? ` · ${clock(frames / fps)}` : "");
}

/** @param {Api.SourceRow} video */
const flips = (video) => [video.v_flip && "vertically", video.h_flip && "horizontally"].filter(Boolean).join(", ");

/** @param {Api.SourceRow} video */
function nameCell(video) {
  const name = h(Name, { text: video.name });
  if (video.missing) return h(".row", name, h(Badge, { kind: "bad", title: video.path }, "missing"));
  return h("a", { href: address("explore", { source: video.id }) }, name);
}

/** @param {string | number | null} name */
const shortName = (name) => h(".short", h(Name, { text: String(name ?? "") || "–" }));

/** @param {{ videos: readonly Api.SourceRow[] }} props */
export function Videos({ videos }) {
  const matching = useMatching(LIST, videos, search);
  const { column, ticked, clear } = useTicks(LIST, matching);
  if (!videos.length) {
    const text = "Use “Add videos…” for a video, an image or a whole folder. Your files stay where they are.";
    return h(Empty, { title: "No videos yet", text });
  }

  async function name() {
    if (await nameAnimals(ticked.length ? ticked : matching)) clear();
  }
  const tools = [
    h(Button, { onClick: name, disabled: !matching.length }, "Animals and groups…"),
    h(TickedTools, { ticked, clear }, h(Button, { kind: "small", onClick: () => flip(ticked) }, "Flip…")),
  ];
  return List({
    id: LIST,
    noun: "video",
    rows: videos,
    rowKey: (video) => video.id,
    search,
    tools,
    columns: [
      column,
      { title: "Name", kind: "name", cell: nameCell },
      { title: "Animal", cell: (video) => shortName(video.named_tracks ? "by track" : video.unit_id) },
      { title: "Group", cell: (video) => shortName(video.group) },
      { title: "Size", kind: "number", cell: (video) => video.width && `${video.width} × ${video.height}` },
      { title: "Length", kind: "number", cell: length },
      videos.some(flips) && { title: "Flipped", cell: (video) => flips(video) || "–" },
      videos.some((video) => video.levels) && { title: "Levels", cell: (video) => video.levels?.join(":") ?? "–" },
      { title: "Events", kind: "number", cell: (video) => video.events },
      {
        title: "",
        kind: "actions",
        cell: (video) => [
          h(Button, { kind: "small quiet", label: `Edit ${video.name}`, onClick: () => edit(video) }, "Edit"),
          h(RemoveButton, { id: video.id, name: video.name }),
        ],
      },
    ],
  });
}

/** The boxes for the flips, and what they hold. @param {readonly Api.SourceRow[]} videos */
function useFlips(videos) {
  const vertical = useSignal(videos.every((video) => video.v_flip));
  const horizontal = useSignal(videos.every((video) => video.h_flip));
  const fields = [
    h(Checkbox, { ...bind(vertical), label: "Flip vertically", hint: "As the video was given to the detector." }),
    h(Checkbox, { ...bind(horizontal), label: "Flip horizontally" }),
  ];
  return { fields, values: { v_flip: vertical.value, h_flip: horizontal.value } };
}

/** @param {readonly Api.SourceRow[]} videos */
const flip = (videos) => openDialog(`Flip ${count(videos.length, "video")}`, (close) => h(FlipForm, { videos, close }));

/** @param {{ videos: readonly Api.SourceRow[], close: () => void }} props */
function FlipForm({ videos, close }) {
  const { fields, values } = useFlips(videos);
  async function onSubmit() {
    await post("api/project/sources", { changes: videos.map(({ id }) => ({ id, ...values })) });
    close();
  }
  return h(Form, { onSubmit, submit: "Save", onCancel: close }, h(".fields", fields));
}

/** @param {Api.SourceRow} video */
const edit = (video) => openDialog(video.name, (close) => h(EditForm, { video, close }));

/** @param {{ video: Api.SourceRow, close: () => void }} props */
function EditForm({ video, close }) {
  const name = useSignal(video.name);
  const unit = useSignal(String(video.unit_id ?? ""));
  const group = useSignal(String(video.group ?? ""));
  const recordedLevels = video.levels?.join(":") ?? "";
  const levels = useSignal(recordedLevels);
  const flipping = useFlips([video]);

  async function onSubmit() {
    const change = { id: video.id, unit: unit.value, group: group.value, ...flipping.values };
    const newLevels = levels.value === recordedLevels ? null : levels.value.trim();
    await post("api/project/sources", { changes: [{ ...change, levels: newLevels }] });
    if (name.value !== video.name) await post("api/items/rename", { id: video.id, name: name.value });
    close();
  }

  const rate = video.kind === "video" && video.fps ? `, ${Number(video.fps.toFixed(2))} fps` : "";
  const seeking = video.seeking === "failed" ? ". Its frames can only be read in order." : "";
  return h(
    Form,
    { onSubmit, submit: "Save", onCancel: close },
    h("p.muted", `${video.path} (${video.id})${rate}${seeking}`),
    h(Field, { label: "Name", hint: "The file is not renamed." }, h(TextInput, bind(name))),
    h(
      ".fields",
      h(
        Field,
        { label: "Animal", hint: "Videos of one animal count as one in the statistics." },
        h(TextInput, { ...bind(unit), autofocus: true }),
      ),
      h(Field, { label: "Group", hint: "Such as a genotype or a treatment." }, h(TextInput, bind(group))),
      h(Field, { label: "Levels", hint: LEVELS_HINT }, h(TextInput, bind(levels))),
      flipping.fields,
    ),
  );
}
