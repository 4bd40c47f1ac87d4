// What the bridge carries between a program and stand-ins for its hosts.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { approvals, prompt } from "../../crates/helve/js/src/ai.js";
import { program } from "../setup/programs.js";
import { root } from "../setup/repository.js";
import { scratchFolder } from "../setup/scratch.js";
import { ai, hosts, omp, pi } from "./bridge/stand-ins.js";

const command = [program("parity_fixture")];
const helve = program("helve");
const table = JSON.parse(readFileSync(join(root, "crates/helve-testkit/tests/data/parity.json")));

/** Dialogs that give these replies in turn, and keep what they were shown. */
function user(...replies) {
  const shown = [];
  const dialog = async (title, more) => (shown.push([title, more]), replies.shift());
  return { shown, confirm: dialog, input: dialog, select: dialog };
}

function remote() {
  const log = join(scratchFolder(), "log");
  const server = [process.execPath, join(import.meta.dirname, "bridge/remote.js"), log];
  const command = [helve, "--stdio", server.map((word) => `'${word}'`).join(" ")];
  return { command, log: () => readFileSync(log, "utf8") };
}

for (const start of hosts) {
  test(`${start.name}: each call of the table gets the program's own answer`, async (t) => {
    const host = await start(t, { command });
    const calls = table.filter(({ tool }) => tool in host.tools);
    assert.ok(calls.length >= 20);
    for (const { name, tool, arguments: args, text, isError } of calls) {
      const outcome = await host.call(tool, args);
      assert.deepEqual([outcome.text, outcome.isError], [text, isError], name);
    }
  });

  test(`${start.name}: a call becomes a job, and the tool job gives its outcome`, async (t) => {
    const options = ["--background=forecast", "--background-after=0"];
    const host = await start(t, { command: [...command, ...options] });
    const { job: id } = (await host.call("forecast")).data;
    assert.deepEqual((await host.call("job", { action: "wait", id })).data, { celsius: -2 });
  });

  test(`${start.name}: progress, images, data and errors reach the application`, async (t) => {
    const host = await start(t, { command });
    const reports = [];
    await host.call("count", { steps: 2 }, { onProgress: (report) => reports.push(report) });
    const expected = [1, 2].map((n) => ({ progress: n, total: 2, message: `step ${n}` }));
    assert.deepEqual(reports, expected);

    const [caption, image] = (await host.call("photo")).content;
    assert.deepEqual([caption.text, image.type, image.mimeType], ["an oak", "image", "image/png"]);
    assert.equal(Buffer.from(image.data, "base64").toString("latin1", 1, 4), "PNG");

    assert.deepEqual((await host.call("forecast")).data, { celsius: -2 });
    const round = await host.call("route", { mode: "walk", stops: [{ place: "shed" }] });
    assert.deepEqual(round.data, { mode: "walk", places: ["shed"], minutes: 5 });
    assert.equal((await host.call("lookup", { id: "7" })).error.code, "not_found");
    assert.equal((await host.call("repeat", { word: "a\u2028b", times: 1 })).text, "a\u2028b");
  });

  test(`${start.name}: with nobody to ask, the program denies`, async (t) => {
    const host = await start(t, { command });
    for (const [name, args] of Object.entries({ fell: { tree: "oak" }, sow: {} })) {
      const outcome = await host.call(name, args);
      assert.deepEqual([outcome.isError, outcome.error.code], [true, "denied"]);
      assert.match(outcome.text, /^denied: /);
    }
  });
}

for (const start of [pi, omp]) {
  test(`${start.name}: approvals and questions are the host's dialogs`, async (t) => {
    const host = await start(t, { command: [...command, "--ask", "write", "--deny", "slow"] });
    const ui = user(true, false, true, "beans", true, undefined);
    assert.equal((await host.call("plant", { tree: "oak" }, { ui })).text, "planted oak");
    assert.match(ui.shown[0].join("\n"), /plant.*"oak"/s);
    const { error } = await host.call("fell", { tree: "oak" }, { ui });
    assert.deepEqual([error.code, error.ran], ["denied", "no"]);
    assert.equal((await host.call("sow", {}, { ui })).text, "sowed beans");
    assert.equal(ui.shown[3][0], "Which crop?\nname: What to sow.");
    assert.equal((await host.call("sow", {}, { ui })).text, "sowed nothing");
    assert.ok(!("slow" in host.tools));
  });
}

test("calls that run together are asked one at a time, each for itself", async (t) => {
  const host = await pi(t, { command });
  let open = 0;
  async function confirm(title, message) {
    assert.equal(++open, 1);
    await host.call("pid");
    open--;
    return (title + message).includes("oak");
  }
  const fell = (tree) => host.call("fell", { tree }, { ui: { confirm } });
  const [elm, oak] = await Promise.all([fell("elm"), fell("oak")]);
  assert.deepEqual([elm.error.code, oak.text], ["denied", "felled oak"]);
});

