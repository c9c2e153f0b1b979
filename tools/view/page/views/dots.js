// Painting the map: a grid in metres, and a dot for each cell of memories, with its heading.

import { palette, tallyPaint } from "../lib/colour.js";
import { brief } from "../lib/words.js";

/** @import { Camera } from "../lib/camera.js" */

/** The server merges the memories in a square of about this side. */
export const CELL_PIXELS = 7;
const HEADING_PIXELS = 6;

/**
 * @param {HTMLCanvasElement} canvas @param {Camera} camera
 * @param {MapData} mapData @param {boolean} byFeeling
 */
export function paint(canvas, camera, { dots, frame, hits }, byFeeling) {
  [canvas.width, canvas.height] = [camera.width, camera.height].map(
    (side) => side * devicePixelRatio,
  );
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const colour = palette();
  context.scale(devicePixelRatio, devicePixelRatio);
  if (frame !== null && dots.length > 0) grid(context, camera, colour);

  // A few dots can be large. In a crowd, size tells how many memories each stands for.
  const most = dots.reduce((most, [, , , [count]]) => Math.max(most, count), 1);
  const usualRadius = Math.max(
    2.2,
    Math.min(6, Math.sqrt((camera.width * camera.height) / dots.length) / 7),
  );
  const least = most > 20 ? Math.max(1.2, usualRadius - 1.2) : usualRadius;
  // The hits of a search stand out against the rest.
  context.globalAlpha = hits.length > 0 ? 0.3 : 0.9;
  context.lineCap = "round";
  context.lineWidth = 1.2;
  for (const [, spot, heading, tally] of dots) {
    const [x, y] = camera.toPixel(spot);
    const radius = least + 3 * Math.sqrt((tally[0] - 1) / Math.max(most, 8));
    const style = tallyPaint(tally, byFeeling);
    context.fillStyle = context.strokeStyle = colour(style.colour);
    context.beginPath();
    context.arc(x, y, radius, 0, 2 * Math.PI);
    if (style.isHollow) context.stroke();
    else context.fill();
    if (heading === null) continue;
    const [across, down] = [Math.cos(heading), -Math.sin(heading)];
    context.beginPath();
    context.moveTo(x + across * radius, y + down * radius);
    context.lineTo(x + across * (radius + HEADING_PIXELS), y + down * (radius + HEADING_PIXELS));
    context.stroke();
  }
}

/** @param {CanvasRenderingContext2D} context @param {Camera} camera @param {(css: string) => string} colour */
function grid(context, camera, colour) {
  const least = 60 / camera.scale;
  const decade = 10 ** Math.floor(Math.log10(least));
  const metres =
    [1, 2, 5].map((times) => times * decade).find((step) => step >= least) ?? 10 * decade;
  const [pixels, [x, y]] = [metres * camera.scale, camera.toPixel([0, 0])];
  context.fillStyle = colour("var(--grid)");
  for (let at = x % pixels; at < camera.width; at += pixels)
    context.fillRect(Math.round(at), 0, 1, camera.height);
  for (let at = y % pixels; at < camera.height; at += pixels)
    context.fillRect(0, Math.round(at), camera.width, 1);
  context.fillStyle = colour("var(--muted)");
  context.font = `12px ${getComputedStyle(context.canvas).fontFamily}`;
  context.fillRect(14, camera.height - 14, pixels, 2);
  context.fillText(`${brief(metres)} m`, 14, camera.height - 20);
}
