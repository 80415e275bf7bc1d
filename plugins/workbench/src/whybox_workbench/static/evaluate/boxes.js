// What the pointer does to a box, which is [cx, cy, width, height, angle] in frame pixels and radians.

const LEAST = 2;

/** A point given in half-widths and half-heights from a box's centre. */
export function pointOn([cx, cy, width, height, angle], [u, v]) {
  const [along, across, cos, sin] = [(u * width) / 2, (v * height) / 2, Math.cos(angle), Math.sin(angle)];
  return [cx + along * cos - across * sin, cy + along * sin + across * cos];
}

export const CORNERS = [[-1, -1], [1, -1], [1, 1], [-1, 1]];
export const SIDES = [[0, -1], [1, 0], [0, 1], [-1, 0]];

export const outline = (box) => CORNERS.map((corner) => pointOn(box, corner));

export const between = (a, b) => [(a.x + b.x) / 2, (a.y + b.y) / 2, Math.abs(a.x - b.x), Math.abs(a.y - b.y), 0];

export const usable = (box) => Math.min(box[2], box[3]) >= LEAST;

/** An upright box stays within the image, and a rotated one keeps its centre there. */
export function moved([cx, cy, width, height, angle], dx, dy, image) {
  const within = (value, side, most) => {
    const margin = angle ? 0 : Math.min(side, most) / 2;
    return Math.min(Math.max(value, margin), most - margin);
  };
  return [within(cx + dx, width, image.width), within(cy + dy, height, image.height), width, height, angle];
}

/** The handle at [u, v] is brought to a point, and the opposite one stays. */
export function resized(box, [u, v], { x, y }) {
  const [[ax, ay], angle] = [pointOn(box, [-u, -v]), box[4]];
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  const width = u ? Math.max(LEAST, u * ((x - ax) * cos + (y - ay) * sin)) : box[2];
  const height = v ? Math.max(LEAST, v * ((y - ay) * cos - (x - ax) * sin)) : box[3];
  return [...pointOn([ax, ay, width, height, angle], [u, v]), width, height, angle];
}

export const turned = (box, angle) => box.with(4, box[4] + angle);

/** With its top towards a point. */
export const facing = (box, { x, y }) => box.with(4, Math.atan2(y - box[1], x - box[0]) + Math.PI / 2);
