// What the vectors of the built-in encoders hold, as shapes on a sheet of 100 by 70.
// Each function partly inverts its encoder: see brain/src/senses and robot/src/life/perception.rs.

import { svg } from "../lib/dom.js";

const HUES = 6;
const SECTORS = 5;
const SHADES = [0.2, 0.56, 0.86];
const TINTS = [-0.14, -0.03, 0.03, 0.14];

/** The room's colours from light to dark, each as tall as it was common, and the things in it. @param {Sketch} vector */
export function look({ values, things }) {
  const bins = values.slice(48).map((root, bin) => {
    const shade = SHADES[bin % 3];
    const [red, yellow] = [Math.floor(bin / 12), Math.floor(bin / 3) % 4].map(
      (at) => TINTS[at] * 3 * shade,
    );
    const tints = [red / 2 + yellow / 3, -red / 2 + yellow / 3, (-2 * yellow) / 3];
    return { weight: root * root, shade, rgb: tints.map((tint) => 255 * (shade + tint)) };
  });
  const total = sum(bins.map(({ weight }) => weight)) || 1;
  let y = 0;
  const bands = SHADES.toReversed().map((shade) => {
    const alike = bins.filter((bin) => bin.shade === shade);
    const weight = sum(alike.map((bin) => bin.weight));
    const mean = (/** @type {number} */ channel) =>
      sum(alike.map((bin) => bin.weight * bin.rgb[channel])) / (weight || 1);
    const band = svg("rect", {
      y,
      width: 100,
      height: 70,
      fill: `rgb(${[0, 1, 2].map(mean).join(" ")})`,
    });
    y += (70 * weight) / total;
    return band;
  });
  return [...bands, ...(things?.length === HUES * SECTORS ? vividThings(things) : [])];
}

/** @param {Sketch} vector */
export function colours({ values }) {
  const things = vividThings(values);
  const sectors = svg("path", { class: "rule", d: "M20 8v54M40 8v54M60 8v54M80 8v54" });
  return things.length > 0
    ? [sectors, ...things]
    : [svg("text", { x: 50, y: 38 }, "nothing vivid")];
}

/** @param {Sketch} vector */
export function looming({ values }) {
  return values.map((size, hue) => {
    const angle = (2 * Math.PI * hue) / HUES;
    const [cx, cy] = [50 + 21 * Math.sin(angle), 35 - 19 * Math.cos(angle)];
    return svg("circle", { cx, cy, r: 2 + 12 * Math.sqrt(Math.abs(size)), fill: vivid(hue) });
  });
}

/** Its mean spectrum, from low to high. @param {Sketch} vector */
export function sound({ values }) {
  const [BANDS, FULL_SCALE] = [32, 22];
  const strokes = Array.from({ length: BANDS }, (_, band) => {
    const terms = values.slice(0, 12).map((mean, order) => {
      const wave = Math.cos((Math.PI * order * (band + 0.5)) / BANDS);
      return ((order ? 16 : 8) * mean * wave) / (1 + 0.2 * order);
    });
    const height = 1 + 52 * Math.min(1, Math.max(0, sum(terms)) / FULL_SCALE);
    return `M${9.7 + 2.6 * band} 61v${-height}`;
  });
  return [svg("path", { class: "trace soft", d: strokes.join(""), "stroke-width": 1.5 })];
}

/** From above: the three sonars' ranges, and any bumper that was down. @param {Sketch} vector */
export function body({ values }) {
  const beams = [-45, 0, 45].map((degrees, at) => {
    const metres = 0.9 / Math.max(values[at], 0.01) - 0.15;
    const reach = 11 + 36 * Math.sqrt(Math.min(1, Math.max(0, metres) / 2));
    const d = `M50 53l${-0.24 * reach} ${-reach}h${0.48 * reach}z`;
    return svg("path", { class: "beam", d, transform: `rotate(${degrees} 50 53)` });
  });
  const bumps = [-45, 45, 180].flatMap((degrees, at) =>
    values[5 + at] > 0
      ? svg("circle", {
          class: "bump",
          cx: 50,
          cy: 44,
          r: 4,
          transform: `rotate(${degrees} 50 53)`,
        })
      : [],
  );
  return [...beams, svg("circle", { class: "robot", cx: 50, cy: 53, r: 8 }), ...bumps];
}

/** The most vivid thing in each fifth of the view. One that spans several is one disc. @param {number[]} values */
function vividThings(values) {
  /** @type {{hue: number, share: number, moment: number, last: number}[]} */
  const things = [];
  for (let sector = 0; sector < SECTORS; sector++) {
    const shares = Array.from(
      { length: HUES },
      (_, hue) => (values[hue * SECTORS + sector] / 2.5) ** 4,
    );
    const most = shares.indexOf(Math.max(...shares));
    const [before, own, after] = [HUES - 1, 0, 1].map((step) => shares[(most + step) % HUES]);
    const share = Math.min(1, before + own + after);
    if (share === 0) continue;
    const thing = {
      hue: most + (after - before) / (before + own + after),
      share,
      moment: share * sector,
      last: sector,
    };
    const left = things.at(-1);
    if (left?.last === sector - 1 && Math.abs(left.hue - thing.hue) < 0.5) {
      Object.assign(left, {
        share: left.share + share,
        moment: left.moment + thing.moment,
        last: sector,
      });
    } else things.push(thing);
  }
  return things.map(({ hue, share, moment }) =>
    svg("circle", {
      cx: 10 + (20 * moment) / share,
      cy: 38,
      r: 2 + 16 * Math.sqrt(share),
      fill: vivid(hue),
    }),
  );
}

/** @param {number} hue From 0 for red, in sixths of the circle. */
const vivid = (hue) => `hsl(${60 * hue} 68% 54%)`;

/** @param {number[]} values */
const sum = (values) => values.reduce((sum, value) => sum + value, 0);
