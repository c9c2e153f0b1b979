// A memory's payload: its picture, sound or laser scan. One that is broken says so.

import { address } from "../lib/api.js";
import { box, hint, html, svg } from "../lib/dom.js";
import { queueDownload } from "../lib/downloads.js";
import { isolated } from "../lib/words.js";
import { drawing, sketch } from "./sketch.js";

const BEAMS_MAX = 720;

/**
 * The latest pictures and scans by address, so that a list that is made again does not flicker.
 * @type {Map<string, Element>}
 */
const drawn = new Map();
const DRAWN_MAX = 200;

/** Its picture or scan, and else a sketch of its vector. @param {Card} card */
export function picture(card) {
  // With the revision, a payload that an update has replaced is not shown again.
  const query = { id: card.id, revision: card.revision };
  if (card.media === "scan") {
    const draw = async (/** @type {Blob} */ bytes) => drawScan(JSON.parse(await bytes.text()));
    return cachedDownload("payload", query, drawing(), draw, () => broken(card, "Broken scan"));
  }
  if (card.media !== "image") return sketch(card.sketch);
  const draw = (/** @type {Blob} */ bytes) => image(bytes, { class: "sketch", alt: "" });
  return cachedDownload("payload", query, drawing(), draw, () => broken(card, "Broken picture"));
}

/** The picture that the user searches with. @param {string} number */
export function cue(number) {
  const draw = (/** @type {Blob} */ bytes) => image(bytes, { class: "cue", alt: "Your picture" });
  const lost = () => hint("Your picture cannot be shown.");
  return cachedDownload("thumbnail", { picture: number }, box("cue"), draw, lost);
}

/** A player for a sound, and a download for what a browser must not open. @param {Memory} memory */
export function attachment({ card: { id, revision, media }, details }) {
  if (media === "audio") return player({ id, revision });
  const link = html(
    "a",
    { href: address("payload", { id }), download: `memory-${id}` },
    `Download its ${isolated(details.payload?.media_type ?? "")}`,
  );
  return media === "file" && box("download", link);
}

/**
 * A copy of the cached drawing, or else the placeholder, which is replaced after the download.
 * @param {Download} name @param {Query} query @param {HTMLElement | SVGElement} placeholder
 * @param {(bytes: Blob) => Promise<Element>} draw @param {() => Element} drawFailure
 */
function cachedDownload(name, query, placeholder, draw, drawFailure) {
  const key = address(name, query);
  const known = drawn.get(key);
  if (known) return known.cloneNode(true);
  return queueDownload(placeholder, name, query, async (bytes) => {
    const result = bytes ? await draw(bytes).catch(drawFailure) : drawFailure();
    drawn.set(key, result);
    if (drawn.size > DRAWN_MAX) {
      const [[oldest, element]] = drawn;
      URL.revokeObjectURL(element.getAttribute("src") ?? "");
      drawn.delete(oldest);
    }
    return result;
  });
}

/** @param {Blob} bytes @param {Query} attributes @returns {Promise<Element>} */
function image(bytes, attributes) {
  const image = html("img", { ...attributes, src: URL.createObjectURL(bytes) });
  return new Promise((resolve, reject) => {
    image.onload = () => resolve(image);
    image.onerror = (event) => {
      URL.revokeObjectURL(image.src);
      reject(event);
    };
  });
}

let soundUrl = "";

/** Downloads the whole sound, since without range requests a browser could not seek in it. @param {Query} query */
function player(query) {
  const controls = () => html("audio", { controls: "", "aria-label": "Its sound" });
  const fault = box("fault", "Broken sound: it cannot be played.");
  return queueDownload(controls(), "payload", query, async (sound) => {
    if (!sound) return fault;
    const audio = controls();
    audio.onerror = () => audio.replaceWith(fault);
    URL.revokeObjectURL(soundUrl);
    audio.src = soundUrl = URL.createObjectURL(sound);
    return audio;
  });
}

/** @param {Card} card @param {string} text */
function broken(card, text) {
  return box("broken", sketch(card.sketch), html("span", { class: "fault" }, text));
}

/** Draws a laser scan from above, with the robot facing up. @param {Scan} scan */
function drawScan({ angle_min, angle_step, ranges }) {
  const stride = Math.ceil(ranges.length / BEAMS_MAX);
  const beams = ranges
    .map((range, at) => ({ range: range ?? Infinity, angle: angle_min + at * angle_step }))
    .filter((_, at) => at % stride === 0);
  // A few beams that find a far wall, or none, must not shrink the room.
  const sorted = beams
    .map((beam) => beam.range)
    .filter(Number.isFinite)
    .sort((a, b) => a - b);
  const reach = 1.3 * sorted[Math.floor(0.8 * sorted.length)];
  const ends = beams.map(({ range, angle }) =>
    [-Math.sin(angle), -Math.cos(angle)].map((along) => along * Math.min(range, reach)),
  );
  const [[left, right], [top, bottom]] = [0, 1].map((axis) =>
    [Math.min, Math.max].map((most) => most(0, ...ends.map((end) => end[axis]))),
  );
  const scale = Math.min(88 / (right - left), 58 / (bottom - top));
  if (!Number.isFinite(scale)) return drawing(svg("text", { x: 50, y: 38 }, "nothing in range"));
  const [cx, cy] = [50 - (scale * (left + right)) / 2, 35 - (scale * (top + bottom)) / 2];
  const points = ends.map(([x, y]) => `${cx + scale * x} ${cy + scale * y}`);
  const hits = points.filter((_, at) => beams[at].range < reach);
  return drawing(
    svg("path", { class: "beam", d: `M${cx} ${cy}L${points.join("L")}z` }),
    svg("path", {
      class: "trace soft",
      "stroke-width": 1.2,
      d: hits.map((point) => `M${point}h0`).join(""),
    }),
    svg("circle", { class: "robot", cx, cy, r: 2 }),
  );
}
