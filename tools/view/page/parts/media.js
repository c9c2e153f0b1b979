// A memory's payload: its picture, sound or laser scan.
//
// One that fails is either broken, which is said, or did not arrive, and is then asked for again.

import { Unreachable, address, download, pause } from "../lib/api.js";
import { box, html, svg } from "../lib/dom.js";
import { isolated } from "../lib/words.js";
import { drawing, sketch } from "./sketch.js";

const BEAMS_MAX = 720;
const RETRY_MS = 2000;

/**
 * Scans and broken pictures by memory and revision, so that a list that is made again does not flicker.
 * @type {Map<string, Element>}
 */
const drawn = new Map();
const DRAWN_MAX = 200;

/** Its picture or scan, and else a sketch of its vector. @param {Card} card */
export function picture(card) {
  const known = drawn.get(`${card.id} ${card.revision}`);
  if (known) return known.cloneNode(true);
  if (card.media === "scan") return scan(card);
  return card.media === "image" ? image(card) : sketch(card.sketch);
}

/** A player for a sound, and a download for what a browser must not open. @param {Memory} memory */
export function attachment({ card: { id, media }, details }) {
  if (media === "audio") return player(id);
  const link = html(
    "a",
    { href: address("payload", { id }), download: `memory-${id}` },
    `Download its ${isolated(details.payload?.media_type ?? "")}`,
  );
  return media === "file" && box("download", link);
}

/** @param {Card} card */
function image(card) {
  // The browser must not show the picture that an update has replaced.
  const src = address("payload", { id: card.id, revision: card.revision });
  const image = html("img", { class: "sketch", src, alt: "", loading: "lazy" });
  // The event does not tell why it failed, so the bytes are fetched and tried by themselves.
  image.onerror = async () => {
    try {
      const bytes = await fetchFor(image, card.id);
      if (!bytes) return;
      (await createImageBitmap(bytes)).close();
      await pause(RETRY_MS);
      if (image.isConnected) image.src = src;
    } catch {
      settle(image, card, broken(card, "Broken picture"));
    }
  };
  return image;
}

/** @param {Card} card */
function scan(card) {
  const waiting = drawing();
  const load = async () => {
    const bytes = await fetchFor(waiting, card.id);
    if (bytes) settle(waiting, card, outline(JSON.parse(await bytes.text())));
  };
  load().catch(() => settle(waiting, card, broken(card, "Broken scan")));
  return waiting;
}

let playing = "";

/** Browsers seek in a sound only if they have it whole, or can ask for parts. @param {string} id */
function player(id) {
  const audio = html("audio", { controls: "", "aria-label": "Its sound" });
  const fail = () => audio.replaceWith(box("fault", "Broken sound: it cannot be played."));
  const load = async () => {
    const sound = await fetchFor(audio, id);
    if (!sound || !audio.isConnected) return;
    URL.revokeObjectURL(playing);
    audio.src = playing = URL.createObjectURL(sound);
  };
  audio.onerror = fail;
  load().catch(fail);
  return audio;
}

/** Tries until the server answers, or the element has left the page. @param {Element} element @param {string} id */
async function fetchFor(element, id) {
  do {
    try {
      return await download(id);
    } catch (error) {
      if (!(error instanceof Unreachable)) throw error;
      await pause(RETRY_MS);
    }
  } while (element.isConnected);
}

/** @param {Element} placeholder @param {Card} card @param {Element} result */
function settle(placeholder, { id, revision }, result) {
  if (drawn.size >= DRAWN_MAX) drawn.clear();
  drawn.set(`${id} ${revision}`, result);
  placeholder.replaceWith(result.cloneNode(true));
}

/** @param {Card} card @param {string} text */
function broken(card, text) {
  return box("broken", sketch(card.sketch), html("span", { class: "fault" }, text));
}

/** From above, with ahead at the top. @param {Scan} scan */
function outline({ angle_min, angle_step, ranges }) {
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
