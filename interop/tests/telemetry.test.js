// OpenTelemetry, from the real programs to a collector that decodes with the official package.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { after, before, describe, it } from "node:test";

import { context, propagation, ROOT_CONTEXT } from "@opentelemetry/api";

import { close, tools } from "../../crates/helve/js/src/ai.js";
import { hasPrograms, Network } from "../setup/network.js";
import { program } from "../setup/programs.js";
import { python, root } from "../setup/repository.js";
import { scratchFolder } from "../setup/scratch.js";
import { listening } from "../setup/servers.js";
import { until } from "../setup/waits.js";

const [helve, traced, words] = ["helve", "traced_fixture", "words"].map((name) => program(name));
const [TRACE, SPAN] = ["4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"];
const PARENT = `00-${TRACE}-${SPAN}-01`;
const OTHER = `00-${"a".repeat(32)}-${"b".repeat(16)}-01`;
const MODERN = {
  "io.modelcontextprotocol/protocolVersion": "2026-07-28",
  "io.modelcontextprotocol/clientCapabilities": {},
};
const peer = join(root, "interop/peers/inspector-server.js");
const repeat = ["repeat", "ho"];

let collector;
let made = 0;
before(async () => {
  collector = await listening([python, "-B", join(root, "interop/peers/collector.py")]);
});
after(() => collector.stop());

/** A folder, an environment, and a path of the collector's for one test. */
function setUp(variables = {}) {
  const [folder, path] = [scratchFolder(), `/${++made}/`];
  const url = collector.url + path;
  const env = { HOME: folder, PATH: process.env.PATH, OTEL_EXPORTER_OTLP_ENDPOINT: url };
  Object.assign(env, variables);
  const exports = async () => (await fetch(url)).json();
  const flat = async (kind, key) =>
    (await exports()).flatMap((one) =>
      (one[`resource${kind}`] ?? []).flatMap(({ resource, [`scope${kind}`]: scopes }) =>
        scopes
          .flatMap((scope) => scope[key])
          .map((item) => ({ ...item, service: resource.attributes["service.name"] })),
      ),
    );
  function start(file, ...args) {
    let child;
    const ended = new Promise((resolve) => {
      child = execFile(file, args, { cwd: folder, env }, (error, stdout, stderr) =>
        resolve({ status: error?.code ?? 0, stdout, stderr }),
      );
    });
    return { child, ended };
  }
  /** Sends requests on stdio, and ends the server once it has answered them and `last` is true. */
  async function serve(command, requests, last = () => true) {
    const { child, ended } = start(...command, "serve");
    const answers = [];
    let rest = "";
    child.stdout.on("data", (text) => {
      const lines = (rest + text).split("\n");
      rest = lines.pop();
      answers.push(...lines.map((line) => JSON.parse(line)).filter(({ id }) => id));
    });
    for (const [index, one] of requests.entries()) {
      child.stdin.write(`${JSON.stringify({ ...one, id: index + 1 })}\n`);
      await until(() => answers.length > index);
    }
    await until(last);
    child.stdin.end();
    await ended;
    return answers;
  }
  const [spans, metrics] = [() => flat("Spans", "spans"), () => flat("Metrics", "metrics")];
  const run = (...line) => start(...line).ended;
  const read = (name) => readFileSync(join(folder, name), "utf8");
  const write = (name, text) => writeFileSync(join(folder, name), text);
  return { path, url, env, exports, spans, metrics, start, run, serve, read, write };
}

const request = (method, params, meta) => ({
  jsonrpc: "2.0",
  id: 1,
  method,
  params: { ...params, _meta: { ...MODERN, ...meta } },
});
const call = (name, args, meta) => request("tools/call", { name, arguments: args }, meta);

/** The spans from the host's down to the one with this id. */
function chain(spans, id) {
  if (id === SPAN) return [];
  const span = spans.find(({ spanId, traceId }) => spanId === id && traceId === TRACE);
  assert.ok(span, `${id} is not in the trace: ${JSON.stringify(spans)}`);
  return [
    ...chain(spans, span.parentSpanId),
    `${span.service} ${span.kind.slice(10)} ${span.name}`,
  ];
}

