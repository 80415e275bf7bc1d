// Project: the videos, models and events of a study, and all that has been stored or removed.

import { address, Button, h, Jobs, loaded, Name, Notice, Segments, setParams, useGet } from "../lib/index.js";
import { addModel, addVideos, checkFiles, MissingFiles } from "./adding.js";
import { Events } from "./events.js";
import { Models } from "./models.js";
import { News } from "./news.js";
import { Removed, Stored, Tables } from "./stored.js";
import { Videos } from "./videos.js";

/** @param {ScreenProps} props */
export function Screen({ project, params }) {
  const { sources: videos, models } = project;
  const tables = useGet("api/project/tables");
  const removals = useGet("api/removals");
  const views = [
    { key: "videos", title: "Videos", total: videos.length, show: () => h(Videos, { videos }) },
    { key: "models", title: "Models", total: models.length, show: () => h(Models, { models }) },
    {
      key: "tables",
      title: "Tables",
      total: tables.data?.length,
      show: () => loaded(tables, (rows) => h(Tables, { tables: rows, hasVideos: videos.length > 0 })),
    },
    { key: "events", title: "Events", total: project.events, show: () => h(Events, { project }) },
    { key: "stored", title: "Stored", show: () => h(Stored) },
    {
      key: "removed",
      title: "Removed",
      total: removals.data?.length,
      show: () => loaded(removals, (rows) => h(Removed, { removals: rows })),
    },
  ];
  const view = views.find(({ key }) => key === params.view) ?? views[0];
  const options = views.map(({ key, title, total }) => [key, total ? `${title} ${total.toLocaleString("en")}` : title]);
  const files = [...videos, ...models, ...(tables.data ?? [])];
  const isReady = videos.length > 0 && models.length > 0;

  return h(
    ".page",
    h(
      ".row",
      h(Segments, { label: "Lists", options, value: view.key, onChange: (key) => setParams({ view: key }) }),
      h(".grow.muted.small-text", h(Name, { text: project.root })),
      files.length > 0 &&
        h(
          Button,
          { onClick: checkFiles, title: "Tell whether any has changed, and find those that have moved" },
          "Check the files",
        ),
      h(Button, { kind: videos.length ? "" : "primary", onClick: addVideos }, "Add videos…"),
      h(Button, { kind: videos.length && !models.length ? "primary" : "", onClick: addModel }, "Add a model…"),
    ),
    h(MissingFiles, { files }),
    h(Jobs, { kind: ["add", "events"] }),
    h(News),
    isReady && !project.events && h(NextStep, { hasAnimals: videos.some((video) => video.unit_id) }),
    h("section.card", { key: view.key }, view.show()),
  );
}

/** @param {{ hasAnimals: boolean }} props */
function NextStep({ hasAnimals }) {
  return h(
    Notice,
    { kind: "good" },
    "The project is ready. ",
    !hasAnimals && "If some videos show the same animal, or you have groups, use “Animals and groups…” under Videos. ",
    "You can now ",
    h("a", { href: address("questions") }, "answer the five questions"),
    ", or ",
    h("a", { href: address("explore") }, "explore a video"),
    ".",
  );
}
