// Naming a region, saying whose it is, and storing it.

import { bind, Field, Form, fixed, h, openDialog, post, Select, TextInput, toast, useSignal } from "../lib/index.js";
import { isPartOf } from "./geometry.js";

/** @typedef {Pick<Api.RegionRow, "kind" | "video" | "event">} Owner */
/** @typedef {{ source: string, here: readonly Api.ProjectEvent[] }} Setting The video, and the events on its frame. */

/** @param {Api.RegionRow} region @param {string} on @returns {Api.SavedRegion} */
const asSaved = ({ id, name, kind, video, event, shape }, on) => ({ id, name, kind, video, event, shape, on });

/**
 * Change a region, with a notice that can undo it.
 * @param {Api.RegionRow} region @param {Partial<Api.SavedRegion>} change @param {string} source
 */
export async function changeRegion(region, change, source) {
  const before = asSaved(region, source);
  const id = await post("api/regions", { ...before, ...change });
  const undo = region.stranded ? undefined : () => post("api/regions", { ...before, id });
  toast(`Changed the region ${change.name ?? region.name}.`, { undo });
}

/** Whether it was saved. @param {Api.RegionShape} shape @param {Setting} setting */
export const addRegion = async (shape, setting) =>
  Boolean(await openDialog("Name the region", (close) => h(RegionForm, { shape, setting, close })));

/** @param {Api.RegionRow} region @param {Setting} setting */
export const editRegion = (region, setting) =>
  openDialog(`The region ${region.name}`, (close) => h(RegionForm, { region, shape: region.shape, setting, close }));

/** @param {Setting} setting @param {Api.RegionRow | undefined} region @returns {(Owner & { label: string })[]} */
function possibleOwners({ source, here }, region) {
  /** @param {Owner["kind"]} kind @param {string} whose */
  const inVideos = (kind, whose) => [
    { label: `${whose}, in this video`, kind, video: source, event: null },
    { label: `${whose}, in all videos`, kind, video: null, event: null },
  ];
  const ofEvents = here.flatMap(({ id, class_name, score }) => [
    {
      label: `The animal of ${id} (${class_name} ${fixed(score, 2)})`,
      kind: /** @type {const} */ ("target"),
      video: source,
      event: id,
    },
    { label: `Another animal, for ${id}`, kind: /** @type {const} */ ("others"), video: source, event: id },
  ]);
  /** @type {(Owner & { label: string })[]} */
  const owners = inVideos("arena", "The arena");
  // A command can give a region an owner that the page does not offer for a new one.
  if (region && !region.event && region.kind !== "arena")
    owners.push(...inVideos(region.kind, region.kind === "target" ? "The animal" : "Another animal"));
  if (region?.event && region.kind === "arena" && !region.stranded)
    owners.push({ ...region, label: `The arena, for ${region.event}` });
  return [...owners, ...ofEvents];
}

/** @param {{ region?: Api.RegionRow, shape: Api.RegionShape | null, setting: Setting, close(saved?: boolean): void }} props */
function RegionForm({ region, shape, setting, close }) {
  const owners = possibleOwners(setting, region);
  const animal = setting.here.find(({ box }) => shape && !shape.ring && isPartOf(shape, box));
  const likely = region ?? { kind: "target", video: setting.source, event: animal?.id };
  const found = owners.findIndex(
    ({ kind, video, event }) => kind === likely.kind && video === likely.video && event === likely.event,
  );
  const name = useSignal(region?.name ?? "");
  const place = useSignal(String(Math.max(0, found)));

  async function onSubmit() {
    const { kind, video, event } = owners[Number(place.value)];
    const given = { name: name.value, kind, video, event };
    if (region) await changeRegion(region, given, setting.source);
    else await post("api/regions", { ...given, shape, on: setting.source });
    close(true);
  }

  const options = owners.map(({ label }, number) => [String(number), label]);
  const hint = !setting.here.length && "A part of an animal is marked on the frame of its event.";
  return h(
    Form,
    { onSubmit, submit: "Save", onCancel: () => close() },
    h(
      Field,
      { label: "Name" },
      h(TextInput, { ...bind(name), required: true, autofocus: true, placeholder: "rim, food, wing" }),
    ),
    h(Field, { label: "It is a part of", hint }, h(Select, { ...bind(place), options })),
  );
}