async function onLoopback(t, handler) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  t.after(() => server.close().closeAllConnections());
  await once(server, "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

describe("one trace", () => {
  it("runs from the host through a gateway and a script to a server, an API and a program", async (t) => {
    const test = setUp({
      OTEL_EXPORTER_OTLP_HEADERS: "x-key=collectors-key",
      HOME: scratchFolder(),
    });
    let headers;
    const api = await onLoopback(t, (request, response) => {
      headers = request.headers;
      response.end("wet");
    });
    const paths = { "/rain": { get: { operationId: "rain", responses: { 200: {} } } } };
    const info = { title: "Sky", version: "1" };
    test.write(
      "sky.json",
      JSON.stringify({ openapi: "3.1.0", info, servers: [{ url: api }], paths }),
    );
    test.write("own.toml", '[tools.env]\ndescription = "Show it."\nrun = ["env"]\n');
    const mcpServers = {
      words: { command: words, args: ["serve"] },
      sky: { openapi: "sky.json" },
      own: { commands: "own.toml" },
    };
    test.write("mcp.json", JSON.stringify({ mcpServers }));
    const code = `await tools.words_repeat({word: "ho"}); await tools.sky_rain({});
      return (await tools.own_env({})).text`;
    const meta = { traceparent: PARENT, tracestate: "a=b", baggage: "user=ann" };
    const options = ["--config", "mcp.json", "--code", "--audit-log", "audit"];
    const [{ result }] = await test.serve([helve, ...options], [call("run_code", { code }, meta)]);
    const env = result.content[0].text;
    assert.ok(!result.isError, env);

    const spans = await test.spans();
    const script = "helve SERVER tools/call run_code";
    const served = spans.find(({ service, name }) => service === "words" && /repeat/.test(name));
    assert.deepEqual(chain(spans, served.spanId), [
      script,
      "helve INTERNAL execute_tool words_repeat",
      "helve CLIENT tools/call repeat",
      "words SERVER tools/call repeat",
    ]);
    const beneath = (parent) => chain(spans, parent.split("-")[2]);
    assert.deepEqual(beneath(headers.traceparent), [
      script,
      "helve INTERNAL execute_tool sky_rain",
    ]);
    assert.deepEqual([headers.tracestate, headers.baggage], ["a=b", undefined]);
    assert.deepEqual(beneath(/^TRACEPARENT=(.*)/m.exec(env)[1]), [
      script,
      "helve INTERNAL execute_tool own_env",
    ]);
    assert.doesNotMatch(env, /collectors-key|user=ann/);
    assert.ok(!spans.some(({ name }) => /^execute_tool (run_code|repeat)/.test(name)));
    const { "gen_ai.tool.call.id": id, "jsonrpc.request.id": number, ...rest } = served.attributes;
    assert.ok(id && number);
    assert.deepEqual(rest, {
      "gen_ai.operation.name": "execute_tool",
      "gen_ai.tool.name": "repeat",
      "helve.code": "ok",
      "mcp.method.name": "tools/call",
      "mcp.protocol.version": "2026-07-28",
      "network.transport": "pipe",
    });
    const lines = test.read("audit").trim().split("\n");
    assert.deepEqual(
      lines.map((line) => JSON.parse(line).trace_id),
      Array(4).fill(TRACE),
    );
    const own = (await test.metrics()).filter(({ service }) => service === "helve");
    assert.deepEqual([...new Set(own.map(({ name, unit }) => `${name} ${unit}`))].sort(), [
      "mcp.client.operation.duration s",
      "mcp.server.operation.duration s",
    ]);
    assert.ok((await test.exports()).some(({ key }) => key === "collectors-key"));
  });

  it("passes baggage to a server, less its credentials", async () => {
    const test = setUp();
    const server = `sh -c 'tee heard | ${words} serve'`;
    const meta = { traceparent: PARENT, baggage: "user=ann,api_key=hunter2hunter2" };
    await test.serve([helve, "--stdio", server], [call("repeat", { word: "ho" }, meta)]);
    assert.match(test.read("heard"), /"baggage":"user=ann"/);
  });

  it("goes on in a job, and on a task that its handler starts", async () => {
    const test = setUp({ OTEL_BSP_SCHEDULE_DELAY: "20" });
    const isOver = async () => (await test.spans()).length === 2;
    const requests = [call("later", {}, { traceparent: PARENT })];
    const [{ result }] = await test.serve([traced], requests, isOver);
    assert.match(result.content[0].text, /as a job/);
    const spans = await test.spans();
    assert.deepEqual(chain(spans, spans.find(({ name }) => /fail/.test(name)).spanId), [
      "traced SERVER tools/call later",
      "traced INTERNAL execute_tool fail",
    ]);
    const errors = spans.map(({ attributes }) => attributes["error.type"]);
    assert.deepEqual(errors.sort(), ["failed", "tool_error"]);
  });

  it("takes `_meta` as the parent over HTTP, and else the header", async (t) => {
    const test = setUp({ OTEL_BSP_SCHEDULE_DELAY: "20" });
    const { url, stop } = await listening([words, "serve", "--http", "127.0.0.1:0"], test.env);
    t.after(stop);
    const post = (path, traceparent, body) =>
      fetch(new URL(path, url), {
        method: "POST",
        body: JSON.stringify(body),
        headers: {
          traceparent,
          accept: "application/json, text/event-stream;q=0.5",
          "content-type": "application/json",
          "mcp-protocol-version": "2026-07-28",
          "mcp-method": "tools/call",
          "mcp-name": "repeat",
        },
      });
    await post("/mcp", OTHER, call("repeat", { word: "ho" }, { traceparent: PARENT }));
    await post("/mcp", PARENT, call("repeat", { word: "ho" }));
    await post("/tools/repeat", PARENT, { word: "ho" });
    await until(async () => (await test.spans()).length === 3);
    const seen = (await test.spans()).map(({ name, parentSpanId, links, attributes }) => [
      name,
      parentSpanId,
      links?.[0].spanId,
      attributes["network.transport"],
    ]);
    assert.deepEqual(seen, [
      ["tools/call repeat", SPAN, "b".repeat(16), "tcp"],
      ["tools/call repeat", SPAN, undefined, "tcp"],
      ["execute_tool repeat", SPAN, undefined, undefined],
    ]);
  });

  it("starts anew where the context is malformed or huge", async () => {
    const test = setUp();
    const bad = [
      7,
      {},
      "00-1-2-01",
      PARENT.toUpperCase(),
      PARENT + "-0".repeat(1e5),
      "é".repeat(55),
    ];
    const requests = bad.map((traceparent) => call("repeat", { word: "ho" }, { traceparent }));
    const answers = await test.serve([words], requests);
    assert.ok(answers.every(({ result }) => !result.isError));
    const parents = (await test.spans()).map(({ parentSpanId }) => parentSpanId);
    assert.deepEqual(parents, Array(bad.length).fill(undefined));
  });

  it("starts in a JavaScript host that has one", async (t) => {
    const test = setUp();
    context.setGlobalContextManager({ active: () => ROOT_CONTEXT, disable() {} });
    propagation.setGlobalPropagator({
      inject: (_, carrier, setter) => setter.set(carrier, "traceparent", PARENT),
    });
    t.after(() => [context, propagation].forEach((api) => api.disable()));
    const made = await tools({ command: [words], env: test.env });
    await Array.fromAsync(made.repeat.execute({ word: "ho" }));
    await close(made);
    const span = await until(async () =>
      (await test.spans()).find(({ name }) => /call/.test(name)),
    );
    assert.equal(span.parentSpanId, SPAN);
  });
});

it("counts durations in the conventions' buckets, under no name that a client made up", async () => {
  const test = setUp({ OTEL_TRACES_EXPORTER: "none" });
  const requests = [call("repeat", { word: "ho" }), call("repeat", {})];
  await test.serve(
    [words],
    [...requests, ...["a", "b"].flatMap((it) => [call(it, {}), request(it)])],
  );
  const [{ histogram }] = await test.metrics();
  const series = histogram.dataPoints.map(({ attributes: all, count }) =>
    [all["mcp.method.name"], all["gen_ai.tool.name"], all["error.type"], count].join(),
  );
  assert.deepEqual(series.sort(), [
    "_OTHER,,-32601,2",
    "tools/call,,-32602,2",
    "tools/call,repeat,,1",
    "tools/call,repeat,tool_error,1",
  ]);
  const bounds = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300];
  assert.deepEqual(histogram.dataPoints[0].explicitBounds, bounds);
  assert.deepEqual(await test.spans(), []);
});

