// When memories were made, with the nights between the days.

import { store } from "../lib/api.js";
import { chart } from "../lib/chart.js";
import { tallyPaint } from "../lib/colour.js";
import { box, fill, html } from "../lib/dom.js";
import { local, moment, span } from "../lib/times.js";
import { count, describeTally } from "../lib/words.js";
import { narrow } from "./filters.js";

/** A pause that was cut out is as wide as this many bins. */
const CUT_SLOTS = 4;
/** Names of days are at least this share of the width apart. */
const NAME_SPACING = 0.07;

/** @typedef {{since: number, until: number, bin: Bin | null}} Slot */

export const timeline = box("timeline");
/** @type {Slot[]} */
let slots = [];

/** @param {Stretch[]} stretches @param {boolean} byFeeling */
export function showTimeline(stretches, byFeeling) {
  slots = stretches.flatMap(({ since, until, bins }, at) => {
    const before = stretches[at - 1];
    const cut = before ? divide(before.until + 1, since - 1, Array(CUT_SLOTS).fill(null)) : [];
    return [...cut, ...divide(since, until, bins)];
  });
  const bars = slots.map(({ since, bin }) => {
    if (!bin) return null;
    const [value] = bin.tally;
    const title = `${count(value, "memory")} at ${moment(since)}, ${describeTally(bin.tally, byFeeling)}`;
    return { value, title, ...tallyPaint(bin.tally, byFeeling) };
  });
  const ends = [slots.at(0)?.since, slots.at(-1)?.until].flatMap((time) => time ?? []);
  const drawn = chart("Memories over time", bars, ends.map(moment));
  const cuts = stretches.slice(1).map(({ since }, at) => {
    const { until } = stretches[at];
    return band(
      "cut",
      position(until + 1),
      position(since),
      `${span(since - until)} with no memory`,
    );
  });
  const [first, last] = ends;
  const marks = ends.length > 0 ? [...nights(first, last), ...days(first, last)] : [];
  drawn.append(box("bands", ...cuts, ...marks, band("brush", 0, 0)));
  fill(timeline, drawn);
}

/** @param {number} since @param {number} until @param {Slot["bin"][]} bins @returns {Slot[]} */
function divide(since, until, bins) {
  const edge = (/** @type {number} */ at) =>
    since + Math.ceil(((until - since + 1) * at) / bins.length);
  return bins.map((bin, at) => ({ since: edge(at), until: edge(at + 1) - 1, bin }));
}

/** From 0 at the left to 1 at the right. @param {number} time */
function position(time) {
  const at = slots.findLastIndex(({ since }) => since <= time);
  if (at < 0) return 0;
  const { since, until } = slots[at];
  return (at + Math.min(1, (time - since) / (until - since + 1 || 1))) / slots.length;
}

/** @param {number} first @param {number} last The times in sight. */
function nights(first, last) {
  return store.nights.flatMap(({ number, dusk, dawn }) => {
    if (dusk === null) return [];
    // After a clock has jumped back, a night is a line at its dusk.
    const end = Math.max(dusk, dawn ?? dusk);
    return dusk <= last && end >= first
      ? band("night", position(dusk + 1), position(end), `Night ${number}`)
      : [];
  });
}

/** The names of as many days as there is room for. @param {number} first @param {number} last */
function days(first, last) {
  const [earliest] = store.nights;
  // Of several nights in a row, the last one begins the day.
  const dawns = new Map(store.nights.map(({ number, dawn }) => [dawn ?? -Infinity, number + 1]));
  if (earliest?.number === 1 && first <= (earliest.dusk ?? -Infinity)) dawns.set(first, 1);
  let free = 0;
  return [...dawns]
    .sort(([a], [b]) => a - b)
    .flatMap(([dawn, day]) => {
      const from = position(dawn);
      if (dawn < first || dawn > last || from < free || from > 1 - NAME_SPACING / 2) return [];
      free = from + NAME_SPACING;
      return html("span", { class: "day", "data-number": day, "--from": from }, `Day ${day}`);
    });
}

/** @param {string} kind @param {number} from @param {number} to @param {string} [title] */
function band(kind, from, to, title) {
  return html("span", { class: kind, title, "--from": from, "--size": Math.max(0, to - from) });
}

/** The slot where a drag began. @type {number | null} */
let anchor = null;

/** The first and last slot between the anchor and the pointer. @param {PointerEvent} event */
function draggedSlots({ clientX }) {
  const { left, width } = /** @type {Element} */ (
    timeline.querySelector(".bars")
  ).getBoundingClientRect();
  const slot = Math.max(
    0,
    Math.min(slots.length - 1, Math.floor(((clientX - left) / width) * slots.length)),
  );
  return [Math.min(slot, anchor ?? slot), Math.max(slot, anchor ?? slot)];
}

/** @param {number} first @param {number} end */
function brush(first, end) {
  timeline
    .querySelector(".brush")
    ?.replaceWith(band("brush", first / slots.length, end / slots.length));
}

timeline.onpointerdown = (event) => {
  if (slots.length === 0 || event.button !== 0) return;
  [anchor] = draggedSlots(event);
  timeline.setPointerCapture(event.pointerId);
};
timeline.onpointermove = (event) => {
  if (anchor === null) return;
  const [first, last] = draggedSlots(event);
  brush(first, last + 1);
};
timeline.onpointerup = (event) => {
  if (anchor === null) return;
  const [first, last] = draggedSlots(event);
  const bins = slots.slice(first, last + 1).flatMap(({ bin }) => bin ?? []);
  if (bins.length === 0) return;
  narrow({ since: local(bins[0].first), until: local(bins[bins.length - 1].last) });
};
timeline.onlostpointercapture = () => {
  anchor = null;
  brush(0, 0);
};
