// The map: moving about in it, and picking a dot by pointer or by keyboard.

import { Camera } from "../lib/camera.js";
import { box, fill, html } from "../lib/dom.js";
import { adjust, go, linkAttributes, route } from "../lib/route.js";
import { degrees, describeTally, whole } from "../lib/words.js";
import { badgeOffsets } from "./badges.js";
import { CELL_PIXELS, paint } from "./dots.js";
import { followPointers } from "./gestures.js";

const CELLS_ACROSS_MAX = 200;
const MARGIN_PIXELS = 24;
const REACH_PIXELS = 16;
const SETTLE_MS = 150;
/** Turns of the wheel that are nearer together than this are one step of history. */
const WHEEL_PAUSE_MS = 600;
/** How far a key pans, as a share of the map. */
const PAN_SHARE = 0.25;
const TABLET = matchMedia("(700px <= width < 1000px)");
/** @type {Partial<Record<string, Spot>>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const help =
  "Map. Arrows move between dots, and with Shift they pan. Enter opens a dot, plus and minus zoom, and 0 shows all.";
export const canvas = html("canvas", { tabindex: 0, role: "application", "aria-label": help });
const tip = html("div", { class: "tip", role: "status" });
const [aim, pin, badges] = [box("ring"), box("ring pin"), box("badges")];
const tools = [
  tool("+", "Zoom in", () => zoom(2)),
  tool("−", "Zoom out", () => zoom(0.5)),
  tool("⤢", "Show all", showAll),
];
export const map = box("map", canvas, badges, pin, aim, tip, box("tools", ...tools));

/** @type {{mapData: MapData, byFeeling: boolean, hits: (Card | Absent)[]} | undefined} */
let content;
let camera = new Camera([0, 0, 1, 1], 1, 1);
/** The dot under the pointer or the keyboard. @type {Dot | undefined} */
let aimed;
/** @type {Memory | null} */
let closeUp = null;
/** The timer of a move that is drawn but not yet in the address, and whether that is a new step. */
let [moveTimer, isNewStep] = [0, false];
let lastWheel = -Infinity;

/** The part of the map's request that says what is in sight, and how finely to divide it. */
export function mapWindow() {
  const { clientWidth: width, clientHeight: height } = map;
  const cell = Math.max(CELL_PIXELS, Math.max(width, height) / CELLS_ACROSS_MAX);
  const [columns, rows] = [width, height].map((side) => Math.max(1, Math.floor(side / cell)));
  const chosen = addressedBox();
  const [left, bottom, right, top] = chosen ? new Camera(chosen, width, height).box() : [];
  return {
    columns,
    rows,
    left,
    bottom,
    right,
    top,
    space: route().choices.space,
    aimed: aimed?.[0],
  };
}

/** The size of a zoomed map. When it grows, more comes into sight, and must be fetched. */
export const zoomedSize = () => addressedBox() && `${map.clientWidth} ${map.clientHeight}`;

/** @param {MapData} mapData @param {boolean} byFeeling @param {(Card | Absent)[]} hits */
export function showMap(mapData, byFeeling, hits) {
  // What matters most is painted last, on top.
  const weight = (/** @type {Dot} */ [, , , [, score, feeling]]) =>
    byFeeling ? Math.abs(feeling ?? 0) : score;
  mapData.dots.sort((a, b) => weight(a) - weight(b));
  content = { mapData, byFeeling, hits };
  aimed = dotOf(aimed?.[0]);
  draw(moveTimer ? camera.box() : chosenBox());
}

/** @param {Memory | null} memory */
export function pointAt(memory) {
  const isOther = memory?.card.id !== closeUp?.card.id;
  closeUp = memory;
  updateMarkers();
  // On a tablet, the close-up narrows the filters, which push the map down.
  if (isOther && TABLET.matches) pin.scrollIntoView({ block: "nearest" });
}

function addressedBox() {
  const sides = route().choices.box?.split(",").map(Number);
  return sides?.length === 4 && sides.every(Number.isFinite)
    ? /** @type {Box} */ (sides)
    : undefined;
}

