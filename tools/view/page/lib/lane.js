// Jobs that wait for the server, of which only the newest counts.

import { Refused } from "./api.js";
import { fill, find, html } from "./dom.js";
import { route } from "./route.js";
import { sentence } from "./words.js";

/** What has gone wrong in each lane. The first is shown. @type {Map<Lane, Error>} */
const troubles = new Map();

export class Lane {
  isBusy = false;
  #control = new AbortController();
  /** @type {unknown} */
  #goal;

  /**
   * Calls off the job before. If that had the same goal and did not fail, there is nothing to do.
   * @param {unknown} goal @param {(signal: AbortSignal) => Promise<void>} job
   */
  async run(goal, job) {
    if (goal === this.#goal && (this.isBusy || !troubles.has(this))) return;
    this.#control.abort();
    const { signal } = (this.#control = new AbortController());
    [this.#goal, this.isBusy] = [goal, true];
    const error = await job(signal).catch((error) => error);
    if (signal.aborted) return;
    this.isBusy = false;
    if (error) troubles.set(this, error);
    else troubles.delete(this);
    showTrouble();
  }
}

function showTrouble() {
  const [first] = troubles.values();
  const isMistake = first instanceof Refused && first.isMistake;
  const wayOut = isMistake && html("a", { href: `#/${route().view}` }, "Start again");
  fill(find("#trouble"), first && sentence(first.message), wayOut);
}
