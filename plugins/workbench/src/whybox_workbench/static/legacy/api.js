// Asking the server. Addresses are relative ("api/..."), which is how they carry the token.

/** A failure that the server has put in words. */
export class Refusal extends Error {
  constructor({ code, message }, status) {
    super(message);
    Object.assign(this, { code, status, refused: true });
  }
}

/** url`api/runs/${id}` escapes what is put in. */
export const url = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

export async function request(address, options) {
  const reply = await fetch(address, options).catch((error) => {
    if (error.name === "AbortError") throw error;
    const message = "The workbench does not answer. Start `whybox view` again, and open the new address.";
    throw new Refusal({ code: "offline", message });
  });
  if (reply.ok) return reply;
  const isJson = reply.headers.get("content-type")?.includes("json");
  throw new Refusal(isJson ? await reply.json() : { code: "refused", message: await reply.text() }, reply.status);
}

export async function get(address, query, options) {
  const given = Object.entries(query ?? {}).filter(([, value]) => value != null);
  return (await request(given.length ? `${address}?${new URLSearchParams(given)}` : address, options)).json();
}

/** `options` are those of fetch, such as `method`, `signal` and `keepalive`. */
export async function post(address, body = {}, options) {
  const json = { headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  return (await request(address, { method: "POST", ...json, ...options })).json();
}

export const picture = async (address) => createImageBitmap(await (await request(address)).blob());

export const frameAddress = (source, index) => url`api/sources/${source}/frames/${index}`;

/** Wrap an async function so that one call runs at a time, and of those that wait only the newest. */
export function newestOnly(work) {
  let waiting = null;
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
    return (running ??= drain());
  };
}
