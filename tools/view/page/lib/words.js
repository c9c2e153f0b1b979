// Numbers, times and names as people read them.

import { store } from "./api.js";

const WHOLE = new Intl.NumberFormat("en");

const MOMENT = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "medium" });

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

/** In the browser's time zone. @param {number} microseconds */
export const moment = (microseconds) => MOMENT.format(microseconds / 1000);

/** @param {number} microseconds */
export function span(microseconds) {
  /** @type {[string, number][]} */
  const units = [
    ["years", 31_557_600],
    ["days", 86_400],
    ["h", 3600],
    ["min", 60],
    ["s", 1],
  ];
  const [unit, seconds] = units.find(([, length]) => microseconds >= length * 1e6) ?? ["ms", 1e-3];
  return `${brief(microseconds / 1e6 / seconds, 2)} ${unit}`;
}

/** @param {number} bytes */
export function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(bytes, 1)) / 3));
  return `${brief(bytes / 1000 ** power)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

/** "VeerLeft" as "Veer left". @param {string} name */
export const spaced = (name) => name.replace(/\B[A-Z]/g, (start) => " " + start.toLowerCase());

/** The store's folder, as a shell needs it. */
export const folder = () =>
  /^\w[\w.-]*$/.test(store.name) ? store.name : `'./${store.name.replaceAll("'", "'\\''")}'`;

/** @param {Card} card */
export function life({ pinned, nights_left }) {
  if (nights_left === null) return pinned ? "pinned" : "never fades";
  return nights_left === 1 ? "goes tonight" : `${count(nights_left, "night")} left`;
}

/** Counterclockwise from the x axis. @param {number} radians */
export const degrees = (radians) => `${brief(Math.round((radians * 180) / Math.PI))}°`;

/** What the store's robot did, by name, and how that turned out. @param {Card} card */
export function deed({ lesson }) {
  const action = lesson && store.actions[lesson[0]];
  return action ? `${spaced(action)}, ${signed(lesson[1], 1)}` : null;
}
