// Pictures, sounds and scans, a few at a time.
//
// A browser opens only six connections to a server. On a slow link, a list of pictures would take
// them all, and no other request could be made. So each download has placeholders, and the page
// itself is the queue: the first placeholder is served next, and a download with none left is aborted.

import { Unreachable, address, download, pause } from "./api.js";

/** How many downloads run at once. The close-up gets one more, so that it need not wait for a list. */
const AT_ONCE = 2;
const RETRY_MS = 2000;

/**
 * @typedef {(bytes: Blob | null) => Promise<Element>} Draw It is given null if the server refuses.
 * @typedef {{name: Download, query: Query, draw: Draw, control: AbortController, isBegun: boolean}} Job
 */

/** By address. @type {Map<string, Job>} */
const jobs = new Map();
let running = 0;

/**
 * Returns the placeholder, which is replaced by what is drawn once the bytes have come. Put it into
 * the page at once.
 * @param {HTMLElement | SVGElement} placeholder @param {Download} name @param {Query} query @param {Draw} draw
 */
export function queueDownload(placeholder, name, query, draw) {
  const key = (placeholder.dataset.awaits = address(name, query));
  const control = new AbortController();
  if (!jobs.has(key)) jobs.set(key, { name, query, draw, control, isBegun: false });
  queueMicrotask(advance);
  return placeholder;
}

/** The page's placeholders, with those of the close-up first. */
function placeholders() {
  const all = [".closeup", "main"].flatMap((part) => [
    ...document.querySelectorAll(`${part} [data-awaits]`),
  ]);
  return all.map((element) => ({ element, key: element.getAttribute("data-awaits") ?? "" }));
}

function advance() {
  const waiting = placeholders();
  for (const [key, job] of jobs) {
    if (waiting.some((placeholder) => placeholder.key === key)) continue;
    job.control.abort();
    jobs.delete(key);
  }
  for (const { element, key } of waiting) {
    const job = jobs.get(key);
    const limit = element.closest(".closeup .part") ? AT_ONCE + 1 : AT_ONCE;
    if (job && !job.isBegun && running < limit) run(key, job);
  }
}

/** @param {string} key @param {Job} job */
async function run(key, job) {
  const { signal } = job.control;
  job.isBegun = true;
  running++;
  const answer = await download(job.name, job.query, signal).catch((error) => error);
  running--;
  advance();
  if (signal.aborted) return;
  if (answer instanceof Unreachable) {
    await pause(RETRY_MS);
    job.isBegun = false;
    return advance();
  }
  const result = await job.draw(answer instanceof Blob ? answer : null);
  const own = placeholders().filter((placeholder) => placeholder.key === key);
  own.forEach(({ element }, at) => element.replaceWith(at === 0 ? result : result.cloneNode(true)));
  if (!signal.aborted) jobs.delete(key);
}
