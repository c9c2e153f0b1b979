// What the close-up says of a memory in words and figures.

import { store } from "../lib/api.js";
import { figure } from "../lib/chart.js";
import { box, html } from "../lib/dom.js";
import { link } from "../lib/route.js";
import { moment } from "../lib/times.js";
import { brief, count, deed, degrees, life, signed, whole } from "../lib/words.js";
import { verdict } from "./scene.js";

/** @param {Memory} memory */
export function standing({ card, scene }) {
  const nights = card.nights_left ?? 0;
  // The cap on dreams, a merge or a budget may take it before it fades.
  const mayGoSooner = nights > 1 && (scene || store.merges || store.bytes_max !== null);
  const [name, value] = scene ? verdict(scene.meaning, scene.reaction) : [];
  return box(
    "figures",
    figure("Score", brief(card.score)),
    figure(
      mayGoSooner ? "Nights, at most" : "Nights left",
      nights > 1 ? whole(nights) : life(card),
    ),
    name ? figure(name, value) : card.feeling !== null && figure("Feeling", signed(card.feeling)),
  );
}

/** @param {Memory} memory */
export function facts({ card, details, episode, scene, dreamt }) {
  const { key, source, tags, place } = details;
  const chip = (/** @type {string} */ tag) =>
    html(
      "a",
      { class: "chip", href: link({ tag, dot: null, page: null }, "memories") },
      html("bdi", {}, tag),
    );
  const night =
    scene && html("a", { href: link({ night: scene.night }, "dreams") }, `${scene.night}`);
  const metres = place?.map((value) => value.toFixed(2).replace("-", "−"));
  /** @type {[string, Child][]} */
  const rows = [
    ["Seen", card.sightings && count(card.sightings[0], "time")],
    ["First seen", card.sightings && moment(card.sightings[1])],
    [card.sightings ? "Last seen" : "Time", moment(card.time)],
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
export function definitions(rows) {
  const apart = (/** @type {Child} */ part) =>
    typeof part === "string" ? html("bdi", {}, part) : part;
  const cells = rows.flatMap(([name, value]) => [
    html("dt", {}, apart(name)),
    html("dd", {}, apart(value)),
  ]);
  return html("dl", {}, ...cells);
}
