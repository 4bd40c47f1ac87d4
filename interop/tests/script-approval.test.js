// A script with two guarded writes asks the user twice, repeats no call and carries on, on each host
// that can ask. Every tool adds a line to a file, which therefore shows what ran, and how often.

import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { describe, it } from "node:test";

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

import * as ai from "../../crates/helve/js/src/ai.js";
import { bridge, omp, pi, run, skip } from "../setup/agent-hosts.js";
import { program } from "../setup/programs.js";
import { skipUnless } from "../setup/repository.js";
import { scratchFolder } from "../setup/scratch.js";
import { listening, overStdio } from "../setup/servers.js";
import { until } from "../setup/waits.js";

const helve = program("helve");
const PATH = process.env.PATH;
const accept = { action: "accept", content: {} };

const tool = (name, effect, first = "") => `[tools.${name}]
description = "Note a word."
effect = "${effect}"
run = ["sh", "-c", '${first} echo "$0" >> log; printf %s "$0"', "{word}"]
args.word = { type = "string" }
`;
const tools =
  tool("note", "read", "until test -e open; do sleep 0.02; done;") + tool("sow", "write");

const [rye, oat] = ["rye", "oat"].map((word) => `tools.sow({word: "${word}"})`);
const orders = {
  "one after the other": `[await ${rye}, await ${oat}]`,
  "under Promise.all": `await Promise.all([${rye}, ${oat}])`,
};
const script = (writes) => `await tools.note({word: "before"});
const sown = ${writes};
await tools.note({word: "after"});
return sown.map((it) => it.text).join("+");`;

/** A folder with the tools. As a job, a script is held at its first call until `open`. */
function farm({ job = false } = {}) {
  const folder = scratchFolder();
  const file = (name) => join(folder, name);
  writeFileSync(file("tools.toml"), tools);
  const open = () => writeFileSync(file("open"), "");
  if (!job) open();
  const args = ["--commands", file("tools.toml"), "--workspace", folder, "--no-sandbox"];
  args.push("--code", "--ask", "write", ...(job ? ["--background", "run_code"] : []));
  const env = { PATH, HOME: folder, ...(job && { HELVE_BACKGROUND_AFTER_MS: "1" }) };
  const asked = [];
  function ask({ message }) {
    asked.push(message);
    return accept;
  }
  /** Holds one script's result, questions and calls to the promise, and forgets them. */
  function check(text) {
    assert.equal(text, "rye+oat");
    const words = asked.splice(0).map((message) => /Allow sow .*"(\w+)"/s.exec(message)?.[1]);
    assert.deepEqual(words.sort(), ["oat", "rye"]);
    const log = readFileSync(file("log"), "utf8");
    assert.match(log, /^before\n(rye\noat|oat\nrye)\nafter\n$/);
  }
  return { args, env, open, ask, check };
}

function inBothOrders(title, test, options = {}) {
  describe(title, { timeout: 300_000, ...options }, () => {
    for (const [order, writes] of Object.entries(orders)) it(order, (t) => test(script(writes), t));
  });
}

async function serveHttp(t, { args, env }) {
  const { url, stop } = await listening([helve, ...args, "serve", "--http", "127.0.0.1:0"], env);
  t.after(stop);
  return new URL("/mcp", url);
}

const transports = {
  stdio: (_, { args, env }) =>
    new StdioClientTransport({ command: helve, args: [...args, "serve"], env }),
  HTTP: async (t, server) => new StreamableHTTPClientTransport(await serveHttp(t, server)),
};

async function connect(t, transport, mode, ask) {
  const client = new Client(
    { name: "interop", version: "1" },
    { versionNegotiation: { mode }, capabilities: { elicitation: { form: {} } } },
  );
  client.setRequestHandler("elicitation/create", ({ params }) => ask(params));
  await client.connect(transport);
  t.after(() => client.close());
  assert.equal(client.getNegotiatedProtocolVersion(), revisions[mode]);
  return (name, args) => client.callTool({ name, arguments: args });
}

const revisions = { legacy: "2025-11-25", auto: "2026-07-28" };
const dataOf = (result) => result.structuredContent ?? result._meta?.["helve/data"];

