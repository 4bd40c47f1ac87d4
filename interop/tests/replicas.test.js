// Three replicas behind real nginx.

import assert from "node:assert/strict";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { describe, it } from "node:test";

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

import { Cluster, nginx } from "../setup/nginx.js";
import { program } from "../setup/programs.js";
import { skipUnless } from "../setup/repository.js";
import { until } from "../setup/waits.js";

// Under root, nginx's workers run as another user, whom only a token lets in.
const env = {
  HELVE_STATE_KEY: "a-key-for-tests-of-32-bytes-or-more",
  HELVE_HTTP_TOKEN: "a-token-for-tests",
};
const authorization = `Bearer ${env.HELVE_HTTP_TOKEN}`;
const skip = skipUnless(nginx, "install nginx to run this");
const REPLICAS = [0, 1, 2];

async function start(t, name) {
  const cluster = new Cluster(program(name), env);
  t.after(() => cluster.stop());
  await cluster.start();
  return cluster;
}

async function connect(t, cluster, mode, elicit) {
  const capabilities = { elicitation: { form: {} } };
  const client = new Client(
    { name: "interop", version: "1" },
    { versionNegotiation: { mode }, capabilities },
  );
  client.setRequestHandler("elicitation/create", elicit);
  const options = { requestInit: { headers: { authorization } } };
  await client.connect(new StreamableHTTPClientTransport(new URL(`${cluster.url}/mcp`), options));
  t.after(() => client.close());
  return client;
}

/** One POST on a connection of its own, with no retry. */
function post(url, body, headers = {}) {
  return new Promise((resolve, reject) => {
    const options = {
      method: "POST",
      agent: false,
      headers: { "content-type": "application/json", authorization, ...headers },
    };
    request(url, options, (response) =>
      text(response).then((body) => resolve([response.statusCode, body]), reject),
    )
      .on("error", reject)
      .end(JSON.stringify(body));
  });
}

const counts = (cluster) =>
  Promise.all(REPLICAS.map(async (index) => (await cluster.audit(index)).length));

describe("behind nginx", { skip }, () => {
  it("an approval begun on one replica finishes on another", async (t) => {
    const cluster = await start(t, "asking_fixture");
    // Only the first replica is up to ask, and it is gone before the user answers.
    await Promise.all([1, 2].map((index) => cluster.stopReplica(index)));
    const client = await connect(t, cluster, "auto", async () => {
      await Promise.all([cluster.startReplica(1), cluster.startReplica(2)]);
      assert.equal(await cluster.stopReplica(0), 0);
      return { action: "accept", content: {} };
    });
    assert.equal(client.getNegotiatedProtocolVersion(), "2026-07-28");

    const { content } = await client.callTool({ name: "fell", arguments: { tree: "oak" } });
    assert.equal(content[0].text, "felled 1 oak");
    const [first, second, third] = await counts(cluster);
    assert.deepEqual([first, second + third], [0, 1]);
  });

  it("a legacy client is served by every replica when they are sessionless", async (t) => {
    const cluster = await start(t, "probe");
    const client = await connect(t, cluster, "legacy", () => ({ action: "cancel" }));
    for (let call = 0; call < 9; call++) {
      const { content } = await client.callTool({ name: "echo", arguments: { text: "hi" } });
      assert.equal(content[0].text, "hi");
    }
    assert.ok((await counts(cluster)).every((count) => count > 0));
  });

  it("a rolling restart under load loses no call and repeats none", async (t) => {
    const cluster = await start(t, "probe");
    const args = { ms: 150 };
    const _meta = {
      "io.modelcontextprotocol/protocolVersion": "2026-07-28",
      "io.modelcontextprotocol/clientCapabilities": {},
    };
    const message = {
      jsonrpc: "2.0",
      id: 1,
      method: "tools/call",
      params: { name: "slow", arguments: args, _meta },
    };
    const routing = {
      accept: "application/json, text/event-stream",
      "mcp-protocol-version": "2026-07-28",
      "mcp-method": "tools/call",
      "mcp-name": "slow",
    };
    const calls = [
      () => post(`${cluster.url}/tools/slow`, args),
      () => post(`${cluster.url}/mcp`, message, routing),
    ];

    const answers = [];
    let isLoading = true;
    const load = Array.from({ length: 24 }, async (_, worker) => {
      while (isLoading)
        answers.push(await calls[worker % 2]().catch((error) => [0, String(error)]));
    });
    const busy = async (index) => {
      const before = (await counts(cluster))[index];
      await until(async () => (await counts(cluster))[index] > before + 10, "it takes calls");
    };
    try {
      for (const index of REPLICAS) {
        await busy(index);
        await cluster.reload(index);
        assert.equal(await cluster.stopReplica(index), 0);
        await cluster.startReplica(index);
        await cluster.reload();
        await busy(index);
      }
    } finally {
      isLoading = false;
      await Promise.all(load);
    }

    assert.deepEqual(
      answers.filter(([status, body]) => status !== 200 || !body.includes('"text":"done"')),
      [],
    );
    const ran = (await counts(cluster)).reduce((sum, count) => sum + count);
    assert.equal(ran, answers.length);
    t.diagnostic(`${ran} calls`);
  });
});
