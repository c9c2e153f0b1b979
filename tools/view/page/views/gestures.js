// Telling hovers, taps, drags and pinches apart, from a mouse or from fingers.
//
// A drag and a pinch are one gesture: the middle of the pointers carries the map along, and their
// spread scales it. One pointer has no spread, so it only drags.

/** @import { Camera } from "../lib/camera.js" */

const DRAG_PIXELS_MIN = 4;

/**
 * @param {HTMLElement} surface
 * @param {object} map
 * @param {() => Camera} map.camera
 * @param {(pixel?: Spot) => void} map.hover
 * @param {(pixel: Spot) => void} map.tap
 * @param {(box: Box, isFirst: boolean) => void} map.move `isFirst` at the start of a gesture.
 */
export function followPointers(surface, { camera, hover, tap, move }) {
  /** The pointers that are down. @type {Map<number, Spot>} */
  const pointers = new Map();
  /** The pointers and the camera when a pointer last went down or up. */
  let start = { ...measure([]), camera: camera() };
  let [isTap, hasMoved] = [false, false];
  const restart = () => (start = { ...measure([...pointers.values()]), camera: camera() });

  surface.onpointerdown = (event) => {
    if (event.button !== 0) return;
    pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
    isTap = pointers.size === 1;
    if (isTap) hasMoved = false;
    surface.setPointerCapture(event.pointerId);
    restart();
  };
  surface.onpointermove = ({ pointerId, offsetX, offsetY }) => {
    if (!pointers.has(pointerId)) return hover([offsetX, offsetY]);
    pointers.set(pointerId, [offsetX, offsetY]);
    const { middle, spread } = measure([...pointers.values()]);
    isTap &&= distance(middle, start.middle) < DRAG_PIXELS_MIN;
    if (isTap) return;
    hover();
    const factor = spread > 0 && start.spread > 0 ? spread / start.spread : 1;
    move(start.camera.box(factor, start.middle, middle), !hasMoved);
    hasMoved = true;
  };
  surface.onpointerup = surface.onpointercancel = ({ type, pointerId, offsetX, offsetY }) => {
    if (!pointers.delete(pointerId)) return;
    if (isTap && type === "pointerup") tap([offsetX, offsetY]);
    restart();
  };
  surface.onpointerleave = () => hover();
  // One finger may scroll the page, but a pinch with two zooms the map.
  const keepPinch = (/** @type {TouchEvent} */ event) =>
    event.touches.length > 1 && event.cancelable && event.preventDefault();
  surface.addEventListener("touchstart", keepPinch, { passive: false });
  surface.addEventListener("touchmove", keepPinch, { passive: false });
}

/** @param {Spot[]} pixels */
function measure([first = [0, 0], second = first]) {
  /** @type {Spot} */
  const middle = [(first[0] + second[0]) / 2, (first[1] + second[1]) / 2];
  return { middle, spread: distance(first, second) };
}

/** @param {Spot} a @param {Spot} b */
const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