it("answers every call while the collector hangs and the queue is full", async (t) => {
  const test = setUp({
    OTEL_EXPORTER_OTLP_ENDPOINT: await onLoopback(t, () => {}),
    OTEL_EXPORTER_OTLP_TIMEOUT: "86400000",
    OTEL_BSP_MAX_QUEUE_SIZE: "2",
    OTEL_BSP_SCHEDULE_DELAY: "1",
  });
  const answers = await test.serve([words], Array(20).fill(call("repeat", { word: "ho" })));
  assert.ok(answers.every(({ result }) => result.content[0].text === "ho ho"));
});

describe("what a span holds", () => {
  const secrets = { GATE_CODE: "sesame-1", OTEL_EXPORTER_OTLP_HEADERS: "x-key=Bearer%20sesame-22" };
  const note = {
    password: "sesame-3",
    url: "https://me:sesame-4@a.test",
    seen: "sesame-1 sesame-22",
  };
  const leak = (note) => [traced, "call", "leak", JSON.stringify({ note })];

  it("is no argument, result or message by default, and the log keeps its causes", async () => {
    const test = setUp(secrets);
    await test.run(...leak("private words"));
    const { status, stderr } = await test.run(traced, "fail");
    assert.equal(status, 1);
    assert.match(stderr, /caused by: the cause/);
    const spans = await test.spans();
    assert.deepEqual(
      spans.map((span) => span.status?.code),
      [undefined, "STATUS_CODE_ERROR"],
    );
    assert.doesNotMatch(JSON.stringify(spans), /private|sesame|the cause/);
  });

  it("is bounded arguments and results on request, and never a secret", async () => {
    const test = setUp({ ...secrets, OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: "true" });
    await test.run(...leak({ ...note, long: "é".repeat(9000) }));
    const [{ attributes }] = await test.spans();
    for (const text of ["arguments", "result"].map((it) => attributes[`gen_ai.tool.call.${it}`])) {
      assert.match(text, /me:\[redacted\]@a\.test.*éé…$/);
      assert.doesNotMatch(text, /sesame/);
      assert.ok(text.length <= 4097);
    }
  });

  it("is nothing of `job`, which does not know the secrets of the call that it reads", async () => {
    const test = setUp({ OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: "true" });
    await test.serve([traced], [call("later", {}), call("job", { action: "list" })]);
    const spans = await test.spans();
    const recorded = (tool) =>
      Object.keys(spans.find(({ name }) => name === `tools/call ${tool}`).attributes).filter(
        (key) => /\.(arguments|result)$/.test(key),
      );
    assert.ok(recorded("later").length > 0);
    assert.deepEqual(recorded("job"), []);
  });

  it("is no secret that a server repeats: the call's, or its own", async () => {
    const test = setUp({ OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: "true" });
    const odd = { command: process.execPath, args: [peer, "x"], env: { DOOR: "sesame-4711-door" } };
    test.write("mcp.json", JSON.stringify({ mcpServers: { odd } }));
    const args = JSON.stringify({ secrets: { db: "sesame-given" } });
    const { stdout } = await test.run(helve, "--config", "mcp.json", "call", "odd_sign_in", args);
    assert.match(stdout, /sesame-given sesame-4711-door/);
    const spans = await test.spans();
    const { attributes } = spans.find(({ name }) => name === "execute_tool odd_sign_in");
    assert.deepEqual(JSON.parse(attributes["gen_ai.tool.call.result"]), {
      access_token: "[redacted]",
      seen: "[redacted] [redacted]",
    });
    assert.doesNotMatch(JSON.stringify(spans), /sesame/);
  });
});

