// The map and the timeline, under one set of filters.

import { ConditionError, get, store } from "../lib/api.js";
import { legend } from "../lib/colour.js";
import { blank, box, fill, hint, html, panel } from "../lib/dom.js";
import { adjust, route } from "../lib/route.js";
import { count, folder, whole } from "../lib/words.js";
import { cards } from "../parts/card.js";
import { filters, layout, mistake, period, showFilters, showPeriod } from "./filters.js";
import { map, mapWindow, pointAt, showMap } from "./map.js";
import { showTimeline, timeline } from "./timeline.js";

const [summary, key, strongest] = [html("span", { role: "status" }), box("key"), box("")];
const mapPanel = panel("Map", summary, map);
mapPanel.firstElementChild?.append(key);
const timePanel = panel("Timeline", "Drag across it to narrow the time.", timeline);
timePanel.firstElementChild?.append(period);
const explorer = [
  box("explore", filters, mapPanel, timePanel),
  html("aside", {}, panel("Strongest in sight", null, strongest)),
];
const element = box("memories");

/** @type {View} */
export const memories = {
  element,
  point: pointAt,
  async update(signal) {
    if (store.memories === 0) return fill(element, nothing());
    if (!filters.isConnected) element.replaceChildren(...explorer);
    const { choices } = route();
    // A modality that has been renamed or dropped is no longer a choice.
    for (const choice of ["layout", "modality"]) {
      const name = choices[choice];
      if (name && !store.modalities.some((modality) => modality.name === name)) {
        return adjust({ [choice]: null, box: null });
      }
    }
    const { since, until, day, tag, modality, frame, where, colour } = choices;
    const [feelings, by] = [store.has_feelings && colour === "feeling", layout()];
    const wanted = { since, until, day, tag, modality, frame, where, feelings };
    showFilters();
    let atlas, stretches;
    try {
      [atlas, stretches] = await Promise.all([
        get("map", { ...wanted, ...mapWindow(), layout: by }, signal),
        get("timeline", wanted, signal),
      ]);
    } catch (error) {
      if (error instanceof ConditionError) return fill(mistake, error.message);
      throw error;
    }
    fill(mistake);
    if (atlas.other_layout !== null && atlas.other_layout !== by) {
      return adjust({ layout: atlas.other_layout, box: null });
    }
    showMap(atlas, feelings, by === undefined);
    showTimeline(stretches, feelings);
    showPeriod(stretches);
    fill(key, legend(feelings));
    fill(summary, describe(atlas, by));
    const none = hint("No memory is in sight.");
    fill(strongest, atlas.strongest.length > 0 ? cards(atlas.strongest) : none);
  },
};

/** @param {Atlas} atlas @param {string | undefined} by */
function describe({ matches, laid_out, is_sample, frame }, by) {
  if (matches === 0) return "No memory passes these filters.";
  const part = laid_out < matches ? `${is_sample ? "A sample of " : ""}${whole(laid_out)} of ` : "";
  const unnamed = frame === "" && store.frames.length > 1 ? " without a frame" : "";
  const where = frame ? ` in ${frame}` : unnamed;
  const how = by === undefined ? `by place${where}` : `by similarity in ${by}`;
  return `${part}${count(matches, "memory")}, ${how}.`;
}

function nothing() {
  return blank(
    "Nothing is remembered yet",
    "Bring in some photos, sounds or vectors, or let a simulated robot live here. This page follows along.",
    `dormouse import ${folder()} photos/`,
    `dormouse run ${folder()} --sim`,
  );
}
