// A robot as it lives: where it is, how it feels, what it recalls, and who decides.

import { Refused, get, pause, store } from "../lib/api.js";
import { chart, figure, meter } from "../lib/chart.js";
import { emptyState, box, fill, hint, html, panel } from "../lib/dom.js";
import { linkAttributes } from "../lib/route.js";
import { span } from "../lib/times.js";
import { count, shellPath, sentence, signed, spaced, whole } from "../lib/words.js";
import { cards } from "../parts/card.js";
import { sources, describeReaction } from "../parts/scene.js";
import { hormoneMeters } from "../parts/sketch.js";
import { buttons, enableButtons, pacing, receipt, showButtons } from "./buttons.js";
import { eye, key, showEye, showWorld, world } from "./world.js";

const POLL_MS = 80;
const RETRY_MS = 500;
/** A longer silence is a fault, since a robot that is awake or dreaming sends news at every tick. */
const SILENCE_MS_MAX = 2500;

const [status, figures, deciders] = [box("status"), box("figures"), box("deciders")];
const [vetoes, recalled] = [box("vetoes"), box("recalled")];
const [hormones, run, days] = [html("div"), html("div"), html("div")];
const panels = [
  box(
    "stack",
    box(
      "panel stage",
      html("header", {}, status, figures),
      world,
      box("controls", ...buttons, key, pacing),
      receipt,
    ),
    box(
      "pair",
      panel("This run", "Reward for each tick.", run),
      panel("Day by day", "Reward for each tick.", days),
    ),
  ),
  html(
    "aside",
    { class: "stack" },
    panel("Sees and recalls", null, eye, recalled),
    panel("Hormones", null, hormones),
    panel("Who decided today", null, deciders),
    panel("Inner voice", null, vetoes),
  ),
];
const element = box("live");
/** When the robot sent the news that is shown, on the page's clock. */
let heardAt = performance.now();
/** When the last request for news was answered, or failed. */
let checkedAt = -Infinity;

/** @type {View} */
export const live = {
  element,
  async update(signal) {
    if (!store.is_live) return fill(element, emptyView());
    if (!world.isConnected) element.replaceChildren(...panels);
    const means = store.days.map((day) => day.reward / (day.ticks || 1));
    fill(days, rewards(means, dayLabels(), "It begins once the first night is over."));
    follow(signal);
  },
};

/** @param {AbortSignal} signal */
async function follow(signal) {
  while (!signal.aborted) {
    // What is shown has grown old if another view or tab was open.
    if (performance.now() - checkedAt > SILENCE_MS_MAX)
      showUnknown(html("h2", {}, "Waiting for news…"));
    const news = !document.hidden && (await get("live", {}, signal).catch((error) => error));
    if (signal.aborted) return;
    if (news !== false) checkedAt = performance.now();
    if (news instanceof Refused) showSilence(sentence(news.message));
    else if (news instanceof Error) showSilence("The server does not answer.");
    else if (news !== false) receive(news);
    await pause(news instanceof Error ? RETRY_MS : POLL_MS);
  }
}

/** @param {News | null} news */
function receive(news) {
  if (!news) return showSilence("The robot is still starting.");
  heardAt = performance.now() - news.age_ms;
  show(news);
  const isHeldUp = news.age_ms > SILENCE_MS_MAX && news.now.state !== "nrem";
  if (isHeldUp) showSilence("The server answers, but the robot is held up.");
  else showStatus(news);
}

/** @param {string} why */
function showSilence(why) {
  const length = span(1e6 * Math.max(1, Math.round((performance.now() - heardAt) / 1000)));
  showUnknown(html("h2", { class: "fault" }, `No news for ${length}`), html("p", {}, why));
}

/** The buttons are disabled while the robot's state is not known. @param {Child[]} explanation */
function showUnknown(...explanation) {
  element.dataset.state = "silent";
  enableButtons(false);
  fill(status, ...explanation);
}