describe("a one-shot command", () => {
  it("joins TRACEPARENT, and reads a signal's own endpoint and the service's name", async () => {
    const test = setUp({ TRACEPARENT: PARENT, OTEL_SERVICE_NAME: "shed" });
    delete test.env.OTEL_EXPORTER_OTLP_ENDPOINT;
    test.env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT = `${test.url}own`;
    assert.equal((await test.run(words, ...repeat)).stderr, "");
    const spans = await test.spans();
    assert.deepEqual(chain(spans, spans[0].spanId), ["shed INTERNAL execute_tool repeat"]);
    assert.equal((await test.exports())[0].path, `${test.path}own`);
  });

  it("joins TRACEPARENT for resources and prompts too", async () => {
    for (const [method, ...line] of [
      ["resources/read", "resources", "note://marked"],
      ["prompts/get marked", "prompts", "marked"],
    ]) {
      const test = setUp({ TRACEPARENT: PARENT });
      await test.run(helve, "--stdio", `${process.execPath} ${peer} x`, "self", ...line);
      const spans = await test.spans();
      const sent = spans.findLast(({ name }) => name === method);
      assert.deepEqual(chain(spans, sent.spanId), [
        "helve INTERNAL get_content",
        `helve CLIENT ${method}`,
      ]);
    }
  });

  it("leaves TRACEPARENT to a server unless it exports spans", async () => {
    for (const [OTEL_TRACES_EXPORTER, isLeft] of [
      ["none", true],
      ["otlp", false],
    ]) {
      const test = setUp({ TRACEPARENT: PARENT, OTEL_TRACES_EXPORTER });
      await test.run(helve, "--stdio", `sh -c 'env > given; exec ${words} serve'`, "list");
      assert.equal(test.read("given").includes(PARENT), isLeft);
    }
  });

  it("flushes on SIGTERM, though its handler is stuck", async () => {
    const test = setUp();
    const { child, ended } = test.start(traced, "stuck");
    await once(child.stderr, "data");
    child.kill("SIGTERM");
    await ended;
    assert.equal((await test.spans())[0].attributes["error.type"], "aborted");
  });

  it("exits while the collector still hangs", async (t) => {
    const OTEL_EXPORTER_OTLP_ENDPOINT = await onLoopback(t, () => {});
    const test = setUp({ OTEL_EXPORTER_OTLP_ENDPOINT, OTEL_EXPORTER_OTLP_TIMEOUT: "86400000" });
    const { status, stdout, stderr } = await test.run(words, ...repeat);
    assert.deepEqual([status, stdout.slice(0, 2)], [0, "ho"]);
    assert.match(stderr, /the collector did not take/);
  });

  it("sends over https", { skip: !hasPrograms && !process.env.CI }, async (t) => {
    const network = new Network();
    t.after(() => network.stop());
    await network.start(collector.url, collector.url);
    const test = setUp();
    test.env.OTEL_EXPORTER_OTLP_ENDPOINT = `https://127.0.0.1:${network.ports.good}${test.path}`;
    assert.match((await test.run(words, ...repeat)).stderr, /^warning: /);
    test.env.HELVE_CA_FILE = network.authority;
    assert.equal((await test.run(words, ...repeat)).stderr, "");
    assert.equal((await test.spans()).length, 1);
  });

  for (const [name, value, count, warning] of [
    ["OTEL_SDK_DISABLED", "TRUE", 0],
    ["OTEL_TRACES_SAMPLER", "always_off", 0],
    ["OTEL_TRACES_SAMPLER", "often", 1, /cannot be "often"/],
    ["OTEL_TRACES_EXPORTER", "console", 0, /only otlp/],
    ["OTEL_EXPORTER_OTLP_PROTOCOL", "grpc", 0, /only http\/protobuf/],
    ["OTEL_EXPORTER_OTLP_ENDPOINT", "localhost:4318", 0, /must be an http/],
    ["OTEL_EXPORTER_OTLP_HEADERS", "sesame", 1, /NAME=VALUE/],
    ["OTEL_BSP_MAX_QUEUE_SIZE", "99999999999999", 1, /from 1 to 65536/],
  ]) {
    it(`still answers under ${name}=${value}`, async () => {
      const test = setUp({ [name]: value });
      const { status, stdout, stderr } = await test.run(words, ...repeat, "--times", "1");
      assert.deepEqual([status, stdout, (await test.spans()).length], [0, "ho\n", count]);
      assert.match(stderr, warning ? RegExp(`^warning: ${name} .*${warning.source}.*\n$`) : /^$/);
    });
  }
});

