// Folders that last as long as a test file.

import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** @type {string[]} */
const folders = [];
process.on("exit", () => folders.forEach((it) => rmSync(it, { recursive: true, force: true })));

/** @param {string} [prefix] */
export function scratchFolder(prefix = "helve-") {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), prefix)));
  folders.push(folder);
  return folder;
}
