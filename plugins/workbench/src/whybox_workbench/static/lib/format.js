// Numbers and names in words.

/** @param {number} number @param {string} one @param {string} [many] */
export const count = (number, one, many = `${one}s`) => `${number.toLocaleString("en")} ${number === 1 ? one : many}`;

/** @param {number | null | undefined} value */
export function fixed(value, digits = 3) {
  if (value == null) return "–";
  const text = value.toFixed(digits);
  return text.replace("-", Number(text) === 0 ? "" : "−");
}

/** Four significant digits, however small the value. @param {number | null | undefined} value */
export const precise = (value) => (value == null ? "–" : String(Number(value.toPrecision(4))).replace(/^-/, "−"));

/** @param {number | null | undefined} share */
export const percent = (share, digits = 0) => (share == null ? "–" : `${fixed(100 * share, digits)}%`);

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 90) return `${Math.max(1, Math.round(seconds))} s`;
  const minutes = Math.round(seconds / 60);
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** @param {number} seconds */
export function clock(seconds) {
  const hundredths = Math.round(seconds * 100);
  return `${Math.floor(hundredths / 6000)}:${((hundredths % 6000) / 100).toFixed(2).padStart(5, "0")}`;
}

/** @param {string | null | undefined} iso */
export const date = (iso) =>
  iso ? new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" }) : "–";

/** @param {string} text */
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {readonly { id: string, name: string }[]} records @param {string | null | undefined} id */
export const nameOf = (records, id) => records.find((record) => record.id === id)?.name ?? id ?? "";

/**
 * The record of this id, or else the first.
 * @template {{ id: string }} T
 * @param {readonly T[]} records @param {string | null | undefined} id
 * @returns {T | undefined}
 */
export const chosen = (records, id) => records.find((record) => record.id === id) ?? records[0];
