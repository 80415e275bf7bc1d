// The one source of truth. Whatever a screen shows is asked for here, and again whenever the server tells of a change.

import { get, isCancellation, link, newestOnly, pause, picture, Refusal, request } from "./api.js";
import { signal, useLayoutEffect, useMemo, useRef, useState } from "./view.js";

const PULSE_MS = 500;

/** The overview, which is null only before the first screen is shown. */
export const overview = signal(/** @type {Api.ProjectOverview | null} */ (null));
/** The jobs that are not over, and the last few that are. */
export const listedJobs = signal(/** @type {Api.Pulse["jobs"]} */ ([]));
/** Why the page cannot follow the server. */
export const outage = signal(/** @type {Error | null} */ (null));

/** @type {Set<() => Promise<void>>} */
const followers = new Set();
/** @type {number | null} */
let revision = null;
/** @type {Promise<unknown>} */
let catchingUp = Promise.resolve();

export function currentProject() {
  if (!overview.value) throw new Error("The project has not been read yet.");
  return overview.value;
}

/** @template T @param {Signal<T>} held @param {T} value */
function setIfChanged(held, value) {
  if (JSON.stringify(held.peek()) !== JSON.stringify(value)) held.value = value;
}

const takePulse = newestOnly(async () => {
  try {
    const pulse = await get("api/pulse");
    if (pulse.revision !== revision) {
      catchingUp = Promise.all([...followers].map((ask) => ask()));
      setIfChanged(overview, await get("api/project"));
      revision = pulse.revision;
    }
    setIfChanged(listedJobs, pulse.jobs);
    outage.value = null;
  } catch (error) {
    revision = null;
    outage.value = /** @type {Error} */ (error);
  }
});

/** Wait until the page has the server's present state. */
export async function refresh() {
  await takePulse();
  await catchingUp;
}

/** Keep up with the server for as long as the page is open. */
export async function followServer() {
  document.addEventListener("visibilitychange", takePulse);
  for (;;) {
    await takePulse();
    await pause(document.hidden || outage.peek() ? 6 * PULSE_MS : PULSE_MS);
  }
}

/**
 * What `load` gives for the present `key`. One request is under way at a time, so a late reply cannot overwrite a newer.
 * @template T
 * @param {string | null} key Nothing is loaded while it is null.
 * @param {(signal: AbortSignal) => Promise<T>} load
 * @param {{ follow?: boolean, keep?: boolean }} [options] Whether to load again at each change, and whether to show
 *   the previous key's data meanwhile.
 * @returns {Query<T>}
 */
export function useLoad(key, load, { follow = false, keep = false } = {}) {
  const [last, setLast] = useState(/** @type {{ key: string, data?: T, error?: Error } | null} */ (null));
  const newLine = () => ({
    stop: new AbortController(),
    inTurn: newestOnly((/** @type {() => Promise<void>} */ work) => work()),
  });
  const unanswered = useMemo(() => signal(0), []);
  const line = useMemo(newLine, [keep && key !== null ? "" : key]);

  useLayoutEffect(
    () => () => {
      line.stop.abort();
      setLast(null);
    },
    [line],
  );
  useLayoutEffect(() => {
    if (key === null) return;
    const { signal } = line.stop;
    const ask = () =>
      line.inTurn(async () => {
        try {
          const data = await load(signal);
          if (!signal.aborted) setLast((old) => (old?.key === key && old.data === data ? old : { key, data }));
        } catch (error) {
          if (signal.aborted || isCancellation(error)) return;
          const offline = error instanceof Refusal && error.code === "offline"; // the page's banner says so
          setLast((old) => (offline && old?.key === key ? old : { key, error: /** @type {Error} */ (error) }));
        }
      });
    ask();
    async function askAgain() {
      unanswered.value += 1;
      await ask();
      unanswered.value -= 1;
    }
    if (follow) followers.add(askAgain);
    return () => void followers.delete(askAgain);
  }, [key, line, follow]);

  const shown = key !== null && (keep || last?.key === key) ? last : null;
  return {
    data: shown?.data,
    error: shown?.error ?? null,
    loading: key !== null && last?.key !== key,
    // Only a component that reads this is redrawn for it.
    get refreshing() {
      return unanswered.value > 0;
    },
  };
}

/**
 * A route's reply, which follows the server. An equal reply is the same object as before.
 * @template {keyof Api.GET} Route
 * @param {Route} route
 * @param {Api.GET[Route]["args"] | null} [args] With null, nothing is asked.
 * @param {{ follow?: boolean, keep?: boolean }} [options]
 * @returns {Query<Reply<Route>>}
 */
export function useGet(route, args, { follow = true, keep = false } = {}) {
  const address = args === null ? null : link(route, args);
  const previous = useRef({ text: "", data: /** @type {any} */ (undefined) });
  /** @param {AbortSignal} signal */
  async function load(signal) {
    const text = await (await request(address ?? "", { signal })).text();
    if (text !== previous.current.text) previous.current = { text, data: JSON.parse(text) };
    return previous.current.data;
  }
  return useLoad(address, load, { follow, keep });
}

/**
 * The picture at an address, for a `Stage`.
 * @param {string | null} address @param {{ follow?: boolean, keep?: boolean }} [options]
 */
export const usePicture = (address, options) =>
  useLoad(address, (signal) => picture(address ?? "", { signal }), options);