/** The zoom in the address. It applies only to the frame or the layout in which it was made. */
function chosenBox() {
  const { space } = route().choices;
  return space === undefined || space === content?.mapData.space ? addressedBox() : undefined;
}

/** @param {string | undefined} id */
const dotOf = (id) => content?.mapData.dots.find(([leader]) => leader === id);

function draw(chosen = chosenBox()) {
  if (!content) return;
  const { mapData, byFeeling, hits } = content;
  const shown = chosen ?? mapData.bounds ?? [0, 0, 1, 1];
  camera = new Camera(shown, map.clientWidth, map.clientHeight, chosen ? 0 : MARGIN_PIXELS);
  map.classList.toggle("is-zoomed", chosen !== undefined);
  paint(canvas, camera, mapData, byFeeling);
  showBadges(hits, mapData.hits);
  updateMarkers();
}

/** Each hit's number, with a line to its spot. @param {(Card | Absent)[]} hits @param {MapData["hits"]} spots */
function showBadges(hits, spots) {
  const pixels = spots.map((spot) => spot && camera.toPixel(spot));
  const parts = badgeOffsets(pixels, camera).flatMap((offset, at) => {
    if (!offset) return [];
    const [[across, down], hit] = [offset, hits[at]];
    const beside = { "--across": `${across}px`, "--down": `${down}px` };
    const line = {
      "--length": `${Math.hypot(across, down)}px`,
      "--angle": `${Math.atan2(down, across)}rad`,
    };
    const badge = html(
      "a",
      { class: "badge", tabindex: -1, ...beside, ...linkAttributes({ memory: hit.id }) },
      `${at + 1}`,
    );
    return [
      placeMarker(html("i", { class: "stem", ...line }), spots[at]),
      placeMarker(badge, spots[at], "heading" in hit ? hit.heading : null),
    ];
  });
  fill(badges, ...parts);
}

function updateMarkers() {
  if (!content) return;
  const { mapData, byFeeling, hits } = content;
  const id = closeUp?.card.id;
  const place = (closeUp?.card.frame ?? "") === mapData.frame ? closeUp?.details.place : null;
  const laidOut = mapData.hits[hits.findIndex((hit) => hit.id === id)] ?? dotOf(id)?.[1];
  if (place) placeMarker(pin, [place[0], place[1]], closeUp?.card.heading);
  else placeMarker(pin, id ? laidOut : dotOf(route().choices.dot)?.[1]);
  placeMarker(aim, aimed?.[1]);
  placeMarker(tip, aimed?.[1]);
  if (!aimed) return;
  const [leader, , heading, tally] = aimed;
  const more = tally[0] > 1 && ` and ${whole(tally[0] - 1)} more`;
  const facing = heading !== null && !more && `, facing ${degrees(heading)}`;
  fill(tip, html("b", {}, `#${leader}`), more, `, ${describeTally(tally, byFeeling)}`, facing);
}

/** @param {HTMLElement} marker @param {Spot | null | undefined} spot @param {number | null} [heading] */
function placeMarker(marker, spot, heading = null) {
  marker.hidden = !spot;
  const [x, y] = camera.toPixel(spot ?? [0, 0]);
  marker.style.setProperty("--x", `${x / camera.width}`);
  marker.style.setProperty("--y", `${y / camera.height}`);
  // A direction means nothing in a layout by similarity.
  marker.classList.toggle("has-heading", heading !== null && content?.mapData.frame !== null);
  marker.style.setProperty("--heading", `${heading ?? 0}rad`);
  return marker;
}

/**
 * Draws the box at once with the current dots. After `wait` it puts the box into the address, which
 * fetches new dots.
 * @param {Box} box @param {boolean} isFirst Whether it begins a gesture, which is one step of history.
 */
function moveTo(box, isFirst, wait = SETTLE_MS) {
  draw(box);
  isNewStep ||= isFirst;
  clearTimeout(moveTimer);
  moveTimer = setTimeout(() => {
    const sides = box.map((side) => Number(side.toPrecision(12))).join();
    const changes = { box: sides, space: content?.mapData.space, page: null };
    if (map.isConnected) adjust(changes, isNewStep);
    [moveTimer, isNewStep] = [0, false];
  }, wait);
}

