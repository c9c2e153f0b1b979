// The map, the timeline and the list, under one search and one set of filters.

import { Refused, get, store } from "../lib/api.js";
import { legend } from "../lib/colour.js";
import { emptyState, box, fill, html, panel } from "../lib/dom.js";
import { AnswerCache } from "../lib/cache.js";
import { adjust, linkAttributes, route } from "../lib/route.js";
import { isAge } from "../lib/times.js";
import { count, shellPath, isolated, whole } from "../lib/words.js";
import {
  NO_ZOOM,
  filters,
  isByFeeling,
  layout,
  period,
  showFilters,
  showAnsweredFilters,
} from "./filters.js";
import { map, mapWindow, pointAt, showMap, zoomedSize } from "./map.js";
import { hitsOf, results, showNoList, showResults } from "./results.js";
import { notice, search, searchBar, showSearch } from "./search.js";
import { showTimeline, timeline } from "./timeline.js";

const [summary, key] = [html("span", { role: "status" }), box("key")];
const offMap = html(
  "a",
  { hidden: "", ...linkAttributes({ unplaced: true, dot: null, page: null }) },
  "List the rest",
);
/** What is wrong with the condition, a time, or the address. */
const mistake = html("pre", { class: "mistake", role: "alert" });
const mapPanel = panel("Map", html("span", {}, summary, " ", offMap), map);
mapPanel.firstElementChild?.append(key);
const timePanel = panel("Timeline", "Drag across it to narrow the time.", timeline);
timePanel.firstElementChild?.append(period);
const explorer = [
  box("explore", box("asking", searchBar, filters, mistake), mapPanel, timePanel),
  html("aside", {}, results),
];
const element = box("memories");
/** @type {AnswerCache<Answers["timeline"]>} */
const lastTimeline = new AnswerCache();

/** @type {View} */
export const memories = {
  element,
  point: pointAt,
  stamp() {
    const { since, until } = route().choices;
    return [since, until].some(isAge) ? Date.now() : zoomedSize();
  },
  async update(signal) {
    if (store.memories === 0) return element.replaceChildren(emptyView());
    if (!filters.isConnected) element.replaceChildren(...explorer);
    const { choices } = route();
    // A modality that has been renamed or dropped is no longer a choice.
    for (const choice of ["layout", "modality"]) {
      const name = choices[choice];
      if (name && !store.modalities.some((modality) => modality.name === name)) {
        return adjust({ [choice]: null, ...NO_ZOOM });
      }
    }
    showSearch();
    showFilters();
    try {
      await fetchAndShow(signal);
      fill(mistake);
    } catch (error) {
      if (!(error instanceof Refused && error.isMistake)) throw error;
      showAnsweredFilters(layout(), []);
      showNoList("No list", "It comes back once the mistake is mended.");
      fill(mistake, error.message, "\n", html("a", { href: "#/memories" }, "Start again"));
    }
  },
};

/** @param {AbortSignal} signal */
async function fetchAndShow(signal) {
  const { since, until, day, tag, modality, frame, where, dot, unplaced, page } = route().choices;
  const [conditions, feelings] = [
    { since, until, day, tag, modality, frame, where },
    isByFeeling(),
  ];
  const findings = await search(conditions, signal, () =>
    showNoList("Searching…", "The first search may take some seconds, while a model loads."),
  );
  const hits = hitsOf(findings);
  const shown = { layout: layout(), hits: hits.map(({ id }) => id).join(), dot, unplaced, page };
  const query = { ...conditions, feelings };
  const [mapData, stretches] = await Promise.all([
    get("map", { ...query, ...mapWindow(), ...shown }, signal),
    lastTimeline.get(query, () => get("timeline", query, signal)),
  ]);
  showAnsweredFilters(mapData.layout, stretches);
  showTimeline(stretches, feelings);
  showResults(mapData, findings);
  fill(key, ...legend(feelings));
  fill(summary, describe(mapData));
  offMap.hidden = mapData.laid_out === mapData.matches || mapData.list.kind === "unplaced";
  showMap(mapData, feelings, hits);
}

/** @param {MapData} mapData */
function describe({ matches, laid_out, is_sample, layout, frame }) {
  if (matches === 0) return "No memory passes these filters.";
  if (laid_out === 0) return `${count(matches, "memory")}, with no place or vector to draw.`;
  const part = laid_out < matches ? `${is_sample ? "A sample of " : ""}${whole(laid_out)} of ` : "";
  const unnamed = frame === "" && store.frames.length > 1 ? " without a frame" : "";
  const where = frame ? ` in ${isolated(frame)}` : unnamed;
  const how = layout === null ? `by place${where}` : `by similarity in ${isolated(layout)}`;
  return `${part}${count(matches, "memory")}, ${how}.`;
}

function emptyView() {
  const advice = emptyState(
    "Nothing is remembered yet",
    "Bring in some photos, sounds or vectors, or let a simulated robot live here. This page follows along.",
    `dormouse import ${shellPath()} photos/`,
    `dormouse run ${shellPath()} --sim`,
  );
  // A picture can be dropped here too.
  advice.append(notice);
  return advice;
}
