// Builds Helve's programs, so that a test never runs a stale one.

import { execFile } from "node:child_process";
import { promisify } from "node:util";

import { root } from "./repository.js";

const WORKSPACE = ["--locked", "--workspace", "--all-features", "--bins", "--examples"];

/**
 * Runs cargo and returns what it printed. A failure throws, with the compiler's errors.
 * @param {string[]} args
 * @param {string} [cwd]
 * @returns {Promise<string>}
 */
export async function cargo(args, cwd = root) {
  const options = { cwd, maxBuffer: 256 * 1024 * 1024 };
  return (await promisify(execFile)(process.env.CARGO ?? "cargo", args, options)).stdout;
}

/**
 * Runs `cargo build` and returns the path of the binary or example `name`.
 * @param {string} name
 * @param {string[]} args
 * @param {string} [cwd]
 * @returns {Promise<string>}
 */
export async function build(name, args, cwd = root) {
  for (const { executable, target } of await artifacts(args, cwd)) {
    if (executable && target.name === name) return executable;
  }
  throw new Error(`cargo built no program named ${name}`);
}

/**
 * The path of a binary or example of the workspace. The features are those of `./test rust`, so
 * that its build is reused.
 * @param {string} name
 * @returns {Promise<string>}
 */
export function program(name) {
  return build(name, WORKSPACE);
}

/**
 * The compiled libraries that the workspace's programs are linked with, by name.
 * @param {string[]} names
 * @returns {Promise<Record<string, string>>}
 */
export async function libraries(names) {
  const named = (await artifacts(WORKSPACE, root)).filter(
    ({ target, executable }) => !executable && names.includes(target.name),
  );
  return Object.fromEntries(named.map(({ target, filenames }) => [target.name, filenames[0]]));
}

/**
 * Runs `cargo build` and returns what it made.
 * @param {string[]} args
 * @param {string} cwd
 * @returns {Promise<{target: {name: string}, executable: string | null, filenames: string[]}[]>}
 */
async function artifacts(args, cwd) {
  const output = await cargo(["build", "--message-format=json-render-diagnostics", ...args], cwd);
  const messages = output.trim().split("\n");
  return messages.map((line) => JSON.parse(line)).filter(({ filenames }) => filenames);
}
