// Where the numbers of a search's hits go: beside their spots, so that none covers a hit or another.

/** The least distance from a badge's centre to another badge's, or to a hit. */
const GAP_PIXELS = 27;
/** The offsets to try: circles around the spot, from the inside out and each from the top. */
const OFFSETS = [1, 2, 3, 4].flatMap((circle) =>
  Array.from({ length: 6 * circle }, (_, at) => {
    const [angle, reach] = [(2 * Math.PI * at) / (6 * circle), (GAP_PIXELS + 1) * circle];
    return /** @type {Spot} */ ([reach * Math.sin(angle), -reach * Math.cos(angle)]);
  }),
);

/**
 * For each hit's pixel, its badge's offset, or null if the hit is out of sight. The best come first,
 * and so get the nearest places.
 * @param {(Spot | null)[]} pixels @param {{width: number, height: number}} size
 */
export function badgeOffsets(pixels, { width, height }) {
  /** @param {Spot} pixel */
  const isInside = ([x, y], margin = 0) => Math.min(x, y, width - x, height - y) >= margin;
  const taken = pixels.flatMap((pixel) => (pixel ? [pixel] : []));
  /** @param {Spot} pixel */
  const isFree = ([x, y]) =>
    isInside([x, y], GAP_PIXELS / 2) &&
    taken.every((other) => Math.hypot(other[0] - x, other[1] - y) >= GAP_PIXELS);
  return pixels.map((pixel) => {
    if (!pixel || !isInside(pixel)) return null;
    const [x, y] = pixel;
    const offset = OFFSETS.find(([across, down]) => isFree([x + across, y + down])) ?? OFFSETS[0];
    taken.push([x + offset[0], y + offset[1]]);
    return offset;
  });
}
