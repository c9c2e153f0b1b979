// The robot in its world, from above, and what its camera sees.

import { fill, html, svg } from "../lib/dom.js";

const [ground, moving] = [svg("g"), svg("g")];
export const world = svg(
  "svg",
  { class: "world", role: "img", "aria-label": "The robot in its world" },
  ground,
  moving,
);
export const eye = html("canvas", {
  class: "eye",
  role: "img",
  "aria-label": "What its camera sees",
});

const names = ["ball", "cat", "charger"].map((name) => html("span", { class: name }, name));
export const key = html("div", { class: "things" }, ...names);

/** The drawing's unit is one cell of the floor plan, and its origin is the top left. @param {News} news */
export function showWorld({ now, history }) {
  const { rows, cell_metres, corner } = now.world;
  const [width, height] = [rows[0].length, rows.length];
  const cells = (/** @type {number} */ metres) => metres / cell_metres;
  const at = (/** @type {number[]} */ [x, y]) => [
    cells(x - corner[0]),
    height - cells(y - corner[1]),
  ];
  /** Where each run of these letters is, as its column, row and length. @param {RegExp} letters */
  const runs = (letters) =>
    rows.flatMap((row, y) =>
      [...row.matchAll(letters)].map((run) => [run.index, y, run[0].length]),
    );
  /** @param {string} kind @param {RegExp} letters */
  const area = (kind, letters) =>
    svg("path", {
      class: kind,
      d: runs(letters)
        .map(([x, y, length]) => `M${x} ${y}h${length}v1h${-length}z`)
        .join(""),
    });
  /** @param {string} kind @param {RegExp} letter @param {number} metres */
  const discs = (kind, letter, metres) =>
    runs(letter).map(([x, y]) =>
      svg("circle", { class: kind, cx: x + 0.5, cy: y + 0.5, r: cells(metres) }),
    );

  key.hidden = !now.world.is_simulated;
  world.setAttribute("viewBox", `-0.5 -0.5 ${width + 1} ${height + 1}`);
  fill(
    ground,
    now.world.is_simulated &&
      svg("rect", {
        class: "wall",
        x: -0.3,
        y: -0.3,
        width: width + 0.6,
        height: height + 0.6,
        rx: 0.3,
      }),
    area("floor", /[^ #]+/g),
    area("wall", /#+/g),
    area("furniture", /=+/g),
    ...discs("charger", /c/g, 0.2),
    ...discs("ball", /o/g, 0.09),
    ...discs("cat", /x/g, 0.15),
  );

  const [r, degrees] = [
    cells(now.radius),
    (/** @type {number} */ radians) => (-180 * radians) / Math.PI,
  ];
  const beams = now.sonars.map(([bearing, range]) => {
    const reach = cells(Math.min(range, 1.5));
    const d = `M${r} 0l${reach} ${0.2 * reach}v${-0.4 * reach}z`;
    return svg("path", { class: "beam", d, transform: `rotate(${degrees(bearing)})` });
  });
  fill(
    moving,
    svg("polyline", { class: "trail", points: history.trail.map(at).join(" ") }),
    svg(
      "g",
      { transform: `translate(${at(now.pose)}) rotate(${degrees(now.pose[2])})` },
      ...(now.state === "awake" ? beams : []),
      svg("circle", { class: "robot", r }),
      svg("path", { class: "nose", d: `M${0.75 * r} 0L${-0.3 * r} ${0.5 * r}v${-r}z` }),
    ),
  );
}

/** It goes dark when the camera is off. @param {News["now"]} now */
export function showEye({ camera: { width, rgb }, state }) {
  const context = /** @type {CanvasRenderingContext2D} */ (eye.getContext("2d"));
  if (rgb.length === 0 || state !== "awake") return context.clearRect(0, 0, eye.width, eye.height);
  const image = new ImageData(width, rgb.length / 3 / width);
  image.data.fill(255);
  rgb.forEach((value, at) => (image.data[at + Math.floor(at / 3)] = value));
  [eye.width, eye.height] = [image.width, image.height];
  context.putImageData(image, 0, 0);
}
