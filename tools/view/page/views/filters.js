// The controls above the map. They only change the address, and are then set from it.

import { store } from "../lib/api.js";
import { box, fill, html } from "../lib/dom.js";
import { go, link, route } from "../lib/route.js";
import { count } from "../lib/words.js";

const NARROWING = ["since", "until", "day", "tag", "modality", "frame", "where"];

const [by, colour, day, modality] = ["layout", "colour", "day", "modality"].map((name) => {
  const select = html("select");
  // Another layout has other coordinates.
  select.onchange = () => go({ [name]: select.value, ...(name === "layout" && { box: null }) });
  return select;
});
// An option's value is "=" and a frame's name, since the empty name is a frame too.
const frame = html("select");
frame.onchange = () => go({ frame: frame.value ? frame.value.slice(1) : null, box: null });
const where = html("input", {
  placeholder: "room = 'hall' and score > 1",
  size: 26,
  spellcheck: "false",
});
where.onchange = () => go({ where: where.value });
// The box keeps the focus after Enter, and must still follow the back button.
addEventListener("hashchange", () => (where.value = route().choices.where ?? ""));
/** What is wrong with the condition. */
export const mistake = html("pre", { class: "mistake", role: "alert" });
const tags = html("datalist", { id: "tags" });
const tag = html("input", { list: tags.id, placeholder: "Any", size: 9 });
tag.onchange = () => go({ tag: tag.value });
const [since, until] = ["since", "until"].map((name) => {
  const input = html("input", { type: "datetime-local", step: 1 });
  const rest = name === "until" ? 999_999 : 0;
  input.onchange = () => go({ [name]: input.value && 1000 * Date.parse(input.value) + rest });
  return input;
});
const clear = html("a", { class: "button" }, "Clear filters");

/** @param {string} name @param {HTMLElement} control */
const labelled = (name, control) => html("label", {}, html("span", {}, name), control);

const frameChoice = labelled("Frame", frame);

export const filters = box(
  "filters",
  labelled("Layout", by),
  labelled("Colour", colour),
  labelled("Day", day),
  labelled("Tag", tag),
  labelled("Modality", modality),
  frameChoice,
  labelled("Where", where),
  tags,
  clear,
  mistake,
);

export const period = box("filters period", labelled("From", since), labelled("Until", until));

/** The modality that the map is laid out by, or none for places. */
export function layout() {
  const commonest = store.modalities.toSorted((a, b) => b.memories - a.memories)[0];
  return (
    route().choices.layout ??
    (store.placed > 0 || !commonest?.memories ? undefined : commonest.name)
  );
}

export function showFilters() {
  const { choices } = route();
  const used = store.modalities.filter(({ memories }) => memories > 0).map(({ name }) => name);
  const places = store.placed > 0 ? [["", "Places"]] : [];
  const feelings = store.has_feelings ? [["feeling", "Feeling"]] : [];
  offer(by, layout(), [...places, ...used.map((name) => [name, `Similar ${name}`])]);
  offer(colour, choices.colour, [["", "Score"], ...feelings]);
  offer(day, choices.day, [["", "Any"], ...days()]);
  offer(modality, choices.modality, [["", "Any"], ...used.map((name) => [name, name])]);
  fill(
    tags,
    ...store.tags.map(([value, uses]) => html("option", { value }, count(uses, "memory"))),
  );
  write(tag, choices.tag ?? "");
  write(where, choices.where ?? "");
  const frames = new Set(store.frames);
  if (choices.frame !== undefined) frames.add(choices.frame);
  const named = [...frames].map((name) => [`=${name}`, name || "No frame"]);
  offer(frame, choices.frame === undefined ? "" : `=${choices.frame}`, [
    ["", "Most common"],
    ...named,
  ]);
  frameChoice.hidden = frames.size < 2 && choices.frame === undefined;

  clear.hidden = !NARROWING.some((name) => name in choices);
  clear.href = link(Object.fromEntries(NARROWING.map((name) => [name, null])));
}

/** Where no time is chosen, that of the first or last memory stands. @param {Stretch[]} stretches */
export function showPeriod(stretches) {
  const { choices } = route();
  write(since, local(choices.since ?? stretches.at(0)?.since));
  write(until, local(choices.until ?? stretches.at(-1)?.until));
}

/** Days between which no night is known are offered as one. */
function days() {
  const lasts = [...store.nights.map(({ number }) => number), store.sleeps + 1];
  const named = lasts.map((last, at) => {
    const first = (lasts[at - 1] ?? 0) + 1;
    return [`${last}`, first < last ? `Days ${first} to ${last}` : `Day ${last}`];
  });
  return named.length > 1 ? named : [];
}

/** @param {HTMLSelectElement} select @param {string | undefined} chosen @param {string[][]} options */
function offer(select, chosen, options) {
  fill(select, ...options.map(([value, text]) => html("option", { value }, text)));
  select.value = chosen ?? "";
  select.disabled = options.length < 2;
}

/** What is being typed is left alone. @param {HTMLInputElement} input @param {string} value */
function write(input, value) {
  if (input !== document.activeElement) input.value = value;
}

/** @param {string | number | undefined} microseconds */
function local(microseconds) {
  const time = new Date(Number(microseconds) / 1000);
  const shifted = new Date(time.getTime() - 60_000 * time.getTimezoneOffset());
  return shifted.toJSON()?.slice(0, 19) ?? "";
}
