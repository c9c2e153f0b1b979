// Running one asynchronous job at a time, where a new job replaces the one that is running.

import { Refused } from "./api.js";
import { fill, find, html } from "./dom.js";
import { route } from "./route.js";
import { sentence } from "./words.js";

/** The error of each slot's last job, if it failed. The first is shown. @type {Map<JobSlot, Error>} */
const errors = new Map();

export class JobSlot {
  isBusy = false;
  #control = new AbortController();
  /** @type {unknown} */
  #goal;

  /**
   * Aborts the running job and starts this one. It does nothing if the last job had the same `goal`
   * and has not failed.
   * @param {unknown} goal @param {(signal: AbortSignal) => Promise<void>} job
   */
  async run(goal, job) {
    if (goal === this.#goal && (this.isBusy || !errors.has(this))) return;
    this.#control.abort();
    const { signal } = (this.#control = new AbortController());
    [this.#goal, this.isBusy] = [goal, true];
    const error = await job(signal).catch((error) => error);
    if (signal.aborted) return;
    this.isBusy = false;
    if (error) errors.set(this, error);
    else errors.delete(this);
    showError();
  }
}

function showError() {
  const [first] = errors.values();
  const isMistake = first instanceof Refused && first.isMistake;
  const resetLink = isMistake && html("a", { href: `#/${route().view}` }, "Start again");
  fill(find("#problem"), first && sentence(first.message), resetLink);
}
