// One memory, close up, beside whichever view is open.

import { get, pause } from "../lib/api.js";
import { figure } from "../lib/chart.js";
import { blank, box, fill, hint, html } from "../lib/dom.js";
import { go, link } from "../lib/route.js";
import { brief, count, deed, degrees, life, moment, signed, whole } from "../lib/words.js";
import { card } from "./card.js";
import { attachment, picture } from "./media.js";
import { lenders, verdict } from "./scene.js";
import { hormoneMeters, sketch } from "./sketch.js";

const INDEX_WAIT_MS = 150;

const title = html("h2", { id: "closeup-title", tabindex: -1 });
const close = html("button", { class: "round", "aria-label": "Close" }, "✕");
const [content, standing] = [html("div"), box("figures")];
const drawer = html(
  "aside",
  { class: "closeup", "aria-labelledby": title.id },
  html("header", {}, title, close),
  content,
);
/** Where the keyboard was before it opened. @type {Element | null} */
let opener = null;
/** The version of the memory that is drawn. */
let shown = "";

close.onclick = () => go({});
// The map may have been moved since the links were made.
content.onclick = ({ target }) => {
  const card = /** @type {Element} */ (target).closest("a");
  if (card?.dataset.id) card.href = link({ memory: card.dataset.id });
};
addEventListener("keydown", ({ key }) => key === "Escape" && drawer.isConnected && go({}));

export function hideCloseUp() {
  drawer.remove();
  if (opener instanceof HTMLElement) opener.focus({ preventScroll: true });
  opener = null;
}

/** @param {string} id @param {Memory | Error | null} answer @param {AbortSignal} signal */
export async function showCloseUp(id, answer, signal) {
  const memory = answer instanceof Error ? null : answer;
  if (!drawer.isConnected) opener = document.activeElement;
  fill(title, `${memory?.scene ? "Dream" : "Memory"} #${id}`);
  if (!memory) content.replaceChildren(box("parts", absence(answer)));
  document.body.append(drawer);
  drawer.scrollTo(0, 0);
  title.focus({ preventScroll: true });
  if (memory) await draw(memory, signal);
}

/**
 * Unless the memory was updated, only its standing is drawn again, so that its sound plays on and
 * the keyboard keeps its place.
 * @param {Memory | Error | null} memory @param {AbortSignal} signal
 */
export async function refreshCloseUp(memory, signal) {
  if (!standing.isConnected) return;
  if (memory instanceof Error) throw memory;
  if (!memory) content.replaceChildren(box("parts", absence(null)));
  else if (version(memory) === shown) showStanding(memory);
  else await draw(memory, signal);
}

/** Renaming or dropping a modality changes no memory's revision. @param {Memory} memory */
function version({ card, sketches }) {
  return JSON.stringify([card.revision, sketches.map(({ modality }) => modality)]);
}

/** @param {Memory} memory @param {AbortSignal} signal */
async function draw(memory, signal) {
  const neighbours = box("nearest", hint("Finding the nearest memories…"));
  content.replaceChildren(box("parts", ...describe(memory), neighbours));
  // If this is called off, the next refresh draws it again.
  shown = "";
  let lists;
  while (!(lists = await get("nearest", { id: memory.card.id }, signal)))
    await pause(INDEX_WAIT_MS);
  fill(neighbours, ...lists.map((list, at) => nearest(list, memory.sketches[at])));
  shown = version(memory);
}

/** @param {unknown} cause */
function absence(cause) {
  const why = "It has faded away or was forgotten, or there never was one with this id.";
  return cause instanceof Error
    ? blank("It cannot be read", cause.message)
    : blank("Not remembered", why);
}

/** @param {Memory} memory */
function showStanding({ card, scene }) {
  const nights = card.nights_left ?? 0;
  fill(
    standing,
    figure("Score", brief(card.score)),
    figure(scene ? "Nights, at most" : "Nights left", nights > 1 ? whole(nights) : life(card)),
    scene
      ? figure(verdict(scene.reaction), signed(scene.reaction))
      : card.feeling !== null && figure("Feeling", signed(card.feeling)),
  );
}

/** @param {Memory} memory */
function describe(memory) {
  const { card, scene, details, fields, sketches } = memory;
  const hormones = sketches.find(({ encoder }) => encoder === "hormones");
  showStanding(memory);
  return [
    card.media === "image" || card.media === "scan"
      ? html("figure", {}, picture(card))
      : senses(sketches),
    attachment(memory),
    details.note !== null && html("p", { class: "note" }, details.note),
    standing,
    facts(memory),
    fields.length > 0 && section("Fields", definitions(fields)),
    hormones && section("Hormones", ...hormoneMeters(hormones.values)),
    scene && section("Made from", lenders(scene)),
  ];
}

/** With no picture to show, what each of its vectors holds. @param {Sketch[]} sketches */
function senses(sketches) {
  const figures = sketches.map((it) =>
    html("figure", {}, sketch(it), html("figcaption", {}, it.modality)),
  );
  return box("senses", ...figures);
}

/** @param {Memory} memory */
function facts({ card, details, episode, scene, dreamt }) {
  const { key, source, tags, place } = details;
  const chip = (/** @type {string} */ tag) =>
    html("a", { class: "chip", href: link({ tag }, "memories") }, tag);
  const night =
    scene && html("a", { href: link({ night: scene.night }, "dreams") }, `${scene.night}`);
  const metres = place?.map((value) => value.toFixed(2).replace("-", "−"));
  /** @type {[string, Child][]} */
  const rows = [
    ["Time", moment(card.time)],
    ["Night", night],
    ["Place", metres && `${metres.join(", ")} m`],
    ["Heading", card.heading !== null && degrees(card.heading)],
    ["Frame", card.frame],
    ["Action", deed(card)],
    ["Tags", tags.length > 0 && box("chips", ...tags.map(chip))],
    ["Key", key],
    ["Source", source],
    ["Episode", episode],
    ["Dreamt of", dreamt > 0 && count(dreamt, "time")],
  ];
  return definitions(rows.filter(([, value]) => value));
}

/** @param {[string, Child][]} rows */
function definitions(rows) {
  return html(
    "dl",
    {},
    ...rows.flatMap(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]),
  );
}

/** @param {NonNullable<Answers["nearest"]>[0]} list @param {Sketch | undefined} own */
function nearest({ modality, metric, hits }, own) {
  const isVector = own?.encoder === "hormones";
  /** @param {number} distance */
  const remark = (distance) =>
    metric === "dot" ? `product ${brief(0 - distance, 2)}` : `${brief(distance, 2)} away`;
  const others = hits.map((hit) => card(hit.card, { remark: remark(hit.distance), isVector }));
  const row = box("cards", ...others);
  const alone = hint("No other memory has this modality.");
  const part = section(`Nearest in ${modality}`, hits.length > 0 ? row : alone);
  part.firstElementChild?.prepend(sketch(own));
  return part;
}

/** @param {string} heading @param {Child[]} children */
function section(heading, ...children) {
  return html("section", {}, html("h3", {}, heading), ...children);
}