for (const [mode, revision] of Object.entries(revisions)) {
  for (const [name, transport] of Object.entries(transports)) {
    inBothOrders(`${name} on ${revision}`, async (code, t) => {
      const server = farm();
      const call = await connect(t, await transport(t, server), mode, server.ask);
      server.check((await call("run_code", { code })).content[0].text);
    });

    inBothOrders(`${name} on ${revision}, as a job`, async (code, t) => {
      const server = farm({ job: true });
      const call = await connect(t, await transport(t, server), mode, server.ask);
      const id = dataOf(await call("run_code", { code })).job;
      server.open();
      let result;
      do result = await call("job", { action: "wait", id });
      while (dataOf(result)?.job === id);
      server.check(result.content[0].text);
    });
  }

  inBothOrders(`on ${revision}, where a server behind the gateway asks`, async (code, t) => {
    const { args, env, ask, check } = farm();
    const behind = args.filter((word) => word !== "--code");
    const { options } = await overStdio([helve, ...behind, "serve"]);
    const gateway = transports.stdio(t, { args: [...options, "--code"], env });
    const call = await connect(t, gateway, mode, ask);
    check((await call("run_code", { code })).content[0].text);
  });

  it(`on ${revision}, a refusal costs only its own call`, async (t) => {
    const ask = ({ message }) => (message.includes("rye") ? { action: "decline" } : accept);
    const call = await connect(t, transports.stdio(t, farm()), mode, ask);
    const code = `const all = await Promise.allSettled([${rye}, ${oat}]);
      return all.map((it) => it.value?.text ?? it.reason.code).join();`;
    assert.equal((await call("run_code", { code })).content[0].text, "denied,oat");
  });
}

// The official client has no tasks. Each of these gives a function from a request to its answer.
const wires = {
  stdio(t, { args, env }) {
    const child = spawn(helve, [...args, "serve"], { env, stdio: ["pipe", "pipe", "inherit"] });
    t.after(() => child.kill());
    const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
    return async (request) => {
      child.stdin.write(`${JSON.stringify(request)}\n`);
      return JSON.parse((await lines.next()).value);
    };
  },
  async HTTP(t, server) {
    const url = await serveHttp(t, server);
    return async (request) => {
      const headers = {
        "content-type": "application/json",
        accept: "application/json, text/event-stream",
        "mcp-protocol-version": revisions.auto,
        "mcp-method": request.method,
        "mcp-name": request.params.name ?? request.params.taskId,
      };
      return (await fetch(url, { method: "POST", headers, body: JSON.stringify(request) })).json();
    };
  },
};

for (const [name, wire] of Object.entries(wires)) {
  inBothOrders(`${name}, as a task`, async (code, t) => {
    const server = farm({ job: true });
    const send = await wire(t, server);
    const _meta = {
      "io.modelcontextprotocol/protocolVersion": revisions.auto,
      "io.modelcontextprotocol/clientCapabilities": {
        elicitation: { form: {} },
        extensions: { "io.modelcontextprotocol/tasks": {} },
      },
    };
    let id = 0;
    async function request(method, params) {
      const answer = await send({ jsonrpc: "2.0", id: id++, method, params: { ...params, _meta } });
      assert.ok(answer.result, JSON.stringify(answer));
      return answer.result;
    }
    const { taskId } = await request("tools/call", { name: "run_code", arguments: { code } });
    server.open();
    const result = await until(async () => {
      const { inputRequests, result } = await request("tasks/get", { taskId });
      for (const [key, { params }] of Object.entries(inputRequests ?? {})) {
        await request("tasks/update", { taskId, inputResponses: { [key]: server.ask(params) } });
      }
      return result;
    }, "the task has ended");
    server.check(result.content[0].text);
  });
}

inBothOrders(
  "a terminal",
  async (code, t) => {
    const { args, env, ask, check } = farm();
    const [, line] = (await overStdio([helve, ...args, "run_code", code])).options;
    const child = spawn("script", ["-qec", line, "/dev/null"], { env: { ...env, TERM: "dumb" } });
    t.after(() => child.kill());
    let shown = "";
    child.stdout.on("data", (chunk) => {
      shown += chunk;
      if (!/\[y\/N\] *$/.test(shown)) return;
      ask({ message: shown });
      shown = "";
      child.stdin.write("y\n");
    });
    await once(child, "close");
    check(shown.trim().split("\n").at(-1));
  },
  { skip: skipUnless(spawnSync("script", ["--version"]).status === 0, "util-linux has `script`") },
);

inBothOrders(
  "the AI SDK",
  async (code, t) => {
    const { args, ask, check } = farm();
    const sdk = await import("../hosts/ai-sdk.js");
    const tools = await ai.tools({ command: [helve, ...args], ask });
    t.after(() => ai.close(tools));
    const turns = [[{ tool: "run_code", arguments: { code } }]];
    check((await sdk.run({ turns, tools })).answers[0].text);
  },
  { skip },
);

for (const host of [pi, omp]) {
  inBothOrders(
    host.name,
    async (code) => {
      const { args, ask, check } = farm();
      const { answers } = await run(host, {
        turns: [[{ tool: "run_code", arguments: { code } }]],
        extensions: [bridge(host, { command: [helve, ...args] })],
        user({ method, id, title, message }, send) {
          if (method !== "confirm") return;
          ask({ message: `${title}\n${message}` });
          send({ type: "extension_ui_response", id, confirmed: true });
        },
      });
      check(answers[0].text);
    },
    { skip },
  );
}
