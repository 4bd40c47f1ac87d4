// The real `tsc`, as a judge of files that a test writes.

import { spawnSync } from "node:child_process";
import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { root } from "./repository.js";
import { scratchFolder } from "./scratch.js";

const modules = join(root, "interop/node_modules");

/**
 * What `tsc --strict` says of some files, which is nothing if they are sound.
 * @param {Record<string, string>} files their texts, by name
 * @param {string[]} flags
 */
export function typeErrors(files, ...flags) {
  const cwd = scratchFolder();
  symlinkSync(modules, join(cwd, "node_modules"));
  for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, name), text);
  const options = ["--noEmit", "--strict", "--target", "es2024", "--module", "nodenext", ...flags];
  const args = [...options, ...Object.keys(files)];
  const run = spawnSync(join(modules, ".bin/tsc"), args, { cwd, encoding: "utf8" });
  return run.status === 0 ? "" : `${run.status}: ${run.stdout}${run.stderr}`;
}
