// What the last change to the project had to say. It stays until it is closed, or the next change begins.

import { Button, h, isCancellation, Notice, pickPath, Refusal, signal } from "../lib/index.js";

const news = signal(/** @type {Api.ProjectNews | null} */ (null));

/** @param {Partial<Api.ProjectNews>} said */
export function tell(said) {
  news.value = { summary: "", notes: [], failures: [], ...said };
}

export function forget() {
  news.value = null;
}

/** Tell how some work has ended, also if it was refused. @param {Promise<Api.ProjectNews>} work */
export async function tellOf(work) {
  forget();
  try {
    tell(await work);
  } catch (error) {
    if (isCancellation(error)) return;
    if (!(error instanceof Refusal)) throw error;
    tell({ failures: [error.message] });
  }
}

/**
 * Ask for a path, and tell what `act` made of it. A refusal is shown in the dialog while that is open.
 * Gives whether it was done.
 * @param {Omit<Parameters<typeof pickPath>[0], "use">} picking @param {(path: string) => Promise<Api.ProjectNews>} act
 */
export async function withPath(picking, act) {
  let isOpen = true;
  /** @param {string} path */
  async function use(path) {
    forget();
    try {
      tell(await act(path));
    } catch (error) {
      if (isOpen || !(error instanceof Refusal)) throw error;
      tell({ failures: [error.message] });
    }
  }
  const path = await pickPath({ ...picking, use });
  isOpen = false;
  return path !== undefined;
}

export function News() {
  if (!news.value) return null;
  const { summary, notes, failures } = news.value;
  /** @param {string[]} texts */
  const lines = (texts) => texts.map((text) => h("p", text));
  return h(
    ".news.row",
    h(
      ".stack.tight.grow",
      (summary || notes.length > 0) && h(Notice, { kind: "info" }, h("strong", summary), lines(notes)),
      failures.length > 0 && h(Notice, { kind: "bad" }, lines(failures)),
    ),
    h(Button, { kind: "quiet", label: "Close the message", onClick: forget }, "×"),
  );
}
