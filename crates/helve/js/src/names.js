// Tool names that every model API takes, since these hosts pass a name on as it is.

import { createHash } from "node:crypto";

const MAX_LENGTH = 64;

/** @param {string} name */
const fits = (name) => name.length <= MAX_LENGTH && /^[A-Za-z_][\w-]*$/.test(name);

/**
 * Pairs each tool with its name on the host. A name that fits stays; dots become `_` where that
 * can be undone; any other is respelled and tagged with a hash of itself. So a name depends on no
 * other tool, unless that one has the very name that it would have been given.
 * @template {{name: string}} T
 * @param {T[]} tools
 * @returns {[string, T][]}
 */
export function named(tools) {
  const names = tools.map((tool) => tool.name);
  const taken = new Set(names.filter(fits));
  const mapped = new Map();
  for (const name of names.filter((name) => !fits(name)).sort()) {
    let spelling = name.includes("_") ? name : name.replaceAll(".", "_");
    for (let attempt = 0; !fits(spelling) || taken.has(spelling); attempt++) {
      spelling = tagged(name, attempt);
    }
    taken.add(spelling);
    mapped.set(name, spelling);
  }
  return tools.map((tool) => [mapped.get(tool.name) ?? tool.name, tool]);
}

/**
 * @param {string} name
 * @param {number} attempt
 */
function tagged(name, attempt) {
  const count = Buffer.alloc(4);
  count.writeUInt32BE(attempt);
  const tag = `_${createHash("sha256").update(name).update(count).digest("hex").slice(0, 8)}`;
  const respelled = name.replace(/[^\w-]/gu, "_").replace(/^(?![A-Za-z_])/, "_");
  return respelled.slice(0, MAX_LENGTH - tag.length) + tag;
}
