// The list beside the map: what is in sight, what one dot holds, or what a search has found.

import { store } from "../lib/api.js";
import { box, fill, hint, html } from "../lib/dom.js";
import { linkAttributes, route } from "../lib/route.js";
import { moment, span } from "../lib/times.js";
import { count, shellPath, isolated, describeDistance, sentence, whole } from "../lib/words.js";
import { card, cards, pager } from "../parts/card.js";
import { cue } from "../parts/media.js";
import { canvas } from "./map.js";

const heading = html("h2", { tabindex: -1 });
const back = html(
  "a",
  { class: "back", ...linkAttributes({ dot: null, unplaced: null, page: null }) },
  "Back",
);
const body = box("stack");
export const results = html(
  "section",
  { class: "panel listing" },
  html("header", {}, heading, back),
  body,
);
/** The dot whose memories are listed. @type {string | undefined} */
let listed;

results.onkeydown = ({ key }) => {
  if (key !== "Escape" || back.hidden || route().choices.memory) return;
  back.click();
  canvas.focus();
};

/** All that a search has found, in the order of their numbers. @param {Findings | undefined} findings */
export function hitsOf(findings) {
  return findings ? [...findings.visits.map((visit) => visit.card), ...findings.notes] : [];
}

/** Shows a message in place of the list. @param {string} title @param {string} text */
export function showNoList(title, text) {
  fill(heading, title);
  fill(body, hint(text));
  back.hidden = true;
}

/** @param {MapData} mapData @param {Findings | undefined} findings */
export function showResults(mapData, findings) {
  const { list } = mapData;
  const { dot, unplaced } = route().choices;
  const isChosen = dot !== undefined || unplaced !== undefined;
  back.hidden = !isChosen;
  if (findings && !isChosen) showFindings(findings, mapData);
  else if (list.kind === "dot" && list.count === 0) showLostDot(dot);
  else showList(list);
  if (list.kind === "dot" && dot !== listed) heading.focus({ preventScroll: true });
  listed = dot;
}

/** @param {string | undefined} id The memory that the dot was opened by. */
function showLostDot(id) {
  fill(heading, "This dot is no longer in sight");
  const why = `It was the dot of memory #${id}, which is gone, or lies outside this map.`;
  fill(body, hint(`${why} Choose a dot again, or go back.`));
}

/** @param {MapData["list"]} list */
function showList(list) {
  const headings = {
    sight: "Strongest in sight",
    dot: `${count(list.count, "memory")} in this dot`,
    unplaced: `${count(list.count, "memory")} not on this map`,
  };
  const isEmpty = list.count === 0;
  fill(heading, isEmpty ? headings.sight : headings[list.kind]);
  fill(body, isEmpty ? hint("No memory is in sight.") : cards(list.cards), pager(list));
}

/** @param {Findings} findings @param {MapData} mapData */
function showFindings(findings, mapData) {
  const { text, picture } = route().choices;
  const { visits, notes, notes_count, metric } = findings;
  const number = (/** @type {number} */ at) =>
    `${at + 1}${mapData.hits[at] ? "" : " · off this map"}`;
  const seen = visits.map((visit, at) => {
    const stay =
      visit.until > visit.since ? `, in a visit of ${span(visit.until - visit.since)}` : "";
    const label = `${number(at)} · ${describeDistance(metric ?? "l2", visit.distance)}`;
    const remark = "time" in visit.card ? moment(visit.card.time) + stay : undefined;
    return card(visit.card, { label, remark });
  });
  const noted = notes.map((memory, at) => card(memory, { label: number(visits.length + at) }));
  fill(heading, picture ? "Where did I see this?" : `Results for “${isolated(text ?? "")}”`);
  fill(
    body,
    picture && cue(picture),
    ...caveats(findings, text).map(hint),
    seen.length > 0 && box("cards found", ...seen),
    noted.length > 0 && html("h3", {}, "In notes and tags"),
    notes_count > notes.length &&
      hint(
        `The best ${notes.length} of ${whole(notes_count)}. More words or a filter bring up others.`,
      ),
    noted.length > 0 && box("cards found", ...noted),
  );
}

/** What was searched, and what was not. @param {Findings} findings @param {string | undefined} text */
function caveats({ modality, failure, visits, notes, unsearched }, text) {
  const lines = [];
  const name = isolated(modality ?? "");
  if (visits.length + notes.length === 0) lines.push("Nothing was found.");
  if (/[=<>]/.test(text ?? "")) lines.push("A condition on fields goes into the Where box.");
  if (failure !== null) lines.push(sentence(`the modality ${name} was not searched: ${failure}`));
  else if (visits.length > 0) {
    lines.push(`The best match of each visit, in ${name}. They come even if none shows the thing.`);
  } else if (modality === null) {
    lines.push("Only notes and tags were searched, since no encoder of this store reads words.");
    const command = `dormouse encode ${shellPath()} --encoder google/siglip-base-patch16-224`;
    if (store.reads_pictures) lines.push(`To search its pictures, run: ${command}`);
  }
  if (unsearched > 0)
    lines.push(`It left out ${count(unsearched, "picture")} with no vector in ${name}.`);
  return lines;
}
