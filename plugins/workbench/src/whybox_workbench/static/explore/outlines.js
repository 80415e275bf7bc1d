// The geometry of named regions, in frame pixels.

const circle = (x, y, radius) => Array.from({ length: 72 }, (_, step) => [x + radius * Math.cos((step * Math.PI) / 36), y + radius * Math.sin((step * Math.PI) / 36)]);

/** The outlines of a region that stays in one place. Others differ from frame to frame, and are only listed. */
export function outlines({ follows, polygon, circle: disc, ring }) {
  if (follows) return [];
  if (ring) return [circle(ring[0], ring[1], ring[3]), circle(ring[0], ring[1], ring[2])];
  return [polygon ?? (disc && circle(...disc))].filter(Boolean);
}

/** [x, y, inner radius, outer radius], from three points on one edge and one on the other. Null if the three are in line. */
export function ringThrough([a, b, c, d = a]) {
  const [[bx, by], [cx, cy]] = [b, c].map(([x, y]) => [x - a[0], y - a[1]]);
  const [area, bb, cc] = [2 * (bx * cy - by * cx), bx ** 2 + by ** 2, cx ** 2 + cy ** 2];
  if (Math.abs(area) < 1) return null;
  const [x, y] = [a[0] + (cy * bb - by * cc) / area, a[1] + (bx * cc - cx * bb) / area];
  const radii = [a, d].map((point) => Math.hypot(point[0] - x, point[1] - y));
  return [x, y, Math.min(...radii), Math.max(...radii)].map((value) => Math.round(value * 10) / 10);
}

export function holdsMiddle([x0, y0, x1, y1], points) {
  const [x, y] = [0, 1].map((axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length);
  return x >= x0 && x <= x1 && y >= y0 && y <= y1;
}
