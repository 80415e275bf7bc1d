// Behaviour: the ethogram of each video, a check of the share against a person's marks, and the kept read-outs.

import {
  activeJobs,
  address,
  Button,
  count,
  Empty,
  Field,
  Fragment,
  follow,
  h,
  Jobs,
  loaded,
  post,
  Segments,
  Select,
  setParams,
  useEffect,
  useGet,
  useKept,
  useLayoutEffect,
  useModelChoice,
} from "../lib/index.js";
import { Checking } from "./checking.js";
import { Explorer } from "./explorer.js";
import { MEASURING, measure, TABLES } from "./measuring.js";
import { Results } from "./results.js";

const VIEWS = [
  ["ethogram", "Ethogram"],
  ["marking", "Check and correct"],
  ["results", "Results"],
];

/** @param {ScreenProps} props */
export function Screen({ project, params }) {
  const videos = project.sources.filter(({ kind }) => kind === "video");
  const hasTables = videos.some(({ tables }) => tables > 0);
  const { model, choose } = useModelChoice(params.model);
  const wantsTables = useKept("behaviour.tables", true);
  useLayoutEffect(() => {
    if (!params.model) return;
    wantsTables.value = params.model === TABLES;
    if (params.model === TABLES) setParams({ model: null });
  }, [params.model]);
  const source = hasTables && (wantsTables.value || !model) ? TABLES : model?.id;
  const state = useGet("api/behaviour/detections", source && videos.length ? { model: source } : null);
  const held = state.data?.held;
  const wanted = useKept("behaviour.class", "");
  const className = held?.classes.find((name) => name === wanted.value) ?? held?.classes[0] ?? "";
  const view = VIEWS.find(([name]) => name === params.view)?.[0] ?? "ethogram";

  /** @param {string} id */
  function chooseSource(id) {
    wantsTables.value = id === TABLES;
    if (id !== TABLES) choose(id);
    setParams({ id: null });
  }

  function content() {
    if (view === "results") return h(Results, { params, source });
    if (!source || !videos.length) {
      const text = "To measure a behaviour, whybox needs videos, and a model or YORU's detection tables.";
      return h(
        Empty,
        { title: "Add videos and a model", text },
        h("a.button.primary", { href: address("project") }, "Go to Project"),
      );
    }
    return loaded(state, ({ held, stored }) => {
      if (!held) return h(Start, { key: source, source, stored, videos });
      return h(view === "marking" ? Checking : Explorer, { source, held, className, params });
    });
  }

  const sources = [
    ...(hasTables ? [[TABLES, "The videos' tables"]] : []),
    ...project.models.map(({ id, name }) => [id, name]),
  ];
  const classes = held?.classes.map((name) => [name, name]);
  return h(
    Fragment,
    null,
    h(
      ".toolbar",
      h(Segments, { label: "View", options: VIEWS, value: view, onChange: (view) => setParams({ view }) }),
      source &&
        h(Field, { label: "Detections of" }, h(Select, { options: sources, value: source, onChange: chooseSource })),
      classes &&
        view !== "results" &&
        h(
          Field,
          { label: "Behaviour" },
          h(Select, {
            options: classes,
            value: className,
            onChange(name) {
              wanted.value = name;
            },
          }),
        ),
    ),
    content(),
  );
}

/**
 * Detecting on whole videos can take hours, so it waits for a click. What the project has stored is read at once.
 * @param {{ source: string, stored: boolean, videos: Api.SourceRow[] }} props
 */
function Start({ source, stored, videos }) {
  const read = async () => follow(await post("api/behaviour/detections", { model: source }));
  useEffect(() => {
    if (stored && !activeJobs({ kind: MEASURING, subject: source }).length) read();
  }, [stored]);

  const frames = videos.reduce((sum, video) => sum + (video.frame_count ?? 0), 0);
  const all = `${count(videos.length, "video")}, with ${count(frames, "frame")}`;
  const text =
    source === TABLES
      ? `whybox reads the detection tables of ${all}. If the project has a model, it looks at those without a table.`
      : `The model looks at ${all}. What it finds is stored, so you can stop and go on later.`;
  const isBusy = activeJobs({ subject: source }).some(({ kind }) => !kind || MEASURING.includes(kind));
  return h(
    ".start",
    h(
      Empty,
      { title: "How long, how often and how soon?", text },
      !isBusy && h(Button, { kind: "primary", onClick: stored ? read : () => measure(source) }, "Measure"),
    ),
    isBusy && h(Jobs, { subject: source }),
  );
}
