// The explanation of the detection that was clicked last, in ever finer maps. Only keeping it writes anything.

import {
  address,
  Button,
  cancel,
  fixed,
  follow,
  h,
  isCancellation,
  JobBar,
  Notice,
  post,
  useEffect,
  useLayoutEffect,
  useState,
  Viewer,
} from "../lib/index.js";

/** Requests must reach the server in their order, as a later one cancels an earlier. @type {Promise<unknown>} */
let lastSent = Promise.resolve();

/** @template T @param {() => Promise<T>} send */
function inOrder(send) {
  const sent = lastSent.then(send, send);
  lastSent = sent;
  return sent;
}

/**
 * Have the server get the model ready for the first click, which it can finish once a frame has a detection.
 * @param {import("../lib/index.js").Player} player
 */
export function useWarmUp(player) {
  const [hasDetected, setHasDetected] = useState(false);
  if (!hasDetected && player.shown?.detections?.length) setHasDetected(true);
  useEffect(() => {
    const { source, model, index: frame } = player;
    if (model) inOrder(() => post("api/explore/warm", { source: source.id, model, frame }));
  }, [player, hasDetected]);
}

/** @param {Api.ClickMap} map */
function caption({ stage, method, baseline }) {
  if (method === "odam") return "First look, by ODAM, which follows the gradients of this one detection.";
  const name = {
    first: "First look, by a coarse occlusion.",
    quick: "Occlusion, with patches that do not overlap.",
    full: "Occlusion.",
  };
  return `${name[stage]} Hidden with “${baseline}”. Hiding a red area lowers the score, and a blue one raises it.`;
}

/** @param {{ click: Api.Click | null, target?: Api.FrameDetection }} props */
export const Explanation = ({ click, target }) =>
  h(
    "section.stack.tight.explanation",
    h("h3", "Why this score?"),
    click && target
      ? h(Maps, { key: JSON.stringify(click), click, target })
      : h("p.muted", "Click a detection to see which pixels its score rests on."),
  );

/** @param {{ click: Api.Click, target: Api.FrameDetection }} props */
function Maps({ click, target }) {
  const { map, job, problem, again } = useClickMaps(click);
  const [kept, setKept] = useState(/** @type {Api.MapId | null} */ (null));
  const keep = async () => setKept(await follow(await post("api/explore/keep", click)));
  const keeping = kept
    ? h("a", { href: address("results", { ...kept }) }, `Kept as ${kept.event}`)
    : h(
        Button,
        {
          kind: "small",
          onClick: keep,
          title: "Save this map in Results. The event stays apart from the study's sample.",
        },
        "Keep",
      );

  return h(
    ".stack.tight",
    { "data-stage": map?.stage },
    h(
      ".row.title",
      h("strong.clip", `${target.class_name} ${fixed(target.score, 2)}`),
      h("span.muted.grow", `frame ${click.frame}`),
      map?.stage === "full" && keeping,
    ),
    map && h(Viewer, { map, panels: ["overlay"], keep: true }),
    map && h("p.muted.caption", caption(map)),
    job && h(JobBar, { job }),
    problem && h(Notice, { kind: "bad" }, problem),
    again && h(Button, { kind: "small", onClick: again }, "Measure again"),
  );
}

/** The finest map so far, the job while it goes on, and a way to begin `again` if it has stopped. @param {Api.Click} click */
function useClickMaps(click) {
  const [map, setMap] = useState(/** @type {Api.ClickMap | null} */ (null));
  const [job, setJob] = useState(/** @type {Api.JobState<Api.ClickMap> | null} */ (null));
  const [problem, setProblem] = useState("");
  const [attempts, setAttempts] = useState(0);
  const [stopped, setStopped] = useState(false);

  useLayoutEffect(() => {
    const left = new AbortController();
    const started = inOrder(() => post("api/explore/explain", click));
    let isOver = false;
    setProblem("");
    setStopped(false);

    /** @param {Api.JobState<Api.ClickMap>} state */
    function onUpdate(state) {
      setJob(state);
      setMap(state.result);
    }
    async function explain() {
      try {
        setMap(await follow(await started, { signal: left.signal, onUpdate }));
      } catch (error) {
        setStopped(true);
        if (!isCancellation(error)) setProblem(/** @type {Error} */ (error).message);
      }
      isOver = true;
      setJob(null);
    }

    explain();
    return () => {
      left.abort();
      if (!isOver) started.then(cancel, () => {});
    };
  }, [attempts]);
  return { map, job, problem, again: stopped && (() => setAttempts(attempts + 1)) };
}
