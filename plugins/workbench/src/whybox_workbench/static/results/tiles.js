// The gallery's tiles, in the order and with the filters that the address names.

export const ALL = "all";

/** What has no number comes last. @param {number | null} value @param {1 | -1} sign */
const rank = (value, sign) => (value === null ? Infinity : sign * value);

/** @type {Record<string, { label: string, key(tile: Api.Tile): number }>} */
export const ORDERS = {
  "": { label: "In order", key: () => 0 },
  lowest: { label: "Lowest score first", key: (tile) => rank(tile.score, 1) },
  highest: { label: "Highest score first", key: (tile) => rank(tile.score, -1) },
  drop: { label: "Largest drop first", key: (tile) => rank(tile.drop, -1) },
};

/** @param {readonly Api.Tile[]} tiles @param {Params} params */
export function arrange(tiles, { class: className, source, status, order = "" }) {
  const { key } = ORDERS[Object.hasOwn(ORDERS, order) ? order : ""];
  return tiles
    .filter((tile) => !className || tile.class_name === className)
    .filter((tile) => !source || tile.source === source)
    .filter((tile) => !status || (tile.reason === null) === (status === "ok"))
    .sort((one, other) => key(one) - key(other) || 0);
}
