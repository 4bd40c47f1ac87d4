// Helve's server against the official conformance suite.

import assert from "node:assert/strict";
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { conformance, required } from "../setup/conformance.js";
import { program } from "../setup/programs.js";
import { scratchFolder } from "../setup/scratch.js";
import { listening } from "../setup/servers.js";

const server = program("conformance");

for (const [revision, count] of /** @type {const} */ ([
  ["2026-07-28", 37],
  ["2025-11-25", 30],
])) {
  test(`${count} of ${count} required server scenarios pass for ${revision}`, async (t) => {
    const scenarios = await required("Server", revision);
    assert.equal(scenarios.length, count);

    const results = scratchFolder();
    const { url, stop } = await listening([server, "serve", "--http", "0"]);
    t.after(stop);
    const args = ["--requirements", revision, "--url", `${url}/mcp`, "--timeout", "120000"];
    await conformance(["server", ...args, "--output-dir", results]).catch((error) => {
      assert.fail(error.stdout + error.stderr);
    });

    for (const scenario of scenarios) assertClean(results, scenario);
  });
}

test("9 of 9 runnable scenarios of the tasks extension pass", async (t) => {
  const listed = (await conformance(["list", "--server"])).match(/(?<=^ +- )tasks-[a-z-]+/gm) ?? [];
  // The suite skips this one whatever the server does.
  const scenarios = listed.filter((scenario) => scenario !== "tasks-status-notifications");
  assert.equal(scenarios.length, 9);

  const results = scratchFolder();
  const { url, stop } = await listening([server, "serve", "--http", "0"]);
  t.after(stop);
  const run = async (/** @type {string} */ scenario) => {
    const args = ["--scenario", scenario, "--url", `${url}/mcp`, "--timeout", "120000"];
    await conformance(["server", ...args, "--output-dir", results]).catch((error) => {
      assert.fail(error.stdout + error.stderr);
    });
    assertClean(results, scenario);
  };
  // In three lanes, as most of a scenario's time is its tools' sleep.
  const lane = async () => {
    for (let next; (next = scenarios.shift());) await run(next);
  };
  await Promise.all([lane(), lane(), lane()]);
});

/**
 * The suite's verdict overlooks warnings, and a scenario that checked nothing.
 * @param {string} results
 * @param {string} scenario
 */
function assertClean(results, scenario) {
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
