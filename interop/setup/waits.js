// Waiting, for as long as a loaded machine may need.

import { setTimeout as sleep } from "node:timers/promises";

/**
 * The first true thing that `attempt` gives. This is for what no event announces.
 * @template T
 * @param {() => T | Promise<T>} attempt
 * @param {string} [what]
 */
export async function until(attempt, what = String(attempt)) {
  for (const deadline = Date.now() + 120_000; Date.now() < deadline; await sleep(20)) {
    const found = await attempt();
    if (found) return found;
  }
  throw new Error(`timed out waiting until ${what}`);
}
