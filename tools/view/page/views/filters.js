// The controls above the map. They only change the address, and are then set from it.

import { store } from "../lib/api.js";
import { box, fill, html } from "../lib/dom.js";
import { go, linkAttributes, link, route } from "../lib/route.js";
import { local, zoned } from "../lib/times.js";
import { count, isolated } from "../lib/words.js";

const FILTER_CHOICES = [
  "since",
  "until",
  "day",
  "tag",
  "modality",
  "frame",
  "where",
  "text",
  "picture",
];
/** These changes reset the list beside the map, as each new filter must. */
const NO_LISTING = { dot: null, unplaced: null, page: null };
export const NO_ZOOM = { box: null, space: null };

/** Each control's value, as the address has it. @type {Map<HTMLInputElement | HTMLSelectElement, string>} */
const appliedValues = new Map();
/** The text boxes whose text has been edited, but not applied yet. @type {Set<Element>} */
const drafts = new Set();

/** Changes the filters in the address. @param {Query} changes */
export function narrow(changes) {
  const before = link({});
  go({ ...NO_LISTING, ...changes });
  // With the same choices as before, no update comes to set the controls.
  if (link({}) !== before) return;
  for (const [control, value] of appliedValues) if (!drafts.has(control)) control.value = value;
}

// A box keeps the focus after Enter, and must still follow the back button.
addEventListener("hashchange", () => {
  for (const [control, value] of appliedValues) if (drafts.has(control)) control.value = value;
  drafts.clear();
});

/** A box whose text is applied at Enter, or when it is left. @param {Query} attributes @param {(text: string) => void} apply */
export function textBox(attributes, apply) {
  const input = html("input", { spellcheck: "false", autocomplete: "off", ...attributes });
  input.oninput = () => drafts.add(input);
  const finish = () => {
    if (drafts.delete(input)) apply(input.value);
  };
  // Firefox reports no change if the text is what it last reported, as it can be after Back.
  input.onchange = input.onblur = finish;
  input.addEventListener("keyup", ({ key }) => key === "Enter" && finish());
  return input;
}

/** Sets the text of a box, unless the user is editing it. @param {HTMLInputElement} input */
export function setText(input, value = "") {
  appliedValues.set(input, value);
  if (!drafts.has(input) && input.value !== value) input.value = value;
}

/** @param {string} name @param {HTMLElement} control */
export const labelled = (name, control) => html("label", {}, html("span", {}, name), control);

const [layoutChoice, colour, day, modality] = ["layout", "colour", "day", "modality"].map(
  (name) => {
    const select = html("select");
    select.onchange = () => narrow({ [name]: select.value, ...(name === "layout" && NO_ZOOM) });
    return select;
  },
);
// An option's value is "=" and a frame's name, since the empty name is a frame too.
const frame = html("select");
frame.onchange = () => narrow({ frame: frame.value ? frame.value.slice(1) : null, ...NO_ZOOM });
const tags = html("datalist", { id: "tags" });
const tag = textBox({ list: tags.id, placeholder: "Any", size: 9, dir: "auto" }, (tag) =>
  narrow({ tag }),
);
// They hold the very text that the server is given, which `list --since` and `--until` take too.
const [since, until] = ["since", "until"].map((name) =>
  textBox({}, (text) => narrow({ [name]: zoned(text.trim(), name === "until") })),
);
/** The times of the first and last memory that pass. @type {(string | undefined)[]} */
let ends = [];
const cleared = [...FILTER_CHOICES, ...Object.keys(NO_LISTING)].map((name) => [name, null]);
const clear = html(
  "a",
  { class: "button", ...linkAttributes(Object.fromEntries(cleared)) },
  "Clear filters",
);
const frameChoice = labelled("Frame", frame);

export const filters = box(
  "filters",
  labelled("Layout", layoutChoice),
  labelled("Colour", colour),
  labelled("Day", day),
  labelled("Tag", tag),
  labelled("Modality", modality),
  frameChoice,
  tags,
  clear,
);

export const period = box("filters period", labelled("From", since), labelled("Until", until));

/** The modality that the map is to be laid out by, or none for places. */
export function layout() {
  const commonest = store.modalities.toSorted((a, b) => b.memories - a.memories)[0];
  return (
    route().choices.layout ??
    (store.placed > 0 || !commonest?.memories ? undefined : commonest.name)
  );
}

export const isByFeeling = () => store.has_feelings && route().choices.colour === "feeling";

export function showFilters() {
  const { choices } = route();
  // The answer will set these. Until the first comes, they take the room that they will need.
  if (layoutChoice.length === 0) showAnsweredFilters(layout(), []);
  const feelings = store.has_feelings ? [["feeling", "Feeling"]] : [];
  setOptions(colour, isByFeeling() ? "feeling" : "", [["", "Score"], ...feelings]);
  setOptions(day, choices.day, [["", "Any"], ...days()]);
  setOptions(modality, choices.modality, [["", "Any"], ...modalities("")]);
  fill(
    tags,
    ...store.tags.map(([value, uses]) => html("option", { value }, count(uses, "memory"))),
  );
  setText(tag, choices.tag);
  showPeriod();
  const frames = new Set(store.frames);
  if (choices.frame !== undefined) frames.add(choices.frame);
  const named = [...frames].map((name) => [`=${name}`, isolated(name) || "No frame"]);
  setOptions(frame, choices.frame === undefined ? "" : `=${choices.frame}`, [
    ["", "Automatic"],
    ...named,
  ]);
  frameChoice.hidden = frames.size < 2 && choices.frame === undefined;
  clear.hidden = !FILTER_CHOICES.some((name) => name in choices);
}

/** Sets the controls that depend on the answer. @param {string | null | undefined} layout @param {Stretch[]} stretches */
export function showAnsweredFilters(layout, stretches) {
  const places = store.placed > 0 || !layout ? [["", "Places"]] : [];
  setOptions(layoutChoice, layout ?? "", [...places, ...modalities("Similar ")]);
  ends = [stretches.at(0)?.bins.at(0)?.first, stretches.at(-1)?.bins.findLast(Boolean)?.last];
  showPeriod();
}

/** A box with no chosen time shows that of the first or last memory, in grey. */
function showPeriod() {
  const { choices } = route();
  for (const [at, input] of [since, until].entries()) {
    const [chosen, end] = [[choices.since, choices.until][at], ends[at]];
    setText(input, chosen ?? (end && local(end)));
    input.classList.toggle("is-open", chosen === undefined);
  }
}

/** Options for the modalities that some memory has. @param {string} prefix */
function modalities(prefix) {
  const used = store.modalities.filter(({ memories }) => memories > 0);
  return used.map(({ name }) => [name, prefix + isolated(name)]);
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

/** The chosen value is added to the options if it is not among them. @param {HTMLSelectElement} select @param {string | undefined} chosen @param {string[][]} options */
function setOptions(select, chosen = "", options) {
  const all = options.some(([value]) => value === chosen)
    ? options
    : [...options, [chosen, chosen]];
  fill(select, ...all.map(([value, text]) => html("option", { value }, text)));
  select.value = chosen;
  appliedValues.set(select, chosen);
  select.disabled = all.length < 2;
}
