// Asking the server to change something.

import { cancellation, filled, Refusal, request, withQuery } from "./api.js";
import { confirm } from "./dialogs.js";
import { refresh } from "./store.js";

/**
 * If it would overwrite something, the user is asked first. The screen then catches up by itself.
 * @template {keyof Api.POST} Route
 * @param {Route} route
 * @param {Api.POST[Route]["args"]} [args] The path's parameters and the body's fields.
 * @param {{ query?: Api.POST[Route]["query"], keepalive?: boolean }} [options]
 * @returns {Promise<Api.POST[Route]["reply"]>}
 */
export async function post(route, args, { query, keepalive } = {}) {
  const { path, rest } = filled(route, args ?? {});

  /** @param {object} body */
  async function send(body) {
    const json = { headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
    try {
      return await (await request(withQuery(path, query ?? {}), { method: "POST", keepalive, ...json })).json();
    } finally {
      refresh();
    }
  }

  try {
    return await send(rest);
  } catch (error) {
    if (!(error instanceof Refusal && error.code === "already_there")) throw error;
    if (!(await confirm({ title: "Replace it?", text: error.message, verb: "Replace" }))) throw cancellation();
    return send({ ...rest, replace: true });
  }
}
