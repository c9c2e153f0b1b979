// The colour scales, as CSS, so that they follow the theme.

import { store } from "./api.js";
import { box, html } from "./dom.js";
import { brief } from "./words.js";

/** The steps from the middle of a scale to each end. Few steps mean few colours to resolve. */
const STEPS = 16;

/** The scale is linear below a new memory's score, and logarithmic above it. @param {number} score */
export function scoreColour(score) {
  const ratio = score / store.score_initial;
  const growth = Math.log(ratio) / Math.log(store.score_max / store.score_initial);
  return blend("oklch", ["faint", "fresh", "strong"], ratio > 1 ? growth ** 0.7 : ratio - 1);
}

/** From -1 to 1. Most feelings are mild, so the scale is finest there. @param {number} feeling */
function feelingColour(feeling) {
  const position = Math.sign(feeling) * Math.sqrt(Math.abs(feeling));
  return blend("oklab", ["bad", "neutral", "good"], position);
}

/** Only a feeling gets the colours of good and bad. @param {Meaning} meaning @param {number} reaction */
export function reactionColour(meaning, reaction) {
  if (meaning === "feeling") return feelingColour(reaction);
  return blend("oklch", ["faint", "faint", "fresh"], Math.abs(reaction));
}

/** Memories that have no feeling are drawn hollow, to tell them from calm ones. @param {Tally} tally @param {boolean} byFeeling */
export function tallyPaint([, score, feeling], byFeeling) {
  if (!byFeeling) return { colour: scoreColour(score), isHollow: false };
  if (feeling === null) return { colour: "var(--muted)", isHollow: true };
  return { colour: feelingColour(feeling), isHollow: false };
}

/** @param {boolean} byFeeling */
export function legend(byFeeling) {
  const labels = byFeeling
    ? ["bad", "calm", "good"]
    : ["score 0", brief(store.score_initial), brief(store.score_max)];
  const classes = `legend ${byFeeling ? "feeling" : "score"}`;
  const scale = box(classes, ...labels.map((label) => html("span", {}, label)));
  return byFeeling ? [box("unfelt", "no feeling"), scale] : [scale];
}

/** Returns a function that turns CSS colours into what a canvas understands, in the current theme. */
export function palette() {
  /** @type {Record<string, string>} */
  const known = {};
  return (/** @type {string} */ colour) => (known[colour] ??= resolve(colour));
}

/** @param {string} colour */
function resolve(colour) {
  const probe = document.body.appendChild(html("i"));
  probe.style.color = colour;
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}

/** @param {string} space @param {string[]} colours @param {number} position From -1 to 1. */
function blend(space, [low, middle, high], position) {
  const share = Math.round(Math.min(1, Math.abs(position)) * STEPS) / STEPS;
  return `color-mix(in ${space}, var(--${position < 0 ? low : high}) ${100 * share}%, var(--${middle}))`;
}
