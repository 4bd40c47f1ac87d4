// Finds the programs that `./test interop` has built.

import { existsSync, linkSync, mkdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";

import { root } from "./repository.js";

/**
 * A file in which `./test` keeps what cargo printed.
 * @param {string} name
 */
export function built(name) {
  const path = join(root, "interop/.built", name);
  if (!existsSync(path)) throw new Error(`${path} is missing: run ./test interop`);
  return readFileSync(path, "utf8");
}

/**
 * What a build has made.
 * @param {string} build
 * @returns {{target: {name: string}, executable: string | null, filenames: string[]}[]}
 */
function artifacts(build) {
  const messages = built(`${build}.jsonl`).trim().split("\n");
  return messages.map((line) => JSON.parse(line)).filter(({ filenames }) => filenames);
}

/**
 * The path of a binary, an example or a fixture.
 * @param {string} name
 * @param {"workspace" | "new-crate"} [build]
 * @returns {string}
 */
export function program(name, build = "workspace") {
  for (const { executable, target } of artifacts(build)) {
    if (executable && target.name === name) return executable;
  }
  if (/_fixture$|^conformance_client$/.test(name)) return fixture(name);
  throw new Error(`cargo built no program named ${name}`);
}

/**
 * The path of a fixture of `helve-testkit`: a link, under this name, to the program that has them all.
 * @param {string} name
 */
function fixture(name) {
  const all = program("fixtures");
  const link = join(dirname(all), "named", name);
  mkdirSync(dirname(link), { recursive: true });
  // By a rename, as another test file may be about to run it.
  const fresh = `${link}.${process.pid}`;
  linkSync(all, fresh);
  renameSync(fresh, link);
  rmSync(fresh, { force: true });
  return link;
}

/**
 * The compiled libraries that the workspace's programs are linked with, by name.
 * @param {string[]} names
 * @returns {Record<string, string>}
 */
export function libraries(names) {
  const named = artifacts("workspace").filter(
    ({ target, executable }) => !executable && names.includes(target.name),
  );
  return Object.fromEntries(named.map(({ target, filenames }) => [target.name, filenames[0]]));
}
