// What travels beside the text in the real AI SDK: progress, images, data, approval and abort.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, before, describe, it } from "node:test";

import * as bridge from "../../crates/helve/js/src/ai.js";
import { skip, written } from "../setup/agent-hosts.js";
import { program } from "../setup/programs.js";
import { scratchFolder } from "../setup/scratch.js";

const command = [program("parity_fixture")];

describe("the AI SDK", { skip }, () => {
  let sdk, tools;
  before(async () => {
    sdk = await import("../hosts/ai-sdk.js");
    const ask = ({ message }) => {
      if (message === "Which crop?") return { action: "accept", content: { name: "kale" } };
      return message.includes("ash") ? { action: "accept", content: {} } : { action: "decline" };
    };
    tools = await bridge.tools({ command, ask });
  });
  after(() => bridge.close(tools));

  const turn = (tool, args = {}) => [[{ tool, arguments: args }]];
  const call = async (tool, args) => (await sdk.run({ turns: turn(tool, args), tools })).answers[0];

  it("streams progress", async () => {
    const { text, updates } = await call("count", { steps: 3 });
    assert.equal(text, "counted 3");
    assert.deepEqual(updates[0], { progress: 1, total: 3, message: "step 1" });
  });

  it("gives the model only the result, without streaming", async () => {
    const model = sdk.scriptedModel(turn("count", { steps: 3 }));
    await sdk.generateText({ model, tools, prompt: "go", stopWhen: () => false });
    const [{ output }] = model.doGenerateCalls.at(-1).prompt.at(-1).content;
    assert.deepEqual(output, { type: "text", value: "counted 3" });
  });

  it("gives the model an image", async () => {
    const [text, image] = (await call("photo")).output.value;
    assert.equal(text.text, "an oak");
    assert.equal(image.mediaType, "image/png");
    assert.equal(Buffer.from(image.data.data, "base64").toString("latin1", 0, 4), "\x89PNG");
  });

  it("gives data to the application and not to the model", async () => {
    const { data: outcome, output } = await call("forecast");
    assert.deepEqual(outcome.data, { celsius: -2 });
    assert.deepEqual(output, { type: "text", value: "Frost is due tonight." });
  });

  it("passes questions and approval to the application", async () => {
    assert.equal((await call("sow")).text, "sowed kale");
    assert.equal((await call("fell", { tree: "ash" })).text, "felled ash");
    assert.match(
      (await call("fell", { tree: "oak" })).text,
      /^denied: fell was not run; the user /,
    );
  });

  it("holds a write for the SDK's approval, and not a read", async () => {
    const turns = [[...turn("forecast")[0], ...turn("plant", { tree: "ash" })[0]]];
    const { events } = await sdk.run({
      turns,
      tools,
      toolApproval: bridge.approvals(tools, "write"),
    });
    const of = (type) => events.filter((event) => event.type === type && !event.preliminary);
    assert.deepEqual(
      of("tool-approval-request").map(({ toolCall }) => toolCall.toolName),
      ["plant"],
    );
    assert.deepEqual(
      of("tool-result").map(({ toolName }) => toolName),
      ["forecast"],
    );
  });

  it("tells a running tool of an abort", async () => {
    const scratch = scratchFolder();
    const marker = join(scratch, "marker");
    const abort = new AbortController();
    await sdk.run({
      turns: turn("slow", { marker }),
      tools,
      abortSignal: abort.signal,
      user: (event) => event.preliminary && abort.abort(),
    });
    assert.equal(await written(marker), "cancelled");
  });
});
