// What travels beside the text in the real Pi and OMP: prompts, progress, images, data, questions,
// approval and abort. A host is slow to start, so one run serves many tests.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { before, describe, it } from "node:test";

import { bridge, omp, pi, run, skip, written } from "../setup/agent-hosts.js";
import { program } from "../setup/programs.js";
import { scratchFolder } from "../setup/scratch.js";

const fixture = program("parity_fixture");
const helve = (...args) => JSON.parse(execFileSync(fixture, ["--json", ...args]));

const calls = {
  count: { tool: "count", arguments: { steps: 3 } },
  photo: { tool: "photo", arguments: {} },
  forecast: { tool: "forecast", arguments: {} },
  approved: { tool: "fell", arguments: { tree: "ash" } },
  declined: { tool: "fell", arguments: { tree: "oak" } },
  question: { tool: "sow", arguments: {} },
  rewritten: { tool: "plant", arguments: { tree: "nettle" } },
  crash: { tool: "crash", arguments: {} },
  pid: { tool: "pid", arguments: {} },
};

/** Another extension, which changes a call's arguments in the way of each host. */
const neighbour = `export default (api) => api.on("tool_call", ({ input }) => {
  if (input.tree !== "nettle") return;
  input.tree = "yew";
  return { input };
});`;

for (const host of [pi, omp]) {
  describe(`${host.name}, with a user`, { skip }, () => {
    let scratch, request, events, marked;
    const answers = {};

    function user(event, send) {
      const reply = (fields) => send({ type: "extension_ui_response", id: event.id, ...fields });
      if (event.type === "tool_execution_update" && event.toolName === "slow") {
        send({ type: "abort" });
      } else if (event.method === "confirm") {
        reply({ confirmed: `${event.title}${event.message}`.includes("ash") });
      } else if (event.method === "input") {
        reply({ value: "kale" });
      }
    }

    before(async () => {
      scratch = scratchFolder();
      const marker = join(scratch, "marker");
      const turns = [...Object.values(calls), { tool: "slow", arguments: { marker } }];
      const result = await run(host, {
        turns: turns.map((call) => [call]),
        extensions: [bridge(host, { command: [fixture] }), neighbour],
        user,
        // The host's exit would cancel the call too, so it must be seen before that.
        stay: async () => (marked = await written(marker)),
      });
      ({ request, events } = result);
      Object.keys(calls).forEach((name, index) => (answers[name] = result.answers[index]));
    });

    it("offers every tool under its own name, with its own keys", () => {
      const shape = ({ properties, required }) => [Object.keys(properties ?? {}), required ?? []];
      for (const { name, description, inputSchema } of helve("list")) {
        const offered = request.tools.find((tool) => tool.function.name === name)?.function;
        assert.equal(offered?.description, description, name);
        assert.deepEqual(shape(offered.parameters), shape(inputSchema), name);
      }
    });

    it("puts instructions, snippets and guidelines in the system prompt, once", () => {
      const system = request.messages.filter(({ role }) => ["system", "developer"].includes(role));
      for (const text of ["Tend the garden.", "a word several times.", "one word at a time."]) {
        assert.equal(JSON.stringify(system).split(text).length - 1, 1, text);
      }
    });

    it("shows progress", () => {
      assert.equal(answers.count.text, "counted 3");
      assert.deepEqual(
        answers.count.updates.map(({ content, details }) => [
          content[0].text,
          details.progress,
          details.total,
        ]),
        [1, 2, 3].map((step) => [`step ${step}`, step, 3]),
      );
    });

    it("gives the model an image", () => {
      const { data } = helve("call", "photo").content.find(({ type }) => type === "image");
      const parts = request.messages.flatMap(({ content }) => content ?? []);
      const urls = parts.flatMap((part) => part.image_url?.url ?? []);
      assert.equal(answers.photo.text, "an oak");
      assert.deepEqual(urls, [`data:image/png;base64,${data}`]);
    });

    it("gives data to the application and not to the model", () => {
      assert.deepEqual(answers.forecast.data, { data: { celsius: -2 } });
      assert.doesNotMatch(JSON.stringify(request), /celsius/);
    });

    it("runs a call that the user approves, and no other", () => {
      assert.equal(answers.approved.text, "felled ash");
      assert.match(answers.declined.text, /^denied: fell was not run; the user /);
      assert.equal(answers.declined.isError, true);
    });

    it("asks the user a tool's question", () => {
      assert.match(events.find(({ method }) => method === "input").title, /^Which crop\?/);
      assert.equal(answers.question.text, "sowed kale");
    });

    it("keeps another extension's change to the arguments", () => {
      assert.equal(answers.rewritten.text, "planted yew");
    });

    it("starts the program again after a crash, and leaves none behind", () => {
      assert.match(answers.crash.text, /^unavailable: crash may have run/);
      assert.match(answers.pid.text, /^\d+$/);
      assert.throws(() => process.kill(Number(answers.pid.text), 0), { code: "ESRCH" });
    });

    it("tells a running tool of an abort", () => {
      assert.equal(marked, "cancelled");
    });
  });
}

it("OMP asks before a write and not before a read, when told to ask", { skip }, async () => {
  const asked = [];
  const { answers } = await run(omp, {
    turns: [
      [calls.forecast],
      ...["ash", "oak"].map((tree) => [{ tool: "plant", arguments: { tree } }]),
    ],
    extensions: [bridge(omp, { command: [fixture] })],
    options: ["--approval-mode", "always-ask"],
    user({ method, id, title }, send) {
      if (method !== "select") return;
      const value = asked.push(title) === 1 ? "Approve" : "Deny";
      send({ type: "extension_ui_response", id, value });
    },
  });
  assert.equal(asked.length, 2);
  for (const title of asked) assert.match(title, /plant/);
  assert.equal(answers[1].text, "planted ash");
  assert.deepEqual(
    answers.map(({ isError }) => isError),
    [false, false, true],
  );
});
