// Requests to the server, and noticing when it has gone quiet.
//
// A search may rightly take many seconds, so its delay says nothing about the connection. The
// heartbeat is the request for `store`, which is always quick. When that times out, all pending
// requests are aborted, and are made again once the server is back. On a slow link the heartbeat may
// be stuck behind a picture, so its timeout runs only while no bytes of a download arrive.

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

/** The server has answered with an error, and the message says why. */
export class Refused extends Error {
  /** @param {string} message @param {number} status */
  constructor(message, status) {
    super(message);
    /** Whether the request is at fault, rather than the store. */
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

/** Changes whenever any answer may change. The revision alone misses freed space and new damage. */
export const version = () => [store.revision, store.bytes, store.damaged].join();

/**
 * @template {keyof Answers} Name
 * @param {Name} name @param {Query} query @param {AbortSignal} [signal]
 * @returns {Promise<Answers[Name]>}
 */
export function get(name, query = {}, signal) {
  return request(name, query, { signal });
}

/**
 * As `get`, but retries while the server answers null, as it does until the indexes have loaded.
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
  return request(name, query, { signal }, ({ body, headers }) =>
    new Response(body?.pipeThrough(watch), { headers }).blob(),
  );
}

/**
 * @param {"press" | "pace" | "picture"} name @param {Query} query
 * @param {Blob} [body] @param {AbortSignal} [signal]
 */
export function post(name, query, body, signal) {
  return request(name, query, { method: "POST", body, signal });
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
function idleTimeout(milliseconds) {
  const controller = new AbortController();
  const check = () => {
    const left = receivedAt + milliseconds - performance.now();
    if (left > 0) setTimeout(check, left);
    else controller.abort();
  };
  setTimeout(check, milliseconds);
  return controller.signal;
}

/**
 * @param {string} name @param {Query} query @param {RequestInit} options
 * @param {(response: Response) => Promise<any>} read
 */
async function request(name, query, options, read = (response) => response.json()) {
  const limit = TIMEOUTS_MS[name] ?? TIMEOUTS_MS.other;
  const signals = [name === "store" ? idleTimeout(limit) : AbortSignal.timeout(limit)];
  if (options.signal) signals.push(options.signal);
  // An upload may itself delay the heartbeat, so a missed heartbeat does not abort it.
  if (!options.body) signals.push(connection.signal);
  let response, answer;
  try {
    response = await fetch(address(name, query), { ...options, signal: AbortSignal.any(signals) });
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
