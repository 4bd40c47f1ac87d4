// Helve's server against the official conformance suite.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { globSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";

import { conformance, required } from "../setup/conformance.js";
import { program } from "../setup/programs.js";

const server = program("conformance");

/**
 * Serves the fixture until the test ends, and returns its endpoint.
 * @param {import("node:test").TestContext} t
 * @returns {Promise<string>}
 */
function serve(t) {
  const args = ["serve", "--http", "0"];
  const child = spawn(server, args, { env: {}, stdio: ["ignore", "ignore", "pipe"] });
  const closed = once(child, "close");
  t.after(() => child.kill("SIGKILL") && closed);
  let stderr = "";
  return new Promise((resolve, reject) => {
    createInterface(child.stderr).on("line", (line) => {
      stderr += `${line}\n`;
      const address = /^listening on (http:\S+)/.exec(line);
      if (address) resolve(`${address[1]}/mcp`);
    });
    closed.then(() => reject(new Error(`the server ended early:\n${stderr}`)), reject);
  });
}

for (const [revision, count] of /** @type {const} */ ([
  ["2026-07-28", 37],
  ["2025-11-25", 30],
])) {
  test(`${count} of ${count} required server scenarios pass for ${revision}`, async (t) => {
    const scenarios = await required("Server", revision);
    assert.equal(scenarios.length, count);

    const results = mkdtempSync(join(tmpdir(), "helve-conformance-"));
    t.after(() => rmSync(results, { recursive: true }));
    const args = ["--requirements", revision, "--url", await serve(t), "--timeout", "120000"];
    await conformance(["server", ...args, "--output-dir", results]).catch((error) => {
      assert.fail(error.stdout + error.stderr);
    });

    // The suite's verdict overlooks warnings, and a scenario that checked nothing.
    for (const scenario of scenarios) {
      const [file] = globSync(`server-${scenario}-[0-9][0-9][0-9][0-9]-*/checks.json`, {
        cwd: results,
      });
      /** @type {{ status: string }[]} */
      const checks = JSON.parse(readFileSync(join(results, file), "utf8"));
      const faults = checks.filter(({ status }) => ["FAILURE", "WARNING"].includes(status));
      assert.deepEqual(faults, [], scenario);
      assert.ok(
        checks.some(({ status }) => status === "SUCCESS"),
        scenario,
      );
    }
  });
}
