// The dream journal, a night at a time.

import { get } from "../lib/api.js";
import { chart } from "../lib/chart.js";
import { reactionColour } from "../lib/colour.js";
import { emptyState, box, fill, hint, html, panel } from "../lib/dom.js";
import { linkAttributes, link, route } from "../lib/route.js";
import { count, shellPath } from "../lib/words.js";
import { pager } from "../parts/card.js";
import { scene, describeReaction } from "../parts/scene.js";

const element = box("stack listing");

/** @type {View} */
export const dreams = {
  element,
  async update(signal) {
    const { night, page } = route().choices;
    const journal = await get("dreams", { night, page }, signal);
    if (!journal) return fill(element, emptyView());
    // From now on the address names the night, so that a new one does not take its place.
    const pinned = link({ night: night ?? journal.night, memory: route().choices.memory });
    history.replaceState(null, "", pinned);
    const isGone = night !== undefined && Number(night) !== journal.night;
    fill(
      element,
      isGone && hint(`No dream is left of night ${night}.`),
      summary(journal),
      ...journal.scenes.map(scene),
      pager(journal, ["Earlier", "Later"]),
    );
  },
};

/** @param {Journal} journal */
function summary({ night, nights, reactions }) {
  const chips = nights.map(([number, dreams]) =>
    html(
      "a",
      {
        class: "chip",
        ...linkAttributes({ night: number, page: null }),
        "aria-current": number === night,
      },
      `Night ${number}`,
      html("small", {}, count(dreams, "dream")),
    ),
  );
  const bars = reactions.map(([id, value, meaning]) => ({
    value,
    colour: reactionColour(meaning, value),
    title: `Dream #${id}: ${describeReaction(meaning, value).join(", ")}`,
    link: linkAttributes({ memory: id }),
  }));
  const isStrangeness = reactions.every(([, , meaning]) => meaning === "strangeness");
  const [description, label] = isStrangeness
    ? ["How strange each dream is", "strangeness, from 0 for ordinary to 1"]
    : ["The reaction to each dream", "reactions"];
  return panel(
    `Night ${night}`,
    "Each scene borrows every modality from another memory. Dreams fade, and old ones make way for new.",
    box("chips nights", ...chips),
    chart(description, bars, ["falls asleep", label, "wakes"]),
  );
}

function emptyView() {
  return emptyState(
    "No dreams yet",
    "After NREM, a store can dream: it joins parts of different memories into new scenes. A robot does so every night.",
    `dormouse sleep ${shellPath()} --dreams 10`,
  );
}
