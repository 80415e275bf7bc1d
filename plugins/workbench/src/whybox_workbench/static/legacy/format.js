// Numbers in words.

export const count = (number, one, many = `${one}s`) => `${number.toLocaleString("en")} ${number === 1 ? one : many}`;

export const fixed = (value, digits = 3) => (value == null ? "–" : value.toFixed(digits).replace(/^-(?=[0.]+$)/, "").replace("-", "−"));

/** Four significant digits, however small the value. */
export const precise = (value) => (value == null ? "–" : String(Number(value.toPrecision(4))).replace(/^-/, "−"));

export function duration(seconds) {
  if (seconds < 90) return `${Math.max(1, Math.round(seconds))} s`;
  const minutes = Math.round(seconds / 60);
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export function clock(seconds) {
  const hundredths = Math.round(seconds * 100);
  return `${Math.floor(hundredths / 6000)}:${((hundredths % 6000) / 100).toFixed(2).padStart(5, "0")}`;
}

export const date = (iso) => new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
