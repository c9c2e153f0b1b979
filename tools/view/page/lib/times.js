// Times in the browser's time zone. Each one that is shown names that zone.

import { brief } from "./words.js";

const MOMENT = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "long" });
/** The spellings of ISO 8601 that the server reads as UTC, such as `2027-01-15T09` and `20270115t093000,5`. */
const ZONELESS =
  /^(?:\+00)?(\d{4})-?(\d\d)-?(\d\d)(?:[Tt ](\d\d)(?::?(\d\d)(?::?(\d\d)([.,]\d+)?)?)?)?$/;

/** @param {number} microseconds */
export const moment = (microseconds) => MOMENT.format(Math.floor(microseconds / 1000));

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

/** The same instant with the browser's offset, to the last digit. @param {string} utc In RFC 3339. */
export function local(utc) {
  const [whole, fraction] = [utc.slice(0, 19), utc.slice(19, -1)];
  const time = new Date(`${whole}Z`);
  const shifted = new Date(time.getTime() + 60_000 * offsetMinutes(time));
  return shifted.toJSON().slice(0, 19) + fraction + zone(time);
}

/**
 * Gives a typed date or time the browser's zone, if it names none. Any other text stays as it is.
 * @param {string} text @param {boolean} isEnd Whether a date alone means the end of that day.
 */
export function zoned(text, isEnd) {
  const parts = text.match(ZONELESS);
  // Digits alone may be Unix seconds.
  if (!parts || Number.isFinite(Number(text))) return text;
  const [, year, month, day, hour, minute = "00", second = "00", fraction = ""] = parts;
  const dayEdge = isEnd ? "23:59:59.999999999" : "00:00:00";
  const clock = hour ? `${hour}:${minute}:${second}${fraction}` : dayEdge;
  const date = `${year}-${month}-${day}`;
  const time = new Date(`${date}T${clock.slice(0, 5)}`);
  return Number.isFinite(time.getTime()) ? `${date}T${clock}${zone(time)}` : text;
}

/** Whether it is an age such as `10m`, whose meaning moves with the clock. @param {string | undefined} text */
export const isAge = (text) => /^\d[^:-]*[a-z]$/.test(text ?? "");

/** @param {Date} time */
const offsetMinutes = (time) => Math.round(-time.getTimezoneOffset());

/** @param {Date} time */
function zone(time) {
  const minutes = offsetMinutes(time);
  const clock = new Date(60_000 * Math.abs(minutes)).toJSON().slice(11, 16);
  return minutes === 0 ? "Z" : (minutes < 0 ? "-" : "+") + clock;
}
