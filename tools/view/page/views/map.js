// The map: moving about in it, and picking a dot by pointer or by keyboard.

import { Camera } from "../lib/camera.js";
import { box, fill, html } from "../lib/dom.js";
import { adjust, go, route } from "../lib/route.js";
import { brief, signed, whole } from "../lib/words.js";
import { CELL_PIXELS, paint } from "./dots.js";

const CELLS_ACROSS_MAX = 200;
const MARGIN_PIXELS = 24;
const REACH_PIXELS = 16;
const DRAG_PIXELS_MIN = 4;
const SETTLE_MS = 150;
/** @type {Partial<Record<string, Spot>>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const help =
  "Map. Arrows move between memories, Enter opens one, plus and minus zoom, and 0 shows all.";
const canvas = html("canvas", { tabindex: 0, role: "application", "aria-label": help });
const [tip, aim, pin] = [
  html("div", { class: "tip", role: "status" }),
  box("ring"),
  box("ring pin"),
];
const tools = [
  tool("+", "Zoom in", () => look(camera.zoomed(2))),
  tool("−", "Zoom out", () => look(camera.zoomed(0.5))),
  tool("⤢", "Show all", () => adjust({ box: null })),
];
export const map = box("map", canvas, pin, aim, tip, box("tools", ...tools));

let content = { dots: /** @type {Mark<Spot>[]} */ ([]), byFeeling: false, inMetres: true };
/** The frame of the places that are drawn, if any are. @type {string | null} */
let frame = null;
/** @type {Box} */
let bounds = [0, 0, 1, 1];
let camera = new Camera(bounds, 1, 1);
/** The dot under the pointer or the keyboard. @type {Mark<Spot> | undefined} */
let aimed;
/** @type {Memory | null} */
let closeUp = null;
/** @type {{from: Spot, camera: Camera, hasMoved: boolean} | null} */
let drag = null;
let settling = 0;

/** What to ask the server for. */
export function mapWindow() {
  const { clientWidth: width, clientHeight: height } = map;
  const cell = Math.max(CELL_PIXELS, Math.max(width, height) / CELLS_ACROSS_MAX);
  const [columns, rows] = [width, height].map((side) => Math.max(1, Math.floor(side / cell)));
  const chosen = chosenBox();
  const [left, bottom, right, top] = chosen ? new Camera(chosen, width, height).box() : [];
  return { columns, rows, left, bottom, right, top };
}

/** @param {Atlas} atlas @param {boolean} byFeeling @param {boolean} inMetres */
export function showMap(atlas, byFeeling, inMetres) {
  content = { dots: atlas.dots.sort((a, b) => a[3] - b[3]), byFeeling, inMetres };
  frame = atlas.frame;
  bounds = atlas.bounds ?? bounds;
  aimed = content.dots.find(([id]) => id === aimed?.[0]);
  draw(settling ? camera.box() : chosenBox());
}

/** @param {Memory | null} memory */
export function pointAt(memory) {
  closeUp = memory;
  mark();
}

function chosenBox() {
  const sides = route().choices.box?.split(",").map(Number);
  return sides?.length === 4 && sides.every(Number.isFinite)
    ? /** @type {Box} */ (sides)
    : undefined;
}

function draw(chosen = chosenBox()) {
  camera = new Camera(
    chosen ?? bounds,
    map.clientWidth,
    map.clientHeight,
    chosen ? 0 : MARGIN_PIXELS,
  );
  map.classList.toggle("is-zoomed", chosen !== undefined);
  paint(canvas, camera, content);
  mark();
}

function mark() {
  const dot = content.dots.find(([id]) => id === closeUp?.card.id);
  const place = (closeUp?.card.frame ?? "") === frame ? closeUp?.details.place : null;
  put(pin, place ? [place[0], place[1]] : dot?.[1]);
  put(aim, aimed?.[1]);
  put(tip, aimed?.[1]);
  if (!aimed) return;
  const [id, , count, score, feeling] = aimed;
  const more = count > 1 && ` and ${whole(count - 1)} more`;
  const value =
    feeling === null ? `${more ? "mean " : ""}score ${brief(score)}` : `feeling ${signed(feeling)}`;
  fill(tip, html("b", {}, `#${id}`), more, `, ${value}`);
}

