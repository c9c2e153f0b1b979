// Bars and meters, from plain elements, so that they fit any width and follow the theme.

import { box, html } from "./dom.js";
import { brief } from "./words.js";

/** @typedef {{value: number, colour: string, isHollow?: boolean, title?: string, link?: Query}} Bar */

/**
 * Bars from a line at zero, with their range at the side and labels spread beneath.
 * @param {string} description @param {(Bar | null)[]} bars @param {string[]} labels
 */
export function chart(description, bars, labels) {
  const values = bars.map((bar) => bar?.value ?? 0);
  const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
  const share = (/** @type {number} */ value) => value / (high - low || 1);
  const column = (/** @type {Bar | null} */ bar) =>
    html(
      bar?.link ? "a" : "span",
      { title: bar?.title, ...bar?.link, tabindex: bar?.link && -1 },
      !!bar?.value &&
        html("i", {
          class: bar.isHollow && "hollow",
          "--from": share(Math.min(bar.value, 0) - low),
          "--size": share(Math.abs(bar.value)),
          "--colour": bar.colour,
        }),
    );
  const texts = (/** @type {string[]} */ texts) => texts.map((text) => html("span", {}, text));
  return html(
    "div",
    { class: "chart", role: "img", "aria-label": description, "--zero": share(-low) },
    box("range", ...texts([high, low].map((end) => brief(end, end > 1 ? 3 : 2)))),
    box("bars", ...bars.map(column)),
    box("labels", ...texts(labels)),
  );
}

/** @param {string} name @param {number} share @param {string} colour */
export function meter(name, share, colour, text = `${Math.round(100 * share)}%`) {
  const level = html("i", { "--size": Math.min(1, Math.max(0, share)), "--colour": colour });
  return box("meter", html("span", {}, name), box("track", level), html("span", {}, text));
}

/** @param {string} name @param {Child} value @param {Child} [hint] */
export function figure(name, value, hint) {
  return box(
    "figure",
    html("span", {}, name),
    html("strong", {}, value),
    hint && html("span", {}, hint),
  );
}
