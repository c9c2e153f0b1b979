// The buttons that reach the robot, and what became of the last press.

import { Refused, post } from "../lib/api.js";
import { fill, html } from "../lib/dom.js";

const NAMES = { good: "Good", bad: "Bad", noise: "Loud noise" };
const OUTCOMES = {
  waiting: "is on its way…",
  felt: "was felt.",
  woke: "woke it up. In its sleep, that is all that a press does.",
  asleep: "was ignored: in NREM its senses are off.",
  expired: "was ignored: the robot did not take it in time.",
};
const PACES = new Map([
  [1, "1×"],
  [5, "5×"],
  [25, "25×"],
  [0, "Max"],
]);
const FAILURE_SHOWN_MS = 15_000;

/** The server's clock in the latest news. A press carries it, so that a late one can be ignored. */
let clock = 0;
/** Until this time the receipt shows a pending or failed press, and ignores the server's news. */
let localStatusUntil = 0;

export const receipt = html("p", { class: "receipt", role: "status" });
export const buttons = Object.entries(NAMES).map(([button, name]) =>
  makeButton(name, button, "press", { button }),
);
const paces = [...PACES].map(([times, name]) => makeButton(name, "", "pace", { times }));
export const pacing = html(
  "div",
  { class: "paces", role: "group", "aria-label": "Pace", hidden: "" },
  ...paces,
);

/** @param {News} news */
export function showButtons({ clock: now, pace, press }) {
  clock = now;
  pacing.hidden = pace === null;
  [...PACES.keys()].forEach((times, at) => (paces[at].ariaPressed = `${times === pace}`));
  if (performance.now() < localStatusUntil) return;
  const isIgnored = press?.outcome === "asleep" || press?.outcome === "expired";
  showReceipt(press && `${NAMES[press.button]} ${OUTCOMES[press.outcome]}`, isIgnored);
}

/** @param {boolean} isEnabled */
export function enableButtons(isEnabled) {
  for (const button of [...buttons, ...paces]) button.disabled = !isEnabled;
}

/** @param {string} name @param {string} classes @param {"press" | "pace"} action @param {Query} query */
function makeButton(name, classes, action, query) {
  const button = html("button", { class: `button ${classes}`, disabled: "" }, name);
  button.onclick = async () => {
    localStatusUntil = Infinity;
    showReceipt(`${name} ${OUTCOMES.waiting}`, false);
    try {
      await post(action, { ...query, clock });
      localStatusUntil = 0;
    } catch (error) {
      const unknown = "got no answer. Unless it arrived at once, it is ignored.";
      showReceipt(
        `${name} ${error instanceof Refused ? `was ignored: ${error.message}.` : unknown}`,
        true,
      );
      localStatusUntil = performance.now() + FAILURE_SHOWN_MS;
    }
  };
  return button;
}

/** @param {string | null} text @param {boolean} isFault */
function showReceipt(text, isFault) {
  fill(receipt, text);
  receipt.classList.toggle("fault", isFault);
}
