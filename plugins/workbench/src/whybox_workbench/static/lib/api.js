// Asking the server. Addresses are relative ("api/..."), which is how they carry the token.

/** A failure that the server has put in words. */
export class Refusal extends Error {
  /** @param {Api.Failure} failure @param {number} [status] */
  constructor({ code, message }, status) {
    super(message);
    this.code = code;
    this.status = status;
  }
}

/** What is thrown where the user has cancelled. Nobody is shown it. */
export const cancellation = () => new DOMException("It was cancelled.", "AbortError");

/** @param {unknown} error */
export const isCancellation = (error) => error instanceof DOMException && error.name === "AbortError";

/**
 * A route with its path parameters filled in, and the arguments that are left.
 * @param {string} route @param {object} args
 */
export function filled(route, args) {
  const rest = /** @type {Record<string, unknown>} */ ({ ...args });
  const path = route.replace(/{(\w+)}/g, (_, name) => {
    const value = String(rest[name]);
    delete rest[name];
    return value.split("/").map(encodeURIComponent).join("/");
  });
  return { path, rest };
}

/** A list repeats its name, and what is null is left out. @param {string} path @param {object} values */
export function withQuery(path, values) {
  const pairs = Object.entries(values).flatMap(([name, value]) => [value ?? []].flat().map((one) => [name, `${one}`]));
  return pairs.length ? `${path}?${new URLSearchParams(pairs)}` : path;
}

/**
 * The address of a GET.
 * @template {keyof Api.GET} Route
 * @param {Route} route @param {Api.GET[Route]["args"]} [args]
 */
export function link(route, args) {
  const { path, rest } = filled(route, args ?? {});
  return withQuery(path, rest);
}

/** @param {string} address @param {RequestInit} [options] */
export async function request(address, options) {
  const reply = await fetch(address, options).catch((error) => {
    if (isCancellation(error)) throw error;
    const message = "The workbench does not answer. Start `whybox view` again, and open the new address.";
    throw new Refusal({ code: "offline", message });
  });
  if (reply.ok) return reply;
  const isJson = reply.headers.get("content-type")?.includes("json");
  throw new Refusal(isJson ? await reply.json() : { code: "refused", message: await reply.text() }, reply.status);
}

/**
 * Ask once. What a screen shows comes from `useGet`.
 * @template {keyof Api.GET} Route
 * @param {Route} route @param {Api.GET[Route]["args"]} [args] @param {RequestInit} [options]
 * @returns {Promise<Reply<Route>>}
 */
export const get = async (route, args, options) => (await request(link(route, args), options)).json();

/** @param {string} address @param {RequestInit} [options] */
export const picture = async (address, options) => createImageBitmap(await (await request(address, options)).blob());

/**
 * Wrap an async function so that one call runs at a time, and of those that wait only the newest.
 * @template {unknown[]} Given
 * @param {(...given: Given) => Promise<unknown>} work
 * @returns {(...given: Given) => Promise<void>}
 */
export function newestOnly(work) {
  /** @type {Given | null} */
  let waiting = null;
  /** @type {Promise<void> | null} */
  let running = null;
  async function drain() {
    try {
      while (waiting) {
        const given = waiting;
        waiting = null;
        await work(...given).catch((error) => {
          if (!waiting) throw error;
        });
      }
    } finally {
      running = null;
    }
  }
  return (...given) => {
    waiting = given;
    running ??= drain();
    return running;
  };
}

/** @param {number} ms */
export const pause = (ms) => new Promise((resume) => setTimeout(resume, ms));
