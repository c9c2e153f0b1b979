// Asking the server.

import { encode, route } from "./route.js";

/** What the store held when it was last asked. @type {Store} */
export let store;

/** A mistake in a condition. The message points at it. */
export class ConditionError extends Error {}

export async function refreshStore() {
  const latest = await get("store");
  // Another store has other memories under the same ids, so nothing of this one may stay.
  if (store && latest.identity !== store.identity) {
    history.replaceState(null, "", `#/${route().view}`);
    location.reload();
    // Until the new page comes, this one must not ask about the old store.
    await new Promise(() => {});
  } else store = latest;
}

/**
 * @template {keyof Answers} Name
 * @param {Name} name @param {Query} query @param {AbortSignal} [signal]
 * @returns {Promise<Answers[Name]>}
 */
export function get(name, query = {}, signal) {
  return ask(address(name, query), { signal });
}

/** @param {"press" | "pace"} name @param {Query} query */
export function post(name, query) {
  return ask(address(name, query), { method: "POST" });
}

/** @param {string} name @param {Query} query */
export function address(name, query) {
  return `api/${name}?${encode(query)}`;
}

/** @param {number} milliseconds @returns {Promise<undefined>} */
export function pause(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** @param {string} url @param {RequestInit} options */
async function ask(url, options) {
  const response = await fetch(url, options).catch((error) => {
    if (options.signal?.aborted) throw error;
    throw new Error("the server does not answer, so this is how things last were");
  });
  const answer = await response.json();
  if (!response.ok && answer.position) throw new ConditionError(answer.error);
  if (!response.ok) throw new Error(answer.error);
  return answer;
}
