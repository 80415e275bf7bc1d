// The Label step: the images, the canvas, and the panels around them.

import {
  Button,
  Checkbox,
  Empty,
  h,
  link,
  loaded,
  Name,
  Notice,
  Segments,
  setParams,
  toast,
  useGet,
  useKept,
  useLayoutEffect,
  useLoad,
  useMemo,
  useModelChoice,
  usePicture,
} from "../lib/index.js";
import { removeItems } from "../project/items.js";
import { LabelCanvas } from "./canvas.js";
import { Editor } from "./editor.js";
import { OpenFolderButton } from "./folders.js";
import { BoxPanel, ClassPanel, ImageList, SuggestionPanel } from "./panels.js";
import { allSaved, RestoreButton } from "./saved.js";
import { sheetOf } from "./sheet.js";
import { Shortcuts } from "./shortcuts.js";
import { goToStep } from "./steps.js";

/** @param {{ folder: Api.LabelledFolderRow, params: Params }} props */
export function LabelStep({ folder, params }) {
  const content = useGet("api/evaluate/folder", { folder: folder.key });
  return loaded(content, ({ images, classes }) => {
    if (images.length) return h(Labelling, { key: folder.key, folder, images, classes, params });
    return h(
      Empty,
      { title: "No images yet", text: "Grab frames from a video, or open a folder that has images or labels." },
      h(Button, { kind: "primary", onClick: () => goToStep("grab") }, "Grab frames"),
      h(OpenFolderButton),
    );
  });
}

/** @param {string} image */
const open = (image) => setParams({ image });

/** @param {Api.FolderImages & { folder: Api.LabelledFolderRow, params: Params }} props */
function Labelling({ folder, images, classes, params }) {
  const asked = images.findIndex(({ image }) => image === params.image);
  const place =
    asked < 0
      ? Math.max(
          0,
          images.findIndex(({ boxes }) => boxes === null),
        )
      : asked;
  const { image } = images[place];
  // Or the first image without labels would give way to the next as soon as it has one.
  useLayoutEffect(() => setParams({ folder: folder.key, image }), [image, asked]);

  const rotated = images.some((listed) => listed.rotated);
  const tools = useKept(`evaluate.tools.${folder.key}`, { classId: 0, clickToBox: true, rotated });
  const sheet = sheetOf({ folder: folder.key, image });
  const anyEditor = useMemo(() => new Editor(sheet, tools), [sheet]);
  anyEditor.classes = classes;
  const picture = usePicture(link("api/evaluate/image", sheet.place), { keep: true });
  const reading = useLoad(image, () => sheet.load(), { follow: true });
  // No key or click reaches the labels until both they and their own picture are shown.
  const editor = picture.data && !picture.loading && !reading.loading && sheet.state.value ? anyEditor : null;
  const { model, choose } = useModelChoice();

  /** @param {number} by */
  const step = (by) => images[place + by] && open(images[place + by].image);
  const suggest = () => model && editor?.suggest(model.id);

  function nextUnlabelled() {
    const others = [...images.slice(place + 1), ...images.slice(0, place)];
    const next = others.find(({ boxes, problem }) => boxes === null && !problem);
    if (next) open(next.image);
    else toast(sheet.labelled ? "Every image is labelled." : "Every other image is labelled.", { kind: "good" });
  }

  async function remove() {
    const neighbour = images[place + 1] ?? images[place - 1];
    if ((await allSaved()) && (await removeItems([`${folder.key}/${image}`])) && neighbour) open(neighbour.image);
  }

  const error = (!picture.loading && picture.error) || reading.error;
  const message = [
    error && h(Notice, { kind: "bad" }, `${error.message} The file is left as it is.`),
    editor?.sheet.state.value?.warnings.map((text) => h(Notice, { kind: "warn" }, text)),
  ];
  const removal = folder.is_own && h(Button, { kind: "quiet small", onClick: remove }, "Remove this frame");
  return h(
    ".workspace",
    h(ImageList, { images, shown: image, open }, removal, h(RestoreButton)),
    h(
      ".main",
      h(Tools, { editor: anyEditor, isReady: Boolean(editor), step }),
      h(LabelCanvas, { editor, image: picture.data, message }),
    ),
    h(
      "aside.side.tools",
      params.id && h(Button, { onClick: () => goToStep("results") }, "← Back to the results"),
      h(ClassPanel, { editor: anyEditor }),
      editor && h(BoxPanel, { editor }),
      model && h(SuggestionPanel, { editor, model: model.id, choose, suggest }),
      h(Shortcuts, { editor, step, nextUnlabelled, suggest }),
    ),
  );
}

/** @param {{ editor: Editor, isReady: boolean, step(by: number): unknown }} props */
function Tools({ editor, isReady, step }) {
  const { sheet } = editor;
  const { clickToBox, rotated } = editor.tools.value;
  const isOpen = isReady && sheet.state.value;
  /** @param {string} text @param {string} label @param {() => unknown} onClick */
  const tool = (text, label, onClick, usable = true) =>
    h(Button, { kind: "quiet", repeats: true, label, title: label, disabled: !usable, onClick }, text);
  return h(
    ".toolbar.tight",
    tool("←", "Previous image", () => step(-1)),
    tool("→", "Next image", () => step(1)),
    h("strong.grow", h(Name, { text: sheet.place.image })),
    tool("Undo", "Undo the last edit", () => sheet.undo(), Boolean(isOpen && sheet.past.length)),
    tool("Redo", "Redo", () => sheet.redo(), Boolean(isOpen && sheet.future.length)),
    h(Checkbox, { label: "Click-to-box", value: clickToBox, onChange: (on) => editor.set({ clickToBox: on }) }),
    h(Segments, {
      value: rotated ? "rotated" : "upright",
      options: [
        ["upright", "Upright", "YOLO labels"],
        ["rotated", "Rotated", "YOLO-OBB labels"],
      ],
      onChange: (kind) => editor.set({ rotated: kind === "rotated" }),
    }),
  );
}
