// Caching the last answer of a request, so that zooming or turning a page does not repeat it.

import { version } from "./api.js";
import { encode } from "./route.js";
import { isAge } from "./times.js";

/** @template Answer */
export class AnswerCache {
  /** @type {{question: string, version: string, answer: Answer} | undefined} */
  #kept;

  /** @param {Query} query */
  isAbout(query) {
    return this.#kept?.question === encode(query);
  }

  /** Calls `ask` unless the last answer still holds. @param {Query} query @param {() => Promise<Answer>} ask */
  async get(query, ask) {
    const hasAge = [query.since, query.until].some((time) => isAge(time?.toString()));
    const asked = version();
    if (this.#kept?.version !== asked || !this.isAbout(query) || hasAge) {
      this.#kept = { question: encode(query), version: asked, answer: await ask() };
    }
    return this.#kept.answer;
  }
}
