// A dream: what was made of it, beside the memories that it was made from.

import { reactionColour } from "../lib/colour.js";
import { box, html } from "../lib/dom.js";
import { linkAttributes } from "../lib/route.js";
import { isolated, signed } from "../lib/words.js";
import { card } from "./card.js";

/** A reaction's name and its value, as text. @param {Meaning} meaning @param {number} reaction */
export function describeReaction(meaning, reaction) {
  if (meaning === "strangeness") return ["Strangeness", reaction.toFixed(2)];
  if (meaning === "reaction") return ["Reaction", signed(reaction)];
  const [mild, strong] = reaction < 0 ? ["Uneasy", "A nightmare"] : ["Pleasant", "A delight"];
  const name = Math.abs(reaction) < 0.1 ? "Calm" : Math.abs(reaction) < 0.6 ? mild : strong;
  return [name, signed(reaction)];
}

/** @param {Scene} scene */
export function sources({ parts }) {
  const cards = parts.map(({ modality, card: source }) =>
    card(source, { label: isolated(modality), isVector: modality === "emotion" }),
  );
  return box("cards", ...cards);
}

/** @param {Scene} dream */
export function scene(dream) {
  const {
    card: { id },
    meaning,
    reaction,
  } = dream;
  const [name, value] = describeReaction(meaning, reaction);
  const summary = html(
    "a",
    {
      class: "reaction",
      ...linkAttributes({ memory: id }),
      "--colour": reactionColour(meaning, reaction),
    },
    html("span", {}, `Dream #${id}`),
    html("strong", {}, value),
    html("span", {}, name),
  );
  return html("article", { class: "scene panel" }, summary, sources(dream));
}
