// What the page knows of the program, kept up to date by one long poll.

import { request, Unauthorized } from "./api.js";

/** @typedef {"catalog" | "calls" | "questions" | "connection"} Topic */

export const state = {
  /** @type {import("./api.js").Catalog} */
  catalog: { name: "", catalog: -1, warnings: [], sources: [], tools: [] },
  /** @type {Map<number, import("./api.js").Call>} */
  calls: new Map(),
  /** @type {(import("./api.js").Question & {id: number, name: string})[]} */
  questions: [],
  /** @type {"connecting" | "live" | "lost" | "refused"} */
  connection: "connecting",
};

const PAUSE_MS = 100;
const RETRY_MS = 2000;
const topics = new EventTarget();

/**
 * Calls `listener` now, and at each change until `signal` is aborted.
 * @param {Topic} topic
 * @param {() => unknown} listener
 * @param {AbortSignal} [signal]
 */
export function watch(topic, listener, signal) {
  topics.addEventListener(topic, listener, { signal });
  listener();
}

/** @param {Topic} topic */
const notify = (topic) => topics.dispatchEvent(new Event(topic));

/** @param {typeof state.connection} connection */
function setConnection(connection) {
  if (state.connection === connection) return;
  state.connection = connection;
  notify("connection");
}

/** @param {number} ms */
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/**
 * @param {number} since
 * @returns {Promise<number>} The revision that the page now has.
 */
async function poll(since) {
  // A browser has six connections to a host, and hidden tabs must not hold them all.
  const wait = state.connection === "live" && !document.hidden;
  const changes = await request(`changes?since=${since}&wait=${wait}`);
  if (changes.catalog !== state.catalog.catalog) {
    state.catalog = await request("catalog");
    notify("catalog");
  }
  for (const call of changes.calls) state.calls.set(call.id, call);
  const kept = new Set(changes.kept);
  for (const id of state.calls.keys()) if (!kept.has(id)) state.calls.delete(id);
  state.questions = changes.questions;
  setConnection("live");
  if (changes.calls.length > 0) notify("calls");
  notify("questions");
  return changes.revision;
}

/** Follows the program until it refuses the token. */
export async function follow() {
  for (let since = 0; ;) {
    try {
      since = await poll(since);
      await pause(document.hidden ? RETRY_MS : PAUSE_MS);
    } catch (error) {
      if (error instanceof Unauthorized) return setConnection("refused");
      setConnection("lost");
      await pause(RETRY_MS);
    }
  }
}