/** @param {News} news */
function showStatus(news) {
  element.dataset.state = news.now.state;
  enableButtons(true);
  fill(status, ...describeState(news), ...news.now.faults.map((fault) => box("fault", fault)));
}

/** @param {News} news */
function show(news) {
  const { now, history } = news;
  const { today, curve } = history;
  const since = today.is_partial && "since the restart";
  showWorld(news);
  showEye(now);
  showButtons(news);
  fill(
    figures,
    figure("Tick", whole(today.ticks), since),
    figure("Reward", signed(today.reward, 0), since),
    figure("Bumps", whole(today.collisions)),
    figure("Good", whole(today.good)),
    figure("Bad", whole(today.bad)),
    figure("Battery", `${Math.round(100 * now.battery)}%`),
  );
  fill(hormones, ...hormoneMeters(now.hormones));
  const shares = today.deciders
    .filter(([, ticks]) => ticks > 0)
    .map(([name, ticks]) => {
      const isDeciding = history.decider.startsWith(name) && now.state === "awake";
      return meter(name, ticks / today.ticks, isDeciding ? "var(--strong)" : "var(--fresh)");
    });
  fill(deciders, ...shares);
  fill(
    run,
    rewards(curve.points, ["start", count(history.ticks, "tick")], "It has only just begun."),
  );

  const lines = history.vetoes.map((veto) => describeVeto(veto, history.ticks));
  fillUnlessInUse(
    vetoes,
    ...(lines.length > 0 ? lines : [hint("It has forbidden nothing so far.")]),
  );
  const waking = news.recalled.length > 0 ? cards(news.recalled) : hint("Nothing comes to mind.");
  fillUnlessInUse(recalled, news.dream ? sources(news.dream) : waking);
}

/** @param {News} news */
function describeState({ now: { state, day, action, reaction }, history }) {
  const dream =
    reaction === null ? "no dream" : describeReaction("feeling", reaction).join(", ").toLowerCase();
  const [title, text] = {
    awake: [
      `Day ${day}: awake${history.grouchy ? ", woken grouchy" : ""}`,
      `${spaced(action)} · decided by ${history.decider}`,
    ],
    nrem: [`Night ${day}: NREM`, "Sorting the day, with its senses off"],
    rem: [`Night ${day}: REM`, `Dreaming: ${dream}`],
  }[state];
  return [html("h2", {}, title), html("p", {}, text)];
}

/** @param {News["history"]["vetoes"][0]} veto @param {number} ticks */
function describeVeto({ reason, action, tick }, ticks) {
  const parts = reason.split(/(?<=\bmemory )(\d+)/);
  const linked = parts.map((part, at) =>
    at % 2 ? html("a", linkAttributes({ memory: part }), `#${part}`) : part,
  );
  const age = tick === ticks ? "now" : `${count(ticks - tick, "tick")} ago`;
  return html(
    "p",
    {},
    html("b", {}, `Not ${spaced(action).toLowerCase()}`),
    html("small", {}, age),
    html("span", {}, ...linked),
  );
}

/** @param {number[]} values @param {string[]} labels @param {string} emptyText */
function rewards(values, labels, emptyText) {
  const bars = values.map((value) => ({
    value,
    colour: value < 0 ? "var(--bad)" : "var(--good)",
    title: signed(value, 3),
  }));
  return bars.length > 0 ? chart("The learning curve", bars, labels) : hint(emptyText);
}

function dayLabels() {
  return [...new Set([store.days.at(0), store.days.at(-1)])].map((day) => `day ${day?.number}`);
}

/** As `fill`, but not while the user is about to follow one of the links. @param {Element} parent @param {Child[]} children */
function fillUnlessInUse(parent, ...children) {
  if (!parent.querySelector("a:hover, a:focus-visible")) fill(parent, ...children);
}

function emptyView() {
  return emptyState(
    "No robot is being watched",
    "Start one with --view to see it in its world, with what it feels and recalls, and to praise or scold it.",
    `dormouse run ${shellPath()} --sim --view`,
  );
}
