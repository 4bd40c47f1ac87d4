// Serves a scripted model on loopback, in the Chat Completions dialect, while an agent host runs.
//
// usage: scripted-model.js SCRIPT COMMAND...
// SCRIPT is a JSON file. The `turns` are the model's tool calls, a list for each request. The
// host's list of models is written to `models`, and the latest request to `request`.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

const [path, command, ...args] = process.argv.slice(2);
/** @type {{ turns: object[][], models: string, provider: object, request: string }} */
const script = JSON.parse(readFileSync(path, "utf8"));

const server = createServer(async (request, response) => {
  if (request.url !== "/v1/chat/completions") return void response.writeHead(404).end();
  writeFileSync(script.request, await text(request));
  const calls = script.turns.shift();
  const choices = [
    { delta: { role: "assistant", ...(calls ? { tool_calls: calls } : { content: "Done." }) } },
    { delta: {}, finish_reason: calls ? "tool_calls" : "stop" },
  ];
  response.writeHead(200, { "content-type": "text/event-stream" });
  for (const choice of choices) {
    const chunk = { id: "c", object: "chat.completion.chunk", choices: [{ index: 0, ...choice }] };
    response.write(`data: ${JSON.stringify(chunk)}\n\n`);
  }
  response.end("data: [DONE]\n\n");
});
await once(server.listen(0, "127.0.0.1"), "listening");

const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
const mock = {
  ...script.provider,
  baseUrl: `http://127.0.0.1:${port}/v1`,
  api: "openai-completions",
  models: [{ id: "m", input: ["text", "image"], contextWindow: 1_000_000 }],
};
writeFileSync(script.models, JSON.stringify({ providers: { mock } }));

const host = spawn(command, args, { stdio: "inherit" });
process.on("SIGTERM", () => host.kill("SIGKILL"));
const [code] = await once(host, "exit");
process.exit(code ?? 1);
