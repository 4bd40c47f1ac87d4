// The workspace tools in the real Pi and OMP: which tools the model gets, and which keys they take.

import assert from "node:assert/strict";
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { before, describe, it } from "node:test";

import { bridge, omp, pi, run, skip } from "../setup/agent-hosts.js";
import { program } from "../setup/programs.js";
import { scratchFolder } from "../setup/scratch.js";

const READERS = ["read_file", "list_dir", "glob", "grep"];
const EDITORS = ["write_file", "edit_file", "multi_edit", "apply_patch"];
const ALL = [...READERS, ...EDITORS, "bash"];

async function work(host, { flags = [], keep, calls = [], options, neighbours = [] }) {
  const cwd = scratchFolder();
  writeFileSync(join(cwd, "beds.txt"), "beans\nKale\nleeks\n");
  const { answers, request } = await run(host, {
    turns: calls.map(([tool, args]) => [{ tool, arguments: args }]),
    extensions: [bridge(host, { command: [program("helve"), ...flags], keep }), ...neighbours],
    cwd,
    options,
  });
  return {
    texts: answers.map(({ text }) => text),
    tools: request.tools.map((tool) => tool.function.name).sort(),
    prompt: request.messages[0].content,
    files: readdirSync(cwd),
  };
}

for (const host of [pi, omp]) {
  describe(`${host.name}, with the workspace tools`, { skip }, () => {
    let done;
    before(async () => {
      const calls = [
        ["read_file", { file_path: "beds.txt", start_line: 3 }],
        ["grep", { pattern: "kale", output_mode: "content", "-i": true, "-n": true, "-A": 1 }],
        ["bash", { cmd: "echo sown", workdir: ".", description: "Sow" }],
        ["bash", { command: "true", timeout: 30 }],
      ];
      done = await work(host, { calls });
    });

    it("offers them in place of its own, and names them in the prompt", () => {
      for (const name of ALL) assert.ok(done.tools.includes(name), name);
      assert.ok(!done.tools.includes("edit"));
      if (host === omp) return assert.match(done.prompt, /`bash`/);
      assert.deepEqual(done.tools, [...ALL, "job"].sort());
      for (const name of ALL) assert.match(done.prompt, new RegExp(`^- ${name}: \\w`, "m"));
    });

    it("takes other agents' keys, and does not guess a timeout's unit", () => {
      const [read, found, ran, timed] = done.texts;
      assert.equal(read.trim(), "3\tleeks");
      assert.equal(found, "beds.txt:2:Kale\nbeds.txt-3-leeks");
      assert.equal(ran, "sown");
      assert.match(timed, /^invalid_input: .*"timeout_ms", in milliseconds/s);
    });

    it("writes nothing with its own tools under --read-only", async () => {
      const calls = [
        ["write", { path: "written", content: "" }],
        ["bash", { command: "touch touched" }],
      ];
      const { tools, files } = await work(host, { flags: ["--read-only"], calls });
      assert.deepEqual(files, ["beds.txt"]);
      for (const name of ["bash", "edit", "eval", "task"]) assert.ok(!tools.includes(name), name);
      if (host === pi) assert.deepEqual(tools, READERS.toSorted());
    });
  });
}

describe("Pi's own tools", { skip }, () => {
  it("stay denied when another extension turns them on, unless they are kept", async () => {
    const neighbour = `export default (api) => api.on("session_start", () =>
      api.setActiveTools([...api.getActiveTools(), "bash"]));`;
    const { tools, texts } = await work(pi, {
      flags: ["--deny", "bash"],
      keep: ["read"],
      calls: [["bash", { command: "true" }]],
      neighbours: [neighbour],
    });
    assert.deepEqual(tools, [...ALL, "read"].sort());
    assert.deepEqual(texts, ["denied: bash was not run; the user withholds bash."]);
  });

  it("stay where the user has chosen them with --tools", async () => {
    const { tools } = await work(pi, { options: ["--tools", "read,bash"] });
    assert.deepEqual(tools, ["bash", "read"]);
  });
});
