// `helve serve` on a real source tree: this repository.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, it } from "node:test";

import { clients } from "../setup/clients.js";
import { program } from "../setup/programs.js";
import { root } from "../setup/repository.js";

const server = { command: program("helve"), args: ["--workspace", root, "serve"] };
const crates = readdirSync(join(root, "crates")).sort();
const manifest = readFileSync(join(root, "Cargo.toml"), "utf8").trimEnd().split("\n");

for (const client of clients) {
  describe(`helve serve, with the ${client.name}`, () => {
    let connection;
    before(async () => (connection = await client.connect(server)));
    after(() => connection?.close());

    async function lines(name, args) {
      const result = await connection.callTool(name, args);
      assert.ok(!result.isError, result.content[0].text);
      return result.content[0].text.trimEnd().split("\n");
    }

    it(`negotiates ${client.revision}`, () => {
      assert.equal(connection.revision, client.revision);
    });

    it("lists the tools that read as read-only", async () => {
      const tools = await connection.listTools();
      const reading = tools.filter((tool) => tool.annotations.readOnlyHint);
      const names = reading.map((tool) => tool.name).sort();
      assert.deepEqual(names, ["glob", "grep", "list_dir", "read_file"]);
    });

    it("reads a file", async () => {
      const numbered = manifest.map((line, index) => `${String(index + 1).padStart(6)}\t${line}`);
      assert.deepEqual(await lines("read_file", { path: "Cargo.toml" }), numbered);
    });

    it("lists a directory", async () => {
      const listed = await lines("list_dir", { path: "crates" });
      assert.deepEqual(listed.sort(), crates.map((name) => `${name}/`).sort());
    });

    it("finds files by name", async () => {
      const found = await lines("glob", { pattern: "crates/*/Cargo.toml" });
      assert.deepEqual(found.sort(), crates.map((name) => `crates/${name}/Cargo.toml`).sort());
    });

    it("searches the whole tree, as git does", async () => {
      const pattern = "^\\[package\\]$";
      const git = ["grep", "--untracked", "--line-number", "--no-color", pattern];
      const expected = execFileSync("git", git, { cwd: root, encoding: "utf8" });
      const found = await lines("grep", { pattern, output_mode: "content" });
      assert.deepEqual(found.sort(), expected.trimEnd().split("\n").sort());
    });

    it("leaves out what git ignores, unless asked", async () => {
      const args = { pattern: "interop/node_modules/eslint/package.json" };
      assert.deepEqual(await lines("glob", args), ["(no matches)"]);
      assert.deepEqual(await lines("glob", { ...args, respect_gitignore: false }), [args.pattern]);
    });

    it("refuses a path outside the workspace", async () => {
      const result = await connection.callTool("list_dir", { path: ".." });
      assert.equal(result.isError, true);
      assert.match(result.content[0].text, /^path_escape: /);
    });
  });
}