describe("an author's own subscriber", () => {
  it("stays, with a warning", async () => {
    const test = setUp({ SUBSCRIBER: "plain" });
    assert.match((await test.run(traced, "fail")).stderr, /has its own tracing subscriber/);
    assert.deepEqual(await test.spans(), []);
  });

  it("exports with Helve's layer", async () => {
    const test = setUp({ SUBSCRIBER: "helve", TRACEPARENT: PARENT });
    await test.run(traced, "fail");
    const spans = await test.spans();
    assert.deepEqual(chain(spans, spans[0].spanId), ["own INTERNAL execute_tool fail"]);
  });

  it("joins the host's trace with an OpenTelemetry layer of its own", async () => {
    const test = setUp({ SUBSCRIBER: "opentelemetry", TRACEPARENT: PARENT });
    await test.run(traced, "--audit-log", "audit", "fail");
    assert.equal(JSON.parse(test.read("audit")).trace_id, TRACE);
  });
});

it("install writes the endpoint, and only names the headers", async () => {
  const test = setUp({ OTEL_EXPORTER_OTLP_HEADERS: "x-key=sesame", TRACEPARENT: PARENT });
  const { status, stderr } = await test.run(words, "install", "claude-code");
  assert.equal(status, 0, stderr);
  assert.deepEqual(JSON.parse(test.read(".mcp.json")).mcpServers.words.env, {
    OTEL_EXPORTER_OTLP_ENDPOINT: test.url,
    OTEL_EXPORTER_OTLP_HEADERS: "${OTEL_EXPORTER_OTLP_HEADERS:-}",
  });
});
