// What the close-up says of a memory in words and figures.

import { figure } from "../lib/chart.js";
import { box, hint, html } from "../lib/dom.js";
import { linkAttributes } from "../lib/route.js";
import { moment } from "../lib/times.js";
import {
  brief,
  count,
  describeOutcome,
  degrees,
  describeLifetime,
  sentence,
  signed,
  removalRisks,
  whole,
} from "../lib/words.js";
import { describeReaction } from "./scene.js";

/** @param {Memory} memory */
export function keyFigures({ card, scene }) {
  const nights = card.nights_left ?? 0;
  const [name, value] = scene ? describeReaction(scene.meaning, scene.reaction) : [];
  return box(
    "figures",
    figure("Score", brief(card.score)),
    figure(
      removalRisks(card).length > 0 ? "Nights, at most" : "Nights left",
      nights > 1 ? whole(nights) : describeLifetime(card),
    ),
    name ? figure(name, value) : card.feeling !== null && figure("Feeling", signed(card.feeling)),
  );
}

/**
 * Warns that a memory may be removed early. Only the view Forgetting says whether it will merge,
 * since finding out takes a search for each new memory of the store.
 * @param {Card} card
 */
export function warning(card) {
  const causes = removalRisks(card).join(" or ");
  const text = `${causes} may remove it first, even tonight. Forgetting lists what goes next`;
  return causes !== "" && hint(sentence(text));
}

/** @param {Memory} memory */
export function facts({ card, details, episode, scene, dreamt }) {
  const { key, source, tags, place } = details;
  const chip = (/** @type {string} */ tag) => {
    const name = html("bdi", {}, tag);
    // The map has no dreams, so their tags lead nowhere.
    if (card.is_dream) return html("span", { class: "chip" }, name);
    const tagged = linkAttributes({ tag, dot: null, unplaced: null, page: null }, "memories");
    return html("a", { class: "chip", ...tagged }, name);
  };
  const night =
    scene && html("a", linkAttributes({ night: scene.night }, "dreams"), `${scene.night}`);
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
    ["Action", describeOutcome(card)],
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
  const isolate = (/** @type {Child} */ part) =>
    typeof part === "string" ? html("bdi", {}, part) : part;
  const cells = rows.flatMap(([name, value]) => [
    html("dt", {}, isolate(name)),
    html("dd", {}, isolate(value)),
  ]);
  return html("dl", {}, ...cells);
}
