// The official conformance suite.

import { execFile } from "node:child_process";
import { createRequire } from "node:module";
import { promisify } from "node:util";

const suite = createRequire(import.meta.url).resolve(
  "@modelcontextprotocol/conformance/dist/index.js",
);

/**
 * Runs the suite and returns what it printed. A failure throws, with its report.
 * @param {string[]} args
 * @param {string} [cwd]
 * @returns {Promise<string>}
 */
export async function conformance(args, cwd) {
  const options = { cwd, maxBuffer: 64 * 1024 * 1024 };
  const { stdout, stderr } = await promisify(execFile)(process.execPath, [suite, ...args], options);
  return stdout + stderr;
}

/**
 * The scenarios that a revision requires of one side.
 * @param {"Client" | "Server"} side
 * @param {string} revision
 * @returns {Promise<string[]>}
 */
export async function required(side, revision) {
  const listing = await conformance(["list", "--requirements", revision]);
  const section = listing.split(`${side} scenarios`)[1].split("\n\n")[0];
  return [...section.matchAll(/^ {2}- (\S+)$/gm)].map((match) => match[1]);
}
