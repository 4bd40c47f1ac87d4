// `helve install` in a scratch project, and then the real host at work in it.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { it } from "node:test";

import { omp, pi, run, skip } from "../setup/agent-hosts.js";
import { program } from "../setup/programs.js";
import { root } from "../setup/repository.js";
import { scratchFolder } from "../setup/scratch.js";

const helve = program("helve");

const install = (host, cwd, HOME) =>
  execFileSync(helve, ["install", host.id], { cwd, env: { HOME }, stdio: "pipe" });

function unpackLayoutOne(_, cwd) {
  const files = JSON.parse(readFileSync(join(root, "stored/v1/pi-extension.json"), "utf8"));
  for (const [name, text] of Object.entries(files)) {
    const path = join(cwd, ".pi/extensions/helve", name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text.replace('"PROGRAM"', JSON.stringify(helve)));
  }
}

// Pi loads a project's extensions only once the user trusts the project.
for (const [title, host, options, prepare] of [
  ["after helve install pi", pi, ["--approve"], install],
  ["after helve install omp", omp, [], install],
  ["with an extension of layout 1", pi, ["--approve"], unpackLayoutOne],
]) {
  it(`${title}, ${host.name} edits a file`, { skip }, async () => {
    const scratch = scratchFolder();
    const [cwd, HOME] = ["Ann's garden", "home"].map((name) => join(scratch, name));
    for (const folder of [cwd, HOME]) mkdirSync(folder);
    writeFileSync(join(cwd, "beds.txt"), "north: beans\r\nsouth: leeks\r\n");
    prepare(host, cwd, HOME);

    const edit = { path: "beds.txt", old_string: "leeks", new_string: "kale" };
    const turns = [
      [{ tool: "read_file", arguments: { path: "beds.txt" } }],
      [{ tool: "edit_file", arguments: { ...edit, dry_rn: true } }],
      [{ tool: "edit_file", arguments: edit }],
      [{ tool: "bash", arguments: { comand: "cat beds.txt" } }],
      [{ tool: "bash", arguments: { command: "cat beds.txt" } }],
    ];
    const { answers } = await run(host, { turns, cwd, options });
    const [read, misspelled, edited, shadowed, shown] = answers;

    assert.match(read.text, /south: leeks/);
    assert.match(misspelled.text, /^invalid_input: edit_file was not run.*"dry_run"/s);
    assert.equal(edited.text, "Replaced 1 occurrence(s) in beds.txt.");
    assert.equal(readFileSync(join(cwd, "beds.txt"), "utf8"), "north: beans\r\nsouth: kale\r\n");
    // Both hosts have a `bash` of their own, which Helve's replaces.
    assert.match(shadowed.text, /^invalid_input: bash was not run/);
    assert.match(shown.text, /south: kale/);
    assert.deepEqual(
      answers.map(({ isError }) => isError),
      [false, true, false, true, false],
    );
  });
}
