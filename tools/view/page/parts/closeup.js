// One memory, close up, beside whichever view is open.

import { Refused, get, getOnceIndexed } from "../lib/api.js";
import { emptyState, box, fill, hint, html } from "../lib/dom.js";
import { go } from "../lib/route.js";
import { isolated, describeDistance, sentence } from "../lib/words.js";
import { card } from "./card.js";
import { definitions, facts, keyFigures, warning } from "./facts.js";
import { attachment, picture } from "./media.js";
import { sources } from "./scene.js";
import { hormoneMeters, sketch } from "./sketch.js";

const title = html("h2", { id: "closeup-title", tabindex: -1 });
const close = html("button", { class: "round", "aria-label": "Close" }, "✕");
const content = box("parts");
const drawer = html(
  "aside",
  { class: "closeup", "aria-labelledby": title.id },
  html("header", {}, title, close),
  content,
);
// Each part is filled by itself, so that a sound plays on and a note keeps its scrolling while the
// score changes.
const figures = box("part");
const sound = box("part");
const note = box("part");
const rest = box("part");
const neighbours = box("nearest");
/** The element that had the focus before the close-up opened. @type {Element | null} */
let opener = null;
/** The memory that is shown, and the revision of its sound. @type {{id?: string, revision?: number}} */
let shown = {};

close.onclick = () => go({});
addEventListener("keydown", ({ key }) => key === "Escape" && drawer.isConnected && go({}));

/**
 * Shows a memory as it is now, or closes. Call it again whenever the store has changed.
 * @param {string | undefined} id @param {AbortSignal} signal
 * @param {(memory: Memory | null) => void} onShown Is called with the memory that is shown.
 */
export async function updateCloseUp(id, signal, onShown) {
  if (id === undefined) {
    onShown(null);
    return hide();
  }
  if (!drawer.isConnected) open(id);
  drawer.ariaBusy = `${id !== shown.id}`;
  let memory = null;
  let failure;
  try {
    memory = await get("memory", { id }, signal);
  } catch (error) {
    // Keep showing the memory while the server is unreachable.
    if (signal.aborted || (id === shown.id && !(error instanceof Refused))) throw error;
    failure = /** @type {Error} */ (error);
  }
  drawer.ariaBusy = "false";
  fill(title, `${memory?.scene ? "Dream" : "Memory"} #${id}`);
  if (id !== shown.id) switchTo(id);
  onShown(memory);
  if (memory) await draw(memory, signal);
  else fill(content, explainAbsence(failure));
  // Throwing makes the job run again at the next poll.
  if (failure && !(failure instanceof Refused)) throw failure;
}

/** @param {string} id */
function open(id) {
  opener = document.activeElement;
  fill(title, `Memory #${id}`);
  fill(content);
  document.body.append(drawer);
}

/** @param {string} id */
function switchTo(id) {
  shown = { id };
  fill(neighbours, hint("Finding the nearest memories…"));
  drawer.scrollTo(0, 0);
  title.focus({ preventScroll: true });
}

function hide() {
  drawer.remove();
  if (opener instanceof HTMLElement) opener.focus({ preventScroll: true });
  [opener, shown] = [null, {}];
}

/** @param {Memory} memory @param {AbortSignal} signal */
async function draw(memory, signal) {
  const { card, scene, details, fields, sketches } = memory;
  if (!figures.isConnected) content.replaceChildren(figures, sound, note, rest, neighbours);
  const hasPicture = card.media === "image" || card.media === "scan";
  fill(figures, hasPicture ? html("figure", {}, picture(card)) : vectorFigures(sketches));
  if (shown.revision !== card.revision) sound.replaceChildren(attachment(memory) || "");
  shown.revision = card.revision;
  fill(note, details.note !== null && html("p", { class: "note", dir: "auto" }, details.note));
  const hormones = sketches.find(({ encoder }) => encoder === "hormones");
  fill(
    rest,
    keyFigures(memory),
    warning(card),
    facts(memory),
    fields.length > 0 && section("Fields", definitions(fields)),
    hormones && section("Hormones", ...hormoneMeters(hormones.values)),
    scene && section("Made from", sources(scene)),
  );
  const lists = await getOnceIndexed("nearest", { id: card.id }, signal);
  fill(neighbours, ...lists.map((list, at) => nearest(list, sketches[at])));
}

/** @param {Error | undefined} cause */
function explainAbsence(cause) {
  const why =
    "It has faded, merged into another, been evicted by a budget or been forgotten. Or there never was one with this id.";
  if (!cause) return emptyState("Not remembered", why);
  if (cause instanceof Refused) return emptyState("It cannot be read", sentence(cause.message));
  return emptyState("Waiting for the server", "This memory will be shown once the server is back.");
}

/** A sketch of each vector, for a memory that has no picture. @param {Sketch[]} sketches */
function vectorFigures(sketches) {
  const figures = sketches.map((vector) =>
    html("figure", {}, sketch(vector), html("figcaption", {}, isolated(vector.modality))),
  );
  return figures.length > 0 && box("senses", ...figures);
}

/** @param {NonNullable<Answers["nearest"]>[0]} list @param {Sketch | undefined} own */
function nearest({ modality, metric, hits }, own) {
  const isVector = own?.encoder === "hormones";
  const others = hits.map((hit) =>
    card(hit.card, { remark: describeDistance(metric, hit.distance), isVector }),
  );
  const row = box("cards", ...others);
  const alone = hint("No other memory has this modality.");
  const part = section(`Nearest in ${isolated(modality)}`, hits.length > 0 ? row : alone);
  part.firstElementChild?.prepend(sketch(own));
  return part;
}

/** @param {string} heading @param {Child[]} children */
function section(heading, ...children) {
  return html("section", {}, html("h3", {}, heading), ...children);
}
