// Numbers and names as people read them.

import { store } from "./api.js";

const WHOLE = new Intl.NumberFormat("en");

/** @param {number} number */
export const whole = (number) => WHOLE.format(number);

/** @param {number} number */
export const brief = (number, digits = 3) =>
  Math.abs(number) >= 1000
    ? whole(Math.round(number))
    : `${Number(number.toPrecision(digits))}`.replace(/^-/, "−");

/** @param {number} number */
export const signed = (number, digits = 2) =>
  (Number(number.toFixed(digits)) < 0 ? "−" : "+") + Math.abs(number).toFixed(digits);

/** @param {number} number @param {string} noun */
export const count = (number, noun) =>
  `${whole(number)} ${number === 1 ? noun : noun.replace(/ry$/, "rie") + "s"}`;

/** @param {number} bytes */
export function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(bytes, 1)) / 3));
  return `${brief(bytes / 1000 ** power)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

/** "VeerLeft" as "Veer left". @param {string} name */
export const spaced = (name) => name.replace(/\B[A-Z]/g, (start) => " " + start.toLowerCase());

/** A message as a sentence of its own. @param {string} text */
export const sentence = (text) =>
  text.charAt(0).toUpperCase() + text.slice(1) + (/[.?]$/.test(text) ? "" : ".");

/**
 * Stored text, to stand among other text. If it may run from right to left, it goes between Unicode's
 * isolates, so that it cannot reorder what is around it. Its own isolates could end ours early.
 * @param {string} text
 */
export const isolated = (text) =>
  /[^\0-\u058f]/.test(text) ? `\u2068${text.replace(/[\u2066-\u2069]/g, "")}\u2069` : text;

/** The store's path, quoted for a shell. */
export const shellPath = () =>
  /^[\w./-]+$/.test(store.path) ? store.path : `'${store.path.replaceAll("'", "'\\''")}'`;

/** @param {Metric} metric @param {number} distance */
export const describeDistance = (metric, distance) =>
  metric === "dot" ? `product ${brief(0 - distance, 2)}` : `${brief(distance, 2)} away`;

/** What may remove a memory before it fades. @param {Card} card */
export function removalRisks({ pinned, nights_left, is_dream }) {
  if (pinned || nights_left === 1) return [];
  return [
    ...(is_dream ? ["the cap on dreams"] : []),
    ...(store.merges ? ["a merge"] : []),
    ...(store.bytes_max === null ? [] : ["the budget"]),
  ];
}

/** @param {Card} card */
export function describeLifetime(card) {
  const { pinned, nights_left } = card;
  if (nights_left === null) return pinned ? "pinned" : "never fades";
  if (nights_left === 1) return "goes tonight";
  const nights = count(nights_left, "night");
  return removalRisks(card).length > 0 ? `at most ${nights}` : `${nights} left`;
}

/** Counterclockwise from the x axis. @param {number} radians */
export const degrees = (radians) => `${brief(Math.round((radians * 180) / Math.PI))}°`;

/** What the store's robot did, by name, and how that turned out. @param {Card} card */
export function describeOutcome({ outcome }) {
  const action = outcome && store.actions[outcome[0]];
  return action ? `${spaced(action)}, ${signed(outcome[1], 1)}` : null;
}

/** What a dot's or a bar's colour stands for. @param {Tally} tally @param {boolean} byFeeling */
export function describeTally([memories, score, feeling], byFeeling) {
  if (!byFeeling) return `${memories > 1 ? "mean " : ""}score ${brief(score)}`;
  if (feeling === null) return "no feeling";
  return `${memories > 1 ? "most intense " : ""}feeling ${signed(feeling)}`;
}
