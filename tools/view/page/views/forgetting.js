// What fades, what the next NREM takes, and how full the store is.

import { get, store } from "../lib/api.js";
import { chart, figure, meter } from "../lib/chart.js";
import { scoreColour } from "../lib/colour.js";
import { box, fill, hint, panel } from "../lib/dom.js";
import { route } from "../lib/route.js";
import { moment } from "../lib/times.js";
import { brief, count, size, whole } from "../lib/words.js";
import { card, cards, pager } from "../parts/card.js";

/** Why the next NREM removes a memory or a dream. */
const CAUSES = {
  score: "its score reaches zero",
  merge: "merges into",
  cap: "over the cap",
  source: "its source merges",
};

const element = box("stack");

/** @param {Card | Absent} memory */
const isDream = (memory) => "is_dream" in memory && memory.is_dream;

/** @type {View} */
export const forgetting = {
  element,
  async update(signal) {
    const forecast = await get("forgetting", { page: route().choices.page }, signal);
    const { weakest, evictions } = forecast;
    fill(
      element,
      headline(forecast),
      store.memories > 0 && box("pair", scores(forecast), outlook(forecast)),
      tonight(forecast),
      (store.bytes_max !== null || store.evicted > 0) && pastEvictions(forecast),
      evictions.length > 0 && nextEvictions(forecast),
      weakest.length > 0 && panel("Next in line", "Unless they are used.", cards(weakest, true)),
    );
  },
};

/** @param {Forgetting} forecast */
function tonight({ tonight }) {
  const shown = tonight.leaving.map(({ card: memory, cause, survivor }) =>
    card(memory, {
      remark:
        (isDream(memory) ? "dream: " : "") + CAUSES[cause] + (survivor ? ` #${survivor}` : ""),
    }),
  );
  const spared =
    store.memories + store.dreams > 0 ? "Nothing goes tonight." : "There is nothing to forget yet.";
  const listing = panel(
    "What the next NREM removes",
    shown.length > 0 && "To save one, pin it.",
    shown.length > 0 ? box("cards", ...shown) : hint(spared),
    pager(tonight),
  );
  listing.classList.add("listing");
  return listing;
}

/** @param {Forgetting} forecast */
function pastEvictions({ gaps }) {
  const title = "What the budget has taken";
  if (store.evicted === 0) return panel(title, "No memory so far.");
  const bars = gaps.map(({ written, gone, time }) => ({
    value: gone,
    colour: "var(--bad)",
    title: `${whole(gone)} of ${whole(written)} are gone${time === null ? "" : `, around ${moment(time)}`}`,
  }));
  return panel(
    title,
    `${count(store.evicted, "memory")} so far, each the least needed when a write wanted room.`,
    chart("What is gone, in the order of writing", bars, [
      "written first",
      "how many are gone",
      "written last",
    ]),
    hint(
      "A store keeps no record of what it removes, so the bars also count what faded, merged or was forgotten.",
    ),
  );
}

/** @param {Forgetting} forecast */
function nextEvictions({ evictions }) {
  const shown = evictions.map(({ card: memory, stand_in, novelty }, at) => {
    const alone = isDream(memory) ? "dreams go first" : "unlike all, but the lowest score";
    const remark = stand_in ? `#${stand_in.id} stands in for it` : alone;
    const goes = card(memory, { label: `${at + 1}. Goes`, remark });
    const likeness = `novelty ${novelty.toFixed(2)}`;
    return box(
      "eviction",
      goes,
      stand_in && card(stand_in, { label: "Stand-in", remark: likeness }),
    );
  });
  const rule =
    "Dreams, and then what another memory best stands in for. A novelty of 0 is an exact copy.";
  return panel("What a full budget removes first", rule, box("cards evictions", ...shown));
}

/** @param {Forgetting} forecast */
function headline(forecast) {
  const { forgotten, forgotten_dreams, merged, survivors, consolidated, pinned } = forecast;
  const { bytes, bytes_max } = store;
  const share =
    bytes !== null &&
    bytes_max !== null &&
    meter(`of ${size(bytes_max)}`, bytes / bytes_max, "var(--fresh)");
  const figures = [
    figure("Forgotten tonight", whole(forgotten), `and ${count(forgotten_dreams, "dream")}`),
    ...(merged > 0
      ? [figure("Merged tonight", whole(merged), `into ${count(survivors, "other")}`)]
      : []),
    figure("Consolidated tonight", whole(consolidated), "new since the last NREM"),
    figure("Pinned", whole(pinned), "these never fade"),
    figure(
      "On disk",
      bytes === null ? "unknown" : size(bytes),
      bytes_max === null ? "with no byte budget" : share,
    ),
  ];
  return box("headline", ...figures.map((part) => box("panel", part)));
}

/** @param {Forgetting} forecast */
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

/** @param {Forgetting} forecast */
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
  return panel("Outlook", "What fading and tonight's merges leave, if none is used again.", drawn);
}