/** @param {HTMLElement} marker @param {Spot | undefined} spot */
function put(marker, spot) {
  marker.hidden = !spot;
  const [x, y] = camera.toPixel(spot ?? [0, 0]);
  marker.style.setProperty("--x", `${x / camera.width}`);
  marker.style.setProperty("--y", `${y / camera.height}`);
}

/** Shows it at once with the dots at hand, and fetches its own after a wait. @param {Box} box */
function look(box, wait = 0) {
  draw(box);
  clearTimeout(settling);
  settling = setTimeout(() => {
    settling = 0;
    if (map.isConnected) adjust({ box: box.map((side) => Number(side.toPrecision(12))).join() });
  }, wait);
}

/** The dot of the least finite cost, by its offset from a pixel. @param {Spot} from @param {(x: number, y: number) => number} cost */
function cheapest(from, cost) {
  let [best, least] = [/** @type {Mark<Spot> | undefined} */ (undefined), Infinity];
  for (const dot of content.dots) {
    const [x, y] = camera.toPixel(dot[1]);
    const price = cost(x - from[0], y - from[1]);
    if (price < least) [best, least] = [dot, price];
  }
  return best;
}

/** @param {MouseEvent} event */
function under({ offsetX, offsetY }) {
  return cheapest([offsetX, offsetY], (x, y) =>
    Math.hypot(x, y) < REACH_PIXELS ? Math.hypot(x, y) : Infinity,
  );
}

/** The next dot in a direction, or at first the middle one. @param {Spot} direction */
function towards([across, down]) {
  if (!aimed) return cheapest([camera.width / 2, camera.height / 2], Math.hypot);
  const next = cheapest(camera.toPixel(aimed[1]), (x, y) => {
    const [ahead, aside] = [x * across + y * down, Math.abs(x * down - y * across)];
    return ahead > 0 ? ahead + 2 * aside : Infinity;
  });
  return next ?? aimed;
}

/** @param {string} sign @param {string} name @param {() => void} act */
function tool(sign, name, act) {
  const button = html("button", { class: "round", "aria-label": name, title: name }, sign);
  button.onclick = act;
  return button;
}

canvas.onpointerdown = (event) => {
  if (event.button !== 0) return;
  drag = { from: [event.offsetX, event.offsetY], camera, hasMoved: false };
  canvas.setPointerCapture(event.pointerId);
};
canvas.onpointermove = (event) => {
  aimed = drag ? undefined : under(event);
  if (!drag) return mark();
  const moved = [event.offsetX - drag.from[0], event.offsetY - drag.from[1]];
  drag.hasMoved ||= Math.hypot(...moved) >= DRAG_PIXELS_MIN;
  if (drag.hasMoved) look(drag.camera.box([moved[0], moved[1]]), SETTLE_MS);
};
canvas.onpointerup = (event) => {
  const dot = drag && !drag.hasMoved && under(event);
  if (dot) go({ memory: dot[0] });
};
canvas.onlostpointercapture = () => (drag = null);
canvas.onpointerleave = () => {
  aimed = undefined;
  mark();
};
// Until the map has been clicked, the wheel is the page's. A pinch comes with the control key.
canvas.onwheel = (event) => {
  if (!event.ctrlKey && document.activeElement !== canvas) return;
  event.preventDefault();
  const factor = Math.exp(-Math.max(-40, Math.min(40, event.deltaY)) / 120);
  look(camera.zoomed(factor, [event.offsetX, event.offsetY]), SETTLE_MS);
};
canvas.onkeydown = (event) => {
  const { key } = event;
  const [arrow, held] = [ARROWS[key], aimed && camera.toPixel(aimed[1])];
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (arrow) aimed = towards(arrow);
  else if (key === "Enter" && aimed) go({ memory: aimed[0] });
  else if ("+=-".includes(key)) look(camera.zoomed(key === "-" ? 0.5 : 2, held));
  else if (key === "0") adjust({ box: null });
  else return;
  event.preventDefault();
  mark();
};
new ResizeObserver(() => map.isConnected && draw()).observe(map);
new MutationObserver(() => draw()).observe(document.documentElement, { attributes: true });
matchMedia("(prefers-color-scheme: dark)").onchange = () => draw();
