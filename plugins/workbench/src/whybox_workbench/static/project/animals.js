// Naming the animals and groups of many videos at once.

import {
  Button,
  bind,
  count,
  Download,
  Field,
  Form,
  h,
  link,
  Name,
  openDialog,
  post,
  refresh,
  Select,
  Table,
  TextInput,
  toast,
  useSignal,
} from "../lib/index.js";
import { withPath } from "./news.js";

const MOST_PARTS = 8;

/**
 * A way to get a name for each video. It gives null for one that stays as it is.
 * @typedef {{ key: string, label: string, name(video: Api.SourceRow, typed: string): string | null }} Rule
 */

/** @param {string} name */
const stem = (name) => name.replace(/\.[^./]{1,5}$/, "");
/** @param {Api.SourceRow} video @param {number} place From the end of its path. */
const inPath = (video, place) => video.path.split(/[\\/]/).at(place) ?? "";
/** @param {Api.SourceRow} video */
const parts = (video) => stem(inPath(video, -1)).split(/[-_＿\s]+/);

/** @param {readonly Api.SourceRow[]} videos @param {boolean} forAnimals @returns {Rule[]} */
function rulesFor(videos, forAnimals) {
  const example = parts(videos[0]);
  const places = example.length > 1 ? [...example.keys()].slice(0, MOST_PARTS) : [];
  /** @type {Rule[]} */
  const ofParts = places.map((place) => ({
    key: `part ${place + 1}`,
    label: `Part ${place + 1} of the file's name (${example[place]})`,
    name: (video) => parts(video)[place] ?? null,
  }));
  /** @type {Rule[]} */
  const ofBeginnings = places.slice(1, -1).map((place) => ({
    key: `parts to ${place + 1}`,
    label: `Parts 1 to ${place + 1} of the file's name (${example.slice(0, place + 1).join("_")})`,
    name: (video) =>
      parts(video)
        .slice(0, place + 1)
        .join("_"),
  }));
  /** @type {Rule} */
  const ofItsOwn = { key: "own", label: "Each video shows another animal", name: (video) => stem(video.name) };
  return [
    { key: "keep", label: "Keep as it is", name: () => null },
    ...(forAnimals ? [ofItsOwn] : []),
    { key: "same", label: "One name for all these videos", name: (_, typed) => typed.trim() || null },
    { key: "folder", label: `The folder's name (${inPath(videos[0], -2)})`, name: (video) => inPath(video, -2) },
    ...ofParts,
    ...ofBeginnings,
    { key: "none", label: "None", name: () => "" },
  ];
}

/** The `fields` in which a rule is chosen, and the `name` that it gives. @param {string} label @param {Rule[]} rules */
function useRule(label, rules) {
  const key = useSignal("keep");
  const typed = useSignal("");
  const rule = rules.find((each) => each.key === key.value) ?? rules[0];
  const options = rules.map((each) => [each.key, each.label]);
  const fields = h(
    ".stack.tight",
    h(Field, { label }, h(Select, { ...bind(key), options })),
    key.value === "same" &&
      h(TextInput, {
        ...bind(typed),
        label: `Name of the ${label.toLowerCase()}`,
        placeholder: "Name",
        required: true,
      }),
  );
  return { fields, name: (/** @type {Api.SourceRow} */ video) => rule.name(video, typed.value) };
}

/** @param {string | number | null} name */
const text = (name) => String(name ?? "");

/** @param {readonly { unit: string, group: string }[]} rows */
function totals(rows) {
  /** @param {string[]} names */
  const distinct = (names) => new Set(names.filter(Boolean)).size;
  const animals = count(distinct(rows.map((row) => row.unit)), "animal");
  const groups = count(distinct(rows.map((row) => row.group)), "group");
  const unnamed = rows.filter((row) => !row.unit).length;
  const rest = unnamed ? ` ${count(unnamed, "video has", "videos have")} no animal.` : "";
  return `This gives ${animals} and ${groups}.${rest}`;
}

/** @param {{ videos: readonly Api.SourceRow[], close: (saved?: boolean) => void }} props */
function AnimalsForm({ videos, close }) {
  const animal = useRule("Animal", rulesFor(videos, true));
  const group = useRule("Group", rulesFor(videos, false));
  const rows = videos.map((video) => ({
    id: video.id,
    name: video.name,
    unit: animal.name(video) ?? text(video.unit_id),
    group: group.name(video) ?? text(video.group),
  }));

  async function onSubmit() {
    const changes = videos.map((video) => ({ id: video.id, unit: animal.name(video), group: group.name(video) }));
    const before = videos.map((video) => ({ id: video.id, unit: text(video.unit_id), group: text(video.group) }));
    await post("api/project/sources", { changes });
    await refresh();
    close(true);
    const undo = () => post("api/project/sources", { changes: before });
    toast(`Saved the animals and groups of ${count(videos.length, "video")}.`, { undo });
  }

  async function readTable() {
    const hint = "Choose a CSV file with the columns video, unit_id (the animal) and group.";
    const picking = { title: "Read animals and groups", kinds: ["table"], verb: "Read", hint };
    if (await withPath(picking, (path) => post("api/project/animals", { path }))) close(true);
  }

  const actions = [
    h(Download, { href: link("api/project/animals.csv"), kind: "quiet" }, "Download a table to fill in"),
    h(Button, { kind: "quiet", onClick: readTable }, "Read a table…"),
    h("span.grow"),
  ];
  const preview = Table({
    columns: [
      { title: "Video", kind: "name", cell: (row) => h(Name, { text: row.name }) },
      { title: "Animal", kind: "name", cell: (row) => h(Name, { text: row.unit || "–" }) },
      { title: "Group", cell: (row) => row.group || "–" },
    ],
    rows,
    rowKey: (row) => row.id,
  });
  return h(
    Form,
    { onSubmit, submit: "Save", onCancel: () => close(), actions },
    h("p.muted", "Statistics count animals, not frames. To name only some videos, select them in the list first."),
    videos.some((video) => video.named_tracks) &&
      h("p", "Tracks that a table has named keep their own names. To change those, read another table."),
    h(".animal-rules", animal.fields, group.fields),
    h(".scrolls.animal-preview", preview),
    h("p", totals(rows)),
  );
}

/** Gives whether anything was saved. @param {readonly Api.SourceRow[]} videos */
export const nameAnimals = (videos) =>
  openDialog(`Animals and groups of ${count(videos.length, "video")}`, (close) => h(AnimalsForm, { videos, close }), {
    wide: true,
  });
