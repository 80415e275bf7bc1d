// Answering one question about many pictures by key: yes, no, or cannot tell.

import { picture } from "./api.js";
import { Button } from "./controls.js";
import { useKeys } from "./keys.js";
import { Badge, Notice } from "./notices.js";
import { refresh } from "./store.js";
import { h, useLayoutEffect, useMemo, useRef, useSignal } from "./view.js";

/** @typedef {"yes" | "no" | "unsure"} Mark */
/** @typedef {{ id: string, picture: string, caption: Children, answer: Mark | null }} MarkingItem */

const AHEAD = 5;
const BEHIND = 3;
/** @type {{ mark: Mark, key: string, label: string }[]} */
const CHOICES = [
  { mark: "yes", key: "y", label: "Yes" },
  { mark: "no", key: "n", label: "No" },
  { mark: "unsure", key: "u", label: "Cannot tell" },
];

/**
 * It starts at the first item without an answer, and shows `done` after the last, once all answers are saved.
 * `save` is called at once for each answer, one at a time and in order. Give it a new `key` to start afresh.
 * @param {{ question: Children, items: readonly MarkingItem[], save(item: MarkingItem, answer: Mark): Promise<unknown>,
 *   done: Children, unsure?: boolean }} props `unsure` is whether "Cannot tell" is offered.
 */
export function Marking({ question, items, save, done, unsure = true }) {
  const offered = CHOICES.filter(({ mark }) => unsure || mark !== "unsure");
  const current = useSignal(items.find((item) => !item.answer)?.id ?? null);
  const found = items.findIndex((item) => item.id === current.value);
  const place = found < 0 ? items.length : found;
  /** @type {MarkingItem | undefined} */
  const item = items[place];
  const shown = usePictures(items, place);
  const { answerOf, give, saving, problem } = useAnswers(save, (failed) => {
    current.value = failed.id;
  });
  const isVisible = shown instanceof ImageBitmap;

  /** @param {number} by */
  function step(by) {
    current.value = items[Math.max(0, place + by)]?.id ?? null;
  }
  /** @param {Mark} mark */
  function answer(mark) {
    if (!item || !isVisible) return;
    give(item, mark);
    step(1);
  }

  /** A key that is held down would answer for pictures that nobody has looked at. @param {Mark} mark */
  const onPress = (mark) => (/** @type {KeyboardEvent} */ event) => event.repeat || answer(mark);
  useKeys({
    ...Object.fromEntries(offered.map(({ key, mark }) => [key, onPress(mark)])),
    ArrowLeft: () => step(-1),
    Backspace: () => step(-1),
    ArrowRight: () => step(1),
  });

  const answered = items.filter(answerOf).length;
  const choices = offered.map(({ mark, key, label }) =>
    h(
      Button,
      {
        key,
        label,
        repeats: true,
        disabled: !isVisible,
        pressed: item && answerOf(item) === mark,
        onClick: () => answer(mark),
      },
      label,
      h("kbd", key.toUpperCase()),
    ),
  );
  return h(
    ".marking",
    { "data-item": item?.id, "data-ready": isVisible },
    h(
      ".row",
      h("h1.grow", question),
      h("span.muted.number.tally", `${answered} of ${items.length} answered`),
      h(Badge, { kind: saving ? "info" : "good" }, saving ? "saving" : "saved"),
    ),
    h("progress", { value: answered, max: items.length }),
    problem && h(Notice, { kind: "bad" }, `Your answer for this picture was not saved. ${problem}`),
    h(".marking-picture", item ? h(Shown, { shown }) : !saving && done),
    h(".row.muted.marking-caption", item && [h("span.number", `${place + 1}.`), item.caption]),
    h(
      ".row.marking-choices",
      h(
        Button,
        { label: "Back", repeats: true, disabled: place === 0, onClick: () => step(-1) },
        h("kbd", "←"),
        "Back",
      ),
      choices,
      h(Button, { label: "Skip", repeats: true, disabled: !item, onClick: () => step(1) }, "Skip", h("kbd", "→")),
    ),
  );
}

/**
 * The answers that the server does not list yet, and the saving of them.
 * @param {(item: MarkingItem, answer: Mark) => Promise<unknown>} save @param {(item: MarkingItem) => void} onFailure
 */
function useAnswers(save, onFailure) {
  const given = useSignal(/** @type {Record<string, { mark: Mark } | undefined>} */ ({}));
  const waiting = useSignal(0);
  const problem = useSignal("");
  const queue = useRef(Promise.resolve());

  /** @param {MarkingItem} item @param {Mark} mark */
  function give(item, mark) {
    const entry = { mark };
    function forget() {
      if (given.value[item.id] === entry) given.value = { ...given.value, [item.id]: undefined };
    }
    async function send() {
      try {
        await save(item, mark);
        refresh().then(forget);
      } catch (error) {
        forget();
        if (!problem.value) onFailure(item);
        problem.value ||= /** @type {Error} */ (error).message;
      }
      waiting.value -= 1;
    }
    given.value = { ...given.value, [item.id]: entry };
    waiting.value += 1;
    problem.value = "";
    queue.current = queue.current.then(send);
  }

  /** @param {MarkingItem} item */
  const answerOf = (item) => given.value[item.id]?.mark ?? item.answer;
  return { answerOf, give, saving: waiting.value > 0, problem: problem.value };
}

/**
 * The picture at a place, or why there is none. The next ones are fetched meanwhile, in their order, as suits a video.
 * @param {readonly MarkingItem[]} items @param {number} place
 */
function usePictures(items, place) {
  const held = useSignal(/** @type {Map<string, ImageBitmap | Error>} */ (new Map()));
  const asked = useMemo(() => /** @type {Map<string, Promise<ImageBitmap | Error>>} */ (new Map()), []);
  const wanted = items.slice(place, place + AHEAD + 1).map((item) => item.picture);
  const near = [...items.slice(Math.max(0, place - BEHIND), place).map((item) => item.picture), ...wanted];

  useLayoutEffect(() => {
    let isCurrent = true;
    for (const address of asked.keys()) if (!near.includes(address)) asked.delete(address);
    async function fetchInTurn() {
      for (const address of wanted) {
        const coming = asked.get(address) ?? picture(address).catch((/** @type {Error} */ error) => error);
        asked.set(address, coming);
        const result = await coming;
        if (result instanceof Error) asked.delete(address); // it is tried again at the next step
        if (!isCurrent) return;
        held.value = new Map([...held.value].filter(([other]) => near.includes(other))).set(address, result);
      }
    }
    fetchInTurn();
    return () => {
      isCurrent = false;
    };
  }, [wanted.join(" ")]);
  return held.value.get(wanted[0]);
}

/** @param {{ shown: ImageBitmap | Error | undefined }} props */
function Shown({ shown }) {
  const ref = useRef(/** @type {HTMLCanvasElement | null} */ (null));
  useLayoutEffect(() => {
    if (shown instanceof ImageBitmap) ref.current?.getContext("2d")?.drawImage(shown, 0, 0);
  }, [shown]);
  if (shown instanceof Error) return h(Notice, { kind: "bad" }, shown.message);
  if (!shown) return h("p.muted.loading", "Loading…");
  return h("canvas", {
    ref,
    width: shown.width,
    height: shown.height,
    role: "img",
    "aria-label": "The picture to judge",
  });
}