function showAll() {
  adjust({ box: null, space: null, page: null }, true);
}

/** The chosen dot stays where it is. @param {number} factor */
function zoom(factor, isFirst = true) {
  moveTo(camera.box(factor, aimed && camera.toPixel(aimed[1])), isFirst, 0);
}

/** @param {Spot} direction @param {boolean} isFirst */
function pan([across, down], isFirst) {
  /** @type {Spot} */
  const from = [across * PAN_SHARE * camera.width, down * PAN_SHARE * camera.height];
  moveTo(camera.box(1, from, [0, 0]), isFirst, 0);
}

/** A dot of several memories opens their list. @param {Dot | undefined} dot */
function openDot(dot) {
  if (!dot) return;
  const [id, , , [memories]] = dot;
  if (memories > 1) go({ dot: id, unplaced: null, page: null });
  else go({ memory: id, dot: null });
}

/** The dot of the least finite cost, by its offset from a pixel. @param {Spot} from @param {(x: number, y: number) => number} cost */
function bestDot(from, cost) {
  let [best, least] = [/** @type {Dot | undefined} */ (undefined), Infinity];
  for (const dot of content?.mapData.dots ?? []) {
    const [x, y] = camera.toPixel(dot[1]);
    const dotCost = cost(x - from[0], y - from[1]);
    if (dotCost < least) [best, least] = [dot, dotCost];
  }
  return best;
}

/** @param {Spot} pixel */
function dotUnder(pixel) {
  return bestDot(pixel, (x, y) => (Math.hypot(x, y) < REACH_PIXELS ? Math.hypot(x, y) : Infinity));
}

/** The next dot in a direction, or at first the middle one. @param {Spot} direction */
function nextDot([across, down]) {
  if (!aimed) return bestDot([camera.width / 2, camera.height / 2], Math.hypot);
  return bestDot(camera.toPixel(aimed[1]), (x, y) => {
    const [ahead, aside] = [x * across + y * down, Math.abs(x * down - y * across)];
    return ahead > 0 ? ahead + 2 * aside : Infinity;
  });
}

/** Past the last dot of a zoomed map, it pans. @param {Spot} direction @param {boolean} isFirst */
function moveAim(direction, isFirst) {
  const next = nextDot(direction);
  if (next) aimed = next;
  else if (chosenBox()) pan(direction, isFirst);
}

/** @param {string} sign @param {string} name @param {() => void} act */
function tool(sign, name, act) {
  const button = html("button", { class: "round", "aria-label": name, title: name }, sign);
  button.onclick = () => act();
  return button;
}

followPointers(canvas, {
  camera: () => camera,
  hover(pixel) {
    aimed = pixel && dotUnder(pixel);
    updateMarkers();
  },
  tap: (pixel) => openDot(dotUnder(pixel)),
  move: moveTo,
});
// Until the map has been clicked, the wheel scrolls the page. A touchpad's pinch comes with
// the control key.
canvas.onwheel = (event) => {
  if (!event.ctrlKey && document.activeElement !== canvas) return;
  event.preventDefault();
  const factor = Math.exp(-Math.max(-40, Math.min(40, event.deltaY)) / 120);
  const isFirst = event.timeStamp - lastWheel > WHEEL_PAUSE_MS;
  lastWheel = event.timeStamp;
  moveTo(camera.box(factor, [event.offsetX, event.offsetY]), isFirst);
};
canvas.onkeydown = (event) => {
  const { key, repeat } = event;
  const arrow = ARROWS[key];
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (arrow) (event.shiftKey ? pan : moveAim)(arrow, !repeat);
  else if (key === "Enter") openDot(aimed);
  else if ("+=-".includes(key)) zoom(key === "-" ? 0.5 : 2, !repeat);
  else if (key === "0") showAll();
  else return;
  event.preventDefault();
  updateMarkers();
};
new ResizeObserver(() => map.isConnected && draw()).observe(map);
new MutationObserver(() => draw()).observe(document.documentElement, { attributes: true });
matchMedia("(prefers-color-scheme: dark)").onchange = () => draw();
