// What fades, what the next NREM takes, and how full the store is.

import { get, store } from "../lib/api.js";
import { chart, figure, meter } from "../lib/chart.js";
import { scoreColour } from "../lib/colour.js";
import { box, fill, hint, panel } from "../lib/dom.js";
import { route } from "../lib/route.js";
import { brief, count, size, whole } from "../lib/words.js";
import { card, cards, pager } from "../parts/card.js";

const element = box("stack");

/** @type {View} */
export const forgetting = {
  element,
  async update(signal) {
    const fading = await get("forgetting", { page: route().choices.page }, signal);
    const { doomed, weakest, evictions } = fading;
    const spared =
      store.memories > 0 ? "No score reaches zero." : "There is nothing to forget yet.";
    fill(
      element,
      headline(fading),
      store.memories > 0 && box("pair", scores(fading), outlook(fading)),
      panel(
        "What the next NREM removes",
        doomed.length > 0 && "To save one, reinforce or pin it.",
        doomed.length > 0 ? cards(doomed) : hint(spared),
        pager(fading),
      ),
      evictions.length > 0 && budget(fading),
      weakest.length > 0 && panel("Next in line", "Unless they are used.", cards(weakest, true)),
    );
  },
};

/** @param {Forgetting} fading */
function budget({ evictions }) {
  const shown = evictions.map(({ card: memory, stand_in }) => {
    const alone = "is_dream" in memory && memory.is_dream ? "a dream" : "the lowest score";
    return card(memory, { remark: stand_in ? `#${stand_in} stands in for it` : alone });
  });
  const rule = "Dreams, and then what other memories best stand in for.";
  return panel("What a full budget removes first", rule, box("cards", ...shown));
}

/** @param {Forgetting} fading */
function headline(fading) {
  const { forgotten, forgotten_dreams, merged, survivors, consolidated, pinned } = fading;
  const { bytes, bytes_max } = fading;
  const share = bytes_max && meter(`of ${size(bytes_max)}`, bytes / bytes_max, "var(--fresh)");
  const figures = [
    figure("Forgotten tonight", whole(forgotten), `and ${count(forgotten_dreams, "dream")}`),
    ...(merged > 0
      ? [figure("Merged tonight", whole(merged), `into ${count(survivors, "other")}`)]
      : []),
    figure("Consolidated tonight", whole(consolidated), "new since the last NREM"),
    figure("Pinned", whole(pinned), "these never fade"),
    figure("On disk", size(bytes), share || "with no byte budget"),
  ];
  return box("headline", ...figures.map((it) => box("panel", it)));
}

/** @param {Forgetting} fading */
function scores({ scores, score_step: step, decay, reinforcement }) {
  const bars = scores.map((value, bin) => ({
    value,
    colour: scoreColour((bin + 0.5) * step),
    title: `${count(value, "memory")} from ${brief(bin * step)} to ${brief((bin + 1) * step)}`,
  }));
  const labels = [0, 0.5, 1].map((share) => brief(share * scores.length * step));
  const rule = `Each night takes ${brief(decay)}, and each use adds ${brief(reinforcement)}.`;
  return panel("Scores", rule, chart("Memories by score", bars, labels));
}

/** @param {Forgetting} fading */
function outlook({ losses, nights_step: step }) {
  let left = store.memories;
  const bars = losses.map((lost, bin) => {
    const value = left;
    left -= lost;
    const title = `${count(value, "memory")} after ${count(bin * step, "night")}`;
    return { value, colour: "var(--fresh)", title };
  });
  const labels = ["now", ...[0.5, 1].map((share) => count(share * losses.length * step, "night"))];
  const drawn = chart("Memories left over the nights to come", bars, labels);
  return panel("Outlook", "How many are left if none is ever used again.", drawn);
}
