// The named regions of a video and of its events' animals: as outlines, and as lists.

import {
  Badge,
  Button,
  currentProject,
  Download,
  go,
  h,
  List,
  link,
  loaded,
  Name,
  nameOf,
  openDialog,
  Shape,
  useGet,
} from "../lib/index.js";
import { removeItems } from "../project/items.js";
import { REGION_COLOUR, useDraft } from "./drafting.js";
import { outlines } from "./geometry.js";
import { addRegion, changeRegion, editRegion } from "./region-form.js";

/** @typedef {import("../lib/index.js").Player} Player */
/** @typedef {ReturnType<typeof useRegions>} Regions */

/** @param {Player} player @param {import("../lib/index.js").StageView} view @param {boolean} isInstalled */
export function useRegions(player, view, isInstalled) {
  const source = player.source.id;
  const query = useGet("api/regions", isInstalled ? { video: source } : null);
  const events = useGet("api/events", isInstalled ? { source } : null).data ?? [];

  /** @param {number | undefined} frame */
  const settingAt = (frame) => ({ source, here: events.filter((event) => event.frame === frame) });

  const drafting = useDraft(view, async (shape, region) => {
    if (!region) return addRegion(shape, settingAt(player.shown?.index));
    await changeRegion(region, { shape }, source);
    return true;
  });
  return { query, events, settingAt, drafting };
}

/** @param {{ regions: Regions, frame?: number }} props */
export function RegionShapes({ regions: { query, drafting }, frame }) {
  const shown = (query.data ?? []).filter(
    (region) => (!region.event || region.frame === frame) && region.id !== drafting.draft?.region?.id,
  );
  /** @param {Api.RegionRow} region */
  const drawn = ({ name, shape }) =>
    outlines(shape).map((points, place) =>
      h(Shape, { points, label: place === 0 && name, colour: REGION_COLOUR, class: "dashed" }),
    );
  return h("g.regions", shown.map(drawn));
}

/** @param {{ regions: Regions, player: Player }} props */
export function RegionPanel({ regions: { query, events, settingAt, drafting }, player }) {
  const frames = events.map(({ frame }) => frame).sort((one, other) => one - other);
  const nextEvent = frames.find((frame) => frame > player.index) ?? frames.at(0);

  /** An event's region is seen and changed on its frame. @param {Api.RegionRow} region */
  const show = (region) => player.go(region.frame ?? player.index);

  /** @param {Api.RegionRow} region */
  function reshape(region) {
    show(region);
    drafting.reshape(region);
  }
  /** @param {Api.RegionRow} region */
  function edit(region) {
    show(region);
    return editRegion(region, settingAt(region.frame ?? player.index));
  }

  /** @param {Api.RegionRow} region */
  const row = (region) =>
    h(
      ".row.region",
      { key: region.id },
      h(".grow", h(Name, { text: region.name })),
      h(Scope, { region, video: "this video" }),
      h(
        Button,
        {
          kind: "small quiet",
          label: `Edit ${region.name}`,
          title: "Rename it, or give it another owner",
          onClick: () => edit(region),
        },
        "Edit",
      ),
      region.shape &&
        !region.stranded &&
        h(Button, { kind: "small quiet", label: `Reshape ${region.name}`, onClick: () => reshape(region) }, "Reshape"),
      h(RemoveRegion, { region }),
    );

  /** @param {"polygon" | "ring"} form */
  function begin(form) {
    player.go(player.index);
    drafting.begin(form);
  }

  const actions = drafting.draft
    ? [
        h(Button, { key: "cancel", kind: "small", onClick: drafting.giveUp }, "Cancel"),
        h(
          Button,
          { key: "done", kind: "small primary", disabled: !drafting.isComplete, onClick: drafting.finish },
          "Done",
        ),
      ]
    : [
        h(Button, { key: "all", kind: "small quiet", label: "All regions", onClick: showAllRegions }, "All…"),
        nextEvent !== undefined &&
          h(
            Button,
            { key: "next", kind: "small quiet", repeats: true, onClick: () => player.go(nextEvent) },
            "Next event",
          ),
        h(Button, { key: "outline", kind: "small", onClick: () => begin("polygon") }, "Outline"),
        h(Button, { key: "ring", kind: "small", onClick: () => begin("ring") }, "Ring"),
      ];
  const none =
    "Mark the rim, the food or, on an event's frame, a wing. The regions method measures what each is worth.";
  return h(
    "section.stack.tight.named-regions",
    h(".row", h("h3.grow", "Regions"), actions),
    h(
      ".scrolls",
      loaded(query, (rows) => (rows.length ? rows.map(row) : h("p.muted", none))),
    ),
  );
}

/** @param {{ region: Api.RegionRow, video: string }} props */
function Scope({ region, video }) {
  if (region.stranded) {
    return h(
      Badge,
      { kind: "warn", title: `No run uses it, as ${region.event} is gone. Give it another owner, or remove it.` },
      "no event",
    );
  }
  return h("span.muted.clip", region.event ?? (region.video ? video : "all videos"));
}

/** @param {{ region: Api.RegionRow }} props */
const RemoveRegion = ({ region }) =>
  h(
    Button,
    { kind: "small quiet", label: `Remove ${region.name}`, title: "Remove", onClick: () => removeItems([region.id]) },
    "×",
  );

const showAllRegions = () => openDialog("All regions", (close) => h(AllRegions, { close }), { wide: true });

const KINDS = { target: "the animal", others: "another animal", arena: "the arena" };

/** @param {{ close(): void }} props */
function AllRegions({ close }) {
  const query = useGet("api/regions");
  /** @param {Api.RegionRow} region */
  const video = (region) => nameOf(currentProject().sources, region.video);

  /** @param {Api.RegionRow} region */
  function show(region) {
    close();
    go("explore", { source: region.video, frame: region.frame ?? 0 });
  }

  return loaded(query, (rows) =>
    List({
      id: "explore.regions",
      noun: "region",
      rows,
      rowKey: (region) => region.id,
      search: (region) => `${region.name} ${video(region)} ${region.event ?? ""}`,
      tools: rows.length > 0 && h(Download, { href: link("api/regions/file") }),
      empty: "None yet.",
      columns: [
        { title: "Name", cell: (region) => region.name },
        { title: "A part of", cell: (region) => KINDS[region.kind] },
        { title: "Shape", cell: (region) => region.form },
        { title: "Video", kind: "name", cell: (region) => h(Name, { text: video(region) || "all videos" }) },
        { title: "Event", cell: (region) => region.event && h(Scope, { region, video: "" }) },
        {
          title: "",
          kind: "actions",
          cell: (region) => [
            region.video && h(Button, { kind: "small quiet", onClick: () => show(region) }, "Show"),
            h(RemoveRegion, { region }),
          ],
        },
      ],
    }),
  );
}
