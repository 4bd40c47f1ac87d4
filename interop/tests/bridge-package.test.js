// The bridge as npm packs it.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { test } from "node:test";

import { skip } from "../setup/agent-hosts.js";
import { program } from "../setup/programs.js";
import { root } from "../setup/repository.js";
import { scratchFolder } from "../setup/scratch.js";

const command = [program("parity_fixture")];
const helve = program("helve");

const USE = `import { close, tools } from "helve-bridge/ai";
import omp from "helve-bridge/omp";
import { extension } from "helve-bridge/pi";

const command = ${JSON.stringify(command)};
const all = await tools({ command });
for await (const output of all.repeat.execute({ word: "ai" })) {
  if ("text" in output) console.log(output.text);
}
await close(all);

const registered = new Map();
const api = { registerTool: (/** @type {any} */ tool) => registered.set(tool.name, tool), on() {} };
extension({ command })(api);
console.log(registered.get("repeat").prepareArguments({ word: "pi", times: "2" }).times + 1);
omp(api);
console.log(registered.get("crash").approval);

// @ts-expect-error A command is never one string.
export const wrong = () => tools({ command: "helve" });
`;

/** A project with the packed package in it, and `helve` on its path. */
function project() {
  const cwd = scratchFolder();
  const PATH = dirname(helve) + delimiter + process.env.PATH;
  const env = { ...process.env, PATH, HELVE_COMMAND: JSON.stringify(command) };
  function run(file, ...args) {
    const { status, stdout, stderr } = spawnSync(file, args, { cwd, env, encoding: "utf8" });
    assert.equal(status, 0, stdout + stderr);
    return stdout;
  }
  const pack = ["pack", "--json", "--offline", "--no-update-notifier", "--cache", "cache"];
  const [{ filename }] = JSON.parse(run("npm", ...pack, join(root, "crates/helve/js")));
  const installed = join(cwd, "node_modules/helve-bridge");
  mkdirSync(installed, { recursive: true });
  run("tar", "-xzf", filename, "-C", installed, "--strip-components=1");
  const strictly = ["--noEmit", "--checkJs", "--strict", "--skipLibCheck", "--module", "nodenext"];
  const tsc = (file) => run(join(root, "interop/node_modules/.bin/tsc"), ...strictly, file);
  return { cwd, installed, run, tsc };
}

test("the packed package runs, and has types", () => {
  const { cwd, installed, run, tsc } = project();
  writeFileSync(join(cwd, "use.mjs"), USE);
  assert.equal(run(process.execPath, "use.mjs"), "ai ai\n3\nexec\n");
  tsc("use.mjs");

  const manifest = JSON.parse(readFileSync(join(installed, "package.json")));
  assert.equal(manifest.dependencies, undefined);
  assert.equal(run(helve, "--version").trim(), `helve ${manifest.version}`);
  for (const licence of ["LICENSE-APACHE", "LICENSE-MIT"]) {
    const text = (folder) => readFileSync(join(folder, licence), "utf8");
    assert.equal(text(installed), text(root));
  }
  for (const host of ["pi", "omp"]) {
    const entry = readFileSync(join(installed, manifest[host].extensions[0]), "utf8");
    assert.match(entry, /^export default /m);
  }
});

test("the manual's examples run, and fit the AI SDK's types", { skip }, () => {
  const { cwd, run, tsc } = project();
  const page = readFileSync(join(root, "docs/js-hosts.md"), "utf8");
  const [extension, ai] = [...page.matchAll(/^```js\n(.*?)^```/gms)].map((match) => match[1]);
  symlinkSync(join(root, "interop/hosts/node_modules/ai"), join(cwd, "node_modules/ai"));
  const write = (file, text) => writeFileSync(join(cwd, file), text);

  write("typed.mjs", `const model = "some/model";\n${ai}`);
  tsc("typed.mjs");

  write("README", "Sow in March.");
  write("extension.mjs", extension);
  write(
    "run.mjs",
    `import { scriptedModel } from ${JSON.stringify(import.meta.resolve("../hosts/ai-sdk.js"))};
    import register from "./extension.mjs";
    const model = scriptedModel([[{ tool: "read_file", arguments: { path: "README" } }]]);
    ${ai}
    console.log(JSON.stringify(model.doGenerateCalls[1].prompt));
    register({ registerTool: (tool) => console.log(tool.name), on() {} });`,
  );
  const printed = run(process.execPath, "run.mjs");
  assert.match(printed, /Sow in March\./);
  assert.match(printed, /^edit_file$/m);
});
