// One memory, close up, beside whichever view is open.

import { get, pause } from "../lib/api.js";
import { figure } from "../lib/chart.js";
import { blank, box, fill, hint, html } from "../lib/dom.js";
import { go, link } from "../lib/route.js";
import { brief, caption, count, life, moment, signed, whole } from "../lib/words.js";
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
  const neighbours = box("nearest", hint("Finding the nearest memories…"));
  fill(title, `${memory?.scene ? "Dream" : "Memory"} #${id}`);
  const parts = memory ? [...describe(memory), neighbours] : [absence(answer)];
  content.replaceChildren(box("parts", ...parts));
  document.body.append(drawer);
  drawer.scrollTo(0, 0);
  title.focus({ preventScroll: true });
  if (!memory) return;

  let lists;
  while (!(lists = await get("nearest", { id }, signal))) await pause(INDEX_WAIT_MS);
  fill(neighbours, ...lists.map((list, at) => nearest(list, memory.sketches[at])));
}

/** Only its standing can change, so its sound plays on and the keyboard keeps its place. @param {string} id @param {AbortSignal} signal */
export async function refreshCloseUp(id, signal) {
  if (!standing.isConnected) return;
  const memory = await get("memory", { id }, signal);
  if (memory) showStanding(memory);
  else content.replaceChildren(box("parts", absence(null)));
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
  const { card, scene, note, sketches } = memory;
  const hormones = sketches.find(({ encoder }) => encoder === "hormones");
  showStanding(memory);
  return [
    card.media === "image" || card.media === "scan"
      ? html("figure", {}, picture(card))
      : senses(sketches),
    attachment(memory),
    note !== null && html("p", { class: "note" }, caption(note)),
    standing,
    facts(memory),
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
function facts({ card, key, source, tags, episode, place, scene, dreamt }) {
  const chip = (/** @type {string} */ tag) =>
    html("a", { class: "chip", href: link({ tag }, "memories") }, tag);
  const night =
    scene && html("a", { href: link({ night: scene.night }, "dreams") }, `${scene.night}`);
  const metres = place?.flatMap((value) =>
    value === null ? [] : value.toFixed(2).replace("-", "−"),
  );
  /** @type {[string, Child][]} */
  const rows = [
    ["Time", moment(card.time)],
    ["Night", night],
    ["Place", metres && `${metres.join(", ")} m`],
    ["Tags", tags.length > 0 && box("chips", ...tags.map(chip))],
    ["Key", key],
    ["Source", source],
    ["Episode", episode],
    ["Dreamt of", dreamt > 0 && count(dreamt, "time")],
  ];
  const given = rows.filter(([, value]) => value);
  return html(
    "dl",
    {},
    ...given.flatMap(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]),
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