test("pi: tools have their titles, snippets and guidelines, and the prompt the rest", async (t) => {
  const { tools, handlers } = await pi(t, { command });
  const { label, promptSnippet, promptGuidelines, executionMode } = tools.repeat;
  assert.deepEqual(
    [label, promptSnippet, promptGuidelines, executionMode],
    ["Repeat", "Say a word several times.", ["Give repeat one word at a time."], "parallel"],
  );
  assert.equal(tools.plant.executionMode, "sequential");
  assert.deepEqual(await handlers.before_agent_start({ systemPrompt: "Base." }, {}), {
    systemPrompt: "Base.\n\nTend the garden.",
  });
  assert.deepEqual(tools.repeat.prepareArguments({ word: "ho", times: "3", loud: null }), {
    word: "ho",
    times: 3,
  });
});

test("omp: the effect sets the tier, and the prompt has the session's sections", async (t) => {
  const { tools, handlers } = await omp(t, { command });
  const tiers = ["repeat", "plant", "fell", "crash"].map((name) => tools[name].approval);
  assert.deepEqual(tiers, ["read", "write", "write", "exec"]);
  const { systemPrompt } = await handlers.before_agent_start({ systemPrompt: ["Base."] }, {});
  assert.equal(systemPrompt.join("\n\n"), `Base.\n\n${await prompt({ command })}`);
  assert.match(systemPrompt.at(-1), /Give repeat one word at a time/);

  const farm = await omp(t, { command: [program("asking_fixture")] });
  for (const id of ["-a", "b"]) {
    const context = { sessionManager: { getSessionId: () => id } };
    const made = await farm.handlers.before_agent_start({ systemPrompt: [] }, context);
    assert.deepEqual(made.systemPrompt, ["Ask first.", `Session ${id}.`]);
  }
});

test("omp: a call gets the arguments of its own message, or else the host's", async (t) => {
  const { tools, handlers, say } = await omp(t, { command });
  const plant = async (id) => (await tools.plant.execute(id, { tree: "host's" })).content[0].text;

  const ahead = plant("late");
  say("late", "plant", { tree: "oak" });
  assert.equal(await ahead, "planted oak");

  say("reused", "plant", { tree: "blocked" });
  handlers.tool_execution_end({ toolCallId: "reused" });
  const next = plant("reused");
  say("reused", "plant", { tree: "elm" });
  assert.equal(await next, "planted elm");

  assert.equal(await plant("nested"), "planted host's");
});

test("ai: the model gets text or files, and the application is asked", async (t) => {
  const asked = [];
  function ask(question, { tool, toolCallId }) {
    asked.push([tool, toolCallId, question.message]);
    return { action: "accept", content: { name: "peas" } };
  }
  const { tools, call } = await ai(t, { command, ask });
  const seen = async (name, args) => tools[name].toModelOutput({ output: await call(name, args) });
  assert.deepEqual(await seen("forecast"), { type: "text", value: "Frost is due tonight." });
  assert.equal((await seen("lookup", { id: "7" })).type, "error-text");
  const [, file] = (await seen("photo")).value;
  assert.deepEqual([file.type, file.mediaType, file.data.type], ["file", "image/png", "data"]);
  assert.equal((await call("sow")).text, "sowed peas");
  assert.deepEqual(asked, [["sow", "id", "Which crop?"]]);
  assert.deepEqual(approvals(tools, "destructive"), {
    fell: "user-approval",
    crash: "user-approval",
  });
  assert.throws(() => approvals(tools, "writes"), /must be one of read, write/);
});

test("pi: checks of remote tools neither start nor contact their server", async (t) => {
  const { command, log } = remote();
  const host = await pi(t, { command });
  await host.call("chime");
  const before = log();
  for (let rows = 0; rows < 50; rows++) {
    assert.deepEqual(host.tools.chime.prepareArguments({ rows: `${rows}` }), { rows });
    assert.throws(() => host.tools.chime.prepareArguments({ rows: "x" }), /invalid_input: chime/);
  }
  await host.call("chime");
  assert.equal(log(), `${before}tools/call\n`);
});

test("remote tools get legal names, forms of every field, and words for a sound", async (t) => {
  const { command } = remote();
  const host = await pi(t, { command });
  const names = Object.keys(host.tools);
  assert.equal(names.length, 6);
  assert.ok(names.includes("bed_rake"));
  for (const name of names) {
    assert.match(name, /^[A-Za-z_][\w-]{0,63}$/);
    const own = host.tools[name].description;
    if (own.length > 5) assert.equal((await host.call(name)).text, own);
  }
  assert.equal(host.tools["bed_dig"].description, "bed_dig");

  const printed = spawnSync(command[0], [...command.slice(1), "chime"], { encoding: "utf8" });
  assert.match(printed.stdout, /^\[audio/);
  assert.deepEqual((await host.call("chime")).content, [
    { type: "text", text: printed.stdout.trim() },
  ]);

  const ui = user("3", "0042", "Clay", "No", "No", "Yes", "");
  assert.deepEqual(JSON.parse((await host.call("order", {}, { ui })).text), {
    action: "accept",
    content: { rows: 3, lot: "0042", soil: "c", water: false, crops: ["leek"] },
  });
});
