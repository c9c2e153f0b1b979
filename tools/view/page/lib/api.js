// Asking the server, and noticing when it has gone quiet.
//
// A search may rightly take many seconds, so its own delay says little. The questions that are
// always quick have short time limits, and when the one about the store runs out, all that still
// waits is called off, to be asked again once the server is back. On a slow link that answer may
// be stuck behind a picture, so its time runs only while no bytes of a download arrive.

import { afterClick } from "./click.js";
import { encode, route } from "./route.js";

/** The longest is the server's own limit for a connection. @type {Record<string, number>} */
const TIMEOUTS_MS = { store: 4000, live: 2500, press: 2500, pace: 2500, other: 60_000 };
const INDEX_WAIT_MS = 150;

/** What the store held when it was last asked. @type {Store} */
export let store;
let connection = new AbortController();
/** When the last bytes of a download arrived. */
let receivedAt = -Infinity;

/** The server has said no, and the message says why. */
export class Refused extends Error {
  /** @param {string} message @param {number} status */
  constructor(message, status) {
    super(message);
    /** Whether what was asked for is at fault, and not the store. */
    this.isMistake = [400, 404, 431].includes(status);
  }
}

export class Unreachable extends Error {
  message = "the server does not answer, so this is how things last were";
}

export async function refreshStore() {
  const latest = await get("store").catch((error) => {
    connection.abort();
    connection = new AbortController();
    throw error;
  });
  // Another store has other memories under the same ids, so nothing of this one may stay.
  if (store && latest.identity !== store.identity) {
    history.replaceState(null, "", `#/${route().view}`);
    location.reload();
    // Until the new page comes, this one must not ask about the old store.
    await new Promise(() => {});
  } else store = latest;
}

/** It changes whenever an answer may. Freeing space and finding damage are no commits. */
export const version = () => [store.revision, store.bytes, store.damaged].join();

/**
 * @template {keyof Answers} Name
 * @param {Name} name @param {Query} query @param {AbortSignal} [signal]
 * @returns {Promise<Answers[Name]>}
 */
export function get(name, query = {}, signal) {
  return ask(name, query, { signal });
}

/**
 * For the questions that have no answer while the indexes load.
 * @template {"nearest" | "search"} Name
 * @param {Name} name @param {Query} query @param {AbortSignal} signal
 */
export async function getOnceIndexed(name, query, signal) {
  for (;;) {
    const answer = await get(name, query, signal);
    if (answer) return answer;
    await pause(INDEX_WAIT_MS);
  }
}

/** @param {Download} name @param {Query} query @param {AbortSignal} signal @returns {Promise<Blob>} */
export function download(name, query, signal) {
  const watch = new TransformStream({
    transform(bytes, output) {
      receivedAt = performance.now();
      output.enqueue(bytes);
    },
  });
  return ask(name, query, { signal }, ({ body, headers }) =>
    new Response(body?.pipeThrough(watch), { headers }).blob(),
  );
}

/**
 * @param {"press" | "pace" | "picture"} name @param {Query} query
 * @param {Blob} [body] @param {AbortSignal} [signal]
 */
export function post(name, query, body, signal) {
  return ask(name, query, { method: "POST", body, signal });
}

/** @param {string} name @param {Query} query */
export function address(name, query) {
  return `api/${name}?${encode(query)}`;
}

/** @param {number} milliseconds @returns {Promise<undefined>} */
export function pause(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** As `AbortSignal.timeout`, but bytes that arrive start the time again. @param {number} milliseconds */
function silence(milliseconds) {
  const control = new AbortController();
  const check = () => {
    const left = receivedAt + milliseconds - performance.now();
    if (left > 0) setTimeout(check, left);
    else control.abort();
  };
  setTimeout(check, milliseconds);
  return control.signal;
}

/**
 * @param {string} name @param {Query} query @param {RequestInit} options
 * @param {(response: Response) => Promise<any>} read
 */
async function ask(name, query, options, read = (response) => response.json()) {
  const limit = TIMEOUTS_MS[name] ?? TIMEOUTS_MS.other;
  const ends = [name === "store" ? silence(limit) : AbortSignal.timeout(limit)];
  if (options.signal) ends.push(options.signal);
  // An upload may itself be what delays the other answers.
  if (!options.body) ends.push(connection.signal);
  let response, answer;
  try {
    response = await fetch(address(name, query), { ...options, signal: AbortSignal.any(ends) });
    answer = await (response.ok ? read(response) : response.text());
  } catch {
    options.signal?.throwIfAborted();
    throw new Unreachable();
  }
  await afterClick();
  options.signal?.throwIfAborted();
  if (!response.ok) {
    // A request that is too long is refused before the server reads it, and so with no message.
    throw new Refused(answer ? JSON.parse(answer).error : response.statusText, response.status);
  }
  return answer;
}
