// Drawing a vector. The built-in encoders' values mean something, and any other's are just bars.

import { meter } from "../lib/chart.js";
import { svg } from "../lib/dom.js";
import { body, colours, look, looming, sound } from "./senses.js";

const HORMONES = ["dopamine", "cortisol", "serotonin", "adrenaline"];

/** For each built-in encoder, its vectors' width and how to draw one. @type {Map<string, [number, (sketch: Sketch) => SVGElement[]]>} */
const DRAWINGS = new Map([
  ["dormouse-look-1", [96, look]],
  ["dormouse-colours-1", [30, colours]],
  ["dormouse-sound-1", [48, sound]],
  ["dormouse-looming-1", [6, looming]],
  ["dormouse-body-1", [12, body]],
  ["hormones", [4, hormones]],
]);

/** @param {Sketch | null | undefined} vector */
export function sketch(vector) {
  const [width, draw] = DRAWINGS.get(vector?.encoder ?? "") ?? [];
  const shapes = vector ? (draw && width === vector.values.length ? draw : bars)(vector) : [];
  return drawing(...shapes);
}

/** @param {SVGElement[]} shapes */
export function drawing(...shapes) {
  return svg("svg", { class: "sketch", viewBox: "0 0 100 70", "aria-hidden": true }, ...shapes);
}

/** @param {number[]} levels */
export function hormoneMeters(levels) {
  return HORMONES.map((name, at) => meter(name, levels[at], `var(--${name})`));
}

/** @param {Sketch} vector */
function bars({ values }) {
  const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
  const y = (/** @type {number} */ value) => 60 - (50 * (value - low)) / (high - low || 1);
  const step = 84 / values.length;
  const d = values.map((value, at) => `M${8 + step * (at + 0.5)} ${y(0)}V${y(value)}`).join("");
  return [
    svg("path", { class: "rule", d: `M8 ${y(0)}h84` }),
    svg("path", { class: "trace", d, "stroke-width": Math.min(8, 0.72 * step) }),
  ];
}

/** @param {Sketch} vector */
function hormones({ values }) {
  return HORMONES.flatMap((name, at) => [
    svg("path", { class: "level", d: `M14 ${15.5 + 13 * at}h72`, "--colour": "var(--line)" }),
    svg("path", {
      class: "level",
      d: `M14 ${15.5 + 13 * at}h${72 * Math.min(1, Math.max(0, values[at]))}`,
      "--colour": `var(--${name})`,
    }),
  ]);
}
