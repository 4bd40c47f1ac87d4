// The README's example as a newcomer meets it: pasted into a crate of their own, which `./test` builds.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, it } from "node:test";

import { clients } from "../setup/clients.js";
import { built, program } from "../setup/programs.js";
import { root } from "../setup/repository.js";

const example = readFileSync(join(root, "README.md"), "utf8").match(/^```rust.*\n([^]*?)^```/m)[1];

describe("the README's example", () => {
  it("is at most 20 lines", () => {
    assert.ok(example.trimEnd().split("\n").length <= 20, example);
  });

  it("is the program in examples/words.rs", () => {
    const source = readFileSync(join(root, "crates/helve/examples/words.rs"), "utf8");
    // rustfmt breaks the file's lines in other places than the README does.
    const words = (text) => text.trim().split(/\s+/);
    assert.deepEqual(words(source.replace(/^(\/\/!.*\n)+\n/, "")), words(example));
  });
});

describe("the README's example, in a new crate that depends on helve alone", () => {
  const words = program("words", "new-crate");
  const run = (...args) => spawnSync(words, args, { encoding: "utf8", timeout: 60_000 });

  it("has at most 120 crates, and rmcp is none of them", () => {
    const lines = built("new-crate.tree").trim().split("\n").slice(1);
    const crates = new Set(lines.map((line) => line.split(" ", 2).join(" ")));
    assert.doesNotMatch([...crates].join("\n"), /^rmcp /m);
    assert.ok(crates.size <= 120, `${crates.size} crates: ${[...crates].sort().join(", ")}`);
  });

  it("names the feature that an option needs", () => {
    const { status, stderr } = run("serve", "--http", "0", "--oauth-issuer=http://127.0.0.1");
    assert.equal(status, 2);
    assert.match(stderr, /`serve --oauth-issuer` is not built .* feature "oauth-server"/);
    const store = run("--store", "redis://127.0.0.1:9", "list");
    assert.equal(store.status, 2);
    assert.match(store.stderr, /`--store` is not built .* feature "redis"/);
    assert.doesNotMatch(run("--help").stdout, /--store/);
  });

  it("writes no escapes without the feature terminal", () => {
    const env = { ...process.env, CLICOLOR_FORCE: "1" };
    for (const args of [["--help"], ["repeat", "--help"], ["repeat", "a", "b"], ["--bad"]]) {
      const { stdout, stderr } = spawnSync(words, args, { encoding: "utf8", env });
      assert.match(stdout + stderr, /Usage|error/);
      assert.ok(!(stdout + stderr).includes("\x1b"), stdout + stderr);
    }
  });

  it("is a command line", () => {
    const { status, stdout, stderr } = run("repeat", "ho", "--times", "3");
    assert.deepEqual({ status, stdout, stderr }, { status: 0, stdout: "ho ho ho\n", stderr: "" });
  });

  it("takes its help from the doc comments", () => {
    const { status, stdout } = run("repeat", "--help");
    assert.equal(status, 0);
    assert.match(stdout, /Repeat a word[^]*The word to repeat[^]*--times[^]*How often/);
  });

  it("refuses a broken bound with exit code 2", () => {
    const { status, stdout, stderr } = run("repeat", "ho", "--times", "11");
    assert.deepEqual({ status, stdout }, { status: 2, stdout: "" });
    assert.match(stderr, /invalid_input: [^]*- times: .*10/);
  });

  for (const client of clients) {
    it(`is an MCP server for the ${client.name}`, async (t) => {
      const connection = await client.connect({ command: words, args: ["serve"] });
      t.after(() => connection.close());
      assert.equal(connection.revision, client.revision);
      const names = (await connection.listTools()).map((tool) => tool.name);
      assert.deepEqual(names, ["repeat"]);
      const result = await connection.callTool("repeat", { word: "ho" });
      assert.deepEqual(result.content, [{ type: "text", text: "ho ho" }]);
    });
  }
});
