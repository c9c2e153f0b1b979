// A memory's payload: its picture, sound or laser scan.

import { address, get } from "../lib/api.js";
import { box, hint, html, svg } from "../lib/dom.js";
import { drawing, sketch } from "./sketch.js";

const BEAMS_MAX = 720;

/** Its picture or scan, and else a sketch of its vector. @param {Card} card */
export function picture({ id, revision, media, sketch: vector }) {
  if (media === "scan") return scan(id, revision, vector);
  if (media !== "image") return sketch(vector);
  const image = html("img", {
    class: "sketch",
    // The browser must not show the picture that an update has replaced.
    src: address("payload", { id, revision }),
    alt: "",
    loading: "lazy",
  });
  image.onerror = () => image.replaceWith(sketch(vector));
  return image;
}

/** A player for a sound, and a download for what a browser must not open. @param {Memory} memory */
export function attachment({ card: { id, media }, details }) {
  const src = address("payload", { id });
  if (media === "audio") return player(src);
  const download = html(
    "a",
    { href: src, download: `memory-${id}` },
    `Download its ${details.payload?.media_type}`,
  );
  return media === "file" && box("download", download);
}

let playing = "";

/** Browsers seek in a sound only if they have it whole, or can ask for parts. @param {string} src */
function player(src) {
  const audio = html("audio", { controls: "", "aria-label": "Its sound" });
  const load = async () => {
    const sound = await (await fetch(src)).blob();
    if (!audio.isConnected) return;
    URL.revokeObjectURL(playing);
    audio.src = playing = URL.createObjectURL(sound);
  };
  load().catch(() => audio.replaceWith(hint("Its sound cannot be fetched.")));
  return audio;
}

/** Drawn scans by memory, so that a list that is made again does not flicker. @type {Map<string, SVGElement>} */
const scans = new Map();
const SCANS_MAX = 200;

/** @param {string} id @param {number} revision @param {Sketch | null} vector */
function scan(id, revision, vector) {
  const key = `${id} ${revision}`;
  const known = scans.get(key);
  if (known) return known.cloneNode(true);
  const waiting = drawing();
  get("payload", { id })
    .then(outline)
    .catch(() => sketch(vector))
    .then((drawn) => {
      if (scans.size >= SCANS_MAX) scans.clear();
      scans.set(key, drawn);
      waiting.replaceWith(drawn.cloneNode(true));
    });
  return waiting;
}

/** From above, with ahead at the top. @param {Answers["payload"]} scan */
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
  if (!Number.isFinite(scale)) throw new Error("the scan has no ranges");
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
