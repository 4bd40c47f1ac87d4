// Replicas behind real nginx, with and without a store.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { describe, it } from "node:test";

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

import { Network } from "../setup/network.js";
import { Cluster, nginx } from "../setup/nginx.js";
import { program } from "../setup/programs.js";
import { skipUnless } from "../setup/repository.js";
import { Valkey, valkey } from "../setup/valkey.js";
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

/** One `tools/call` on 2026-07-28. */
function postCall(origin, params) {
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": { elicitation: { form: {} } },
  };
  const message = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { ...params, _meta } };
  return post(`${origin}/mcp`, message, {
    accept: "application/json, text/event-stream",
    "mcp-protocol-version": "2026-07-28",
    "mcp-method": "tools/call",
    "mcp-name": params.name,
  });
}

const counts = (cluster) =>
  Promise.all(cluster.ports.map(async (_, index) => (await cluster.audit(index)).length));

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
    const calls = [
      () => post(`${cluster.url}/tools/slow`, args),
      () => postCall(cluster.url, { name: "slow", arguments: args }),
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

async function startTwo(t, name, shared = [], serve = []) {
  const store = new Valkey();
  t.after(() => store.kill());
  await store.start();
  const choices = { count: 2, shared: ["--store", store.url, ...shared], serve };
  const cluster = new Cluster(program(name), env, choices);
  t.after(() => cluster.stop());
  await cluster.start();
  return { store, cluster, origins: cluster.ports.map((port) => `http://127.0.0.1:${port}`) };
}

/** The JSON-RPC answer to a call, whether it comes alone or as the last event of a stream. */
const rpc = async (origin, params) =>
  JSON.parse((await postCall(origin, params))[1].match(/\{.*\}/g).at(-1));

async function plain(origin, tool, args = {}) {
  const [status, body] = await post(`${origin}/tools/${tool}`, args);
  return { status, ...JSON.parse(body) };
}

const FELL = { name: "fell", arguments: { tree: "oak" } };

/** The second round of a call, with the user's approval in it. */
async function approved(origin) {
  const { inputRequests, requestState } = (await rpc(origin, FELL)).result;
  const [key] = Object.keys(inputRequests);
  return { ...FELL, requestState, inputResponses: { [key]: { action: "accept", content: {} } } };
}

const times = (count, act) => Promise.all(Array.from({ length: count }, act));
const skipStore = skip || skipUnless(valkey, "install valkey-server to run this");

describe("two replicas with a store", { skip: skipStore }, () => {
  it("use an approval once", async (t) => {
    const { cluster, origins } = await startTwo(t, "asking_fixture");
    const round = await approved(cluster.url);
    const answers = await times(8, () => rpc(cluster.url, round));
    const endings = answers.map(({ result, error }) => result?.content[0].text ?? error.code);
    assert.deepEqual(endings.sort(), [...Array(7).fill(-32602), "felled 1 oak"]);
    for (const origin of origins) assert.match((await rpc(origin, round)).error.message, /used/);
  });

  it("do not use it again after the store has lost its keys, or gone back to old ones", async (t) => {
    const { cluster, store } = await startTwo(t, "asking_fixture");
    const restart = () => store.kill().then(() => store.start());
    for (const forget of [() => store.run("FLUSHALL"), restart]) {
      const round = await approved(cluster.url);
      store.run("SAVE");
      assert.equal((await rpc(cluster.url, round)).result.content[0].text, "felled 1 oak");
      await forget();
      for (let again = 0; again < 2; again++)
        assert.match((await rpc(cluster.url, round)).error.message, /used before/);
    }
    assert.equal(store.run("KEYS", "*:state:*").join(), "");
    assert.ok((await rpc(cluster.url, await approved(cluster.url))).result.content);
  });

  it("admit 6 calls in all on a budget of 6, until it is reset", async (t) => {
    const { cluster, store } = await startTwo(t, "probe", ["--budget", "tool_calls=6"]);
    const echo = () => plain(cluster.url, "echo", { text: "hi" });
    const codes = (await times(20, echo)).map(({ error }) => error?.code ?? "ok");
    assert.deepEqual(codes.sort(), [...Array(14).fill("budget_exceeded"), ...Array(6).fill("ok")]);
    assert.deepEqual(await counts(cluster), [10, 10]);

    await cluster.stopReplica(0).then(() => cluster.startReplica(0));
    for (const { error } of await times(2, echo)) assert.equal(error.code, "budget_exceeded");
    store.run("DEL", "helve:1:probe:budget:1:all:tool_calls");
    assert.equal((await echo()).text, "hi");
  });

  it("share a rate limit", async (t) => {
    const { cluster } = await startTwo(t, "probe", [], ["--rate-limit", "1"]);
    const began = performance.now();
    const answers = [];
    while (answers.length < 40) answers.push(await plain(cluster.url, "echo", { text: "hi" }));
    const seconds = Math.ceil((performance.now() - began) / 1000);
    const admitted = answers.filter(({ status }) => status === 200).length;
    assert.ok(admitted >= 10 && admitted <= 10 + seconds, `${admitted} in ${seconds} s`);
    assert.equal(answers.filter(({ status }) => status === 429).length, 40 - admitted);
  });

  it("read and cancel each other's jobs, and report that of a dead replica as failed", async (t) => {
    const background = ["--background", "slow", "--background-after", "0"];
    const { cluster, origins } = await startTwo(t, "probe", background);
    const begin = async (ms) => (await plain(origins[0], "slow", { ms })).data.job;
    const job = (origin, action, id, wait_ms) => plain(origin, "job", { action, id, wait_ms });
    const ending = (origin, id) =>
      until(async () => {
        const answer = await job(origin, "wait", id, 1000);
        return answer.data?.status !== "working" && answer;
      }, "the job has ended");

    const [short, cancelled, orphan] = await Promise.all([50, 100_000, 100_000].map(begin));
    for (const origin of origins) {
      assert.equal((await ending(origin, short)).text, "done");
      assert.equal((await job(origin, "wait", orphan, 0)).data.status, "working");
    }
    await job(origins[1], "cancel", cancelled);
    for (const origin of origins)
      assert.equal((await ending(origin, cancelled)).error.code, "aborted");

    cluster.replicas[0].kill("SIGKILL");
    assert.equal((await ending(origins[1], orphan)).error.code, "unavailable");
    assert.equal((await ending(cluster.url, short)).text, "done");
  });

  const outages = {
    down: [(store) => store.kill(), (store) => store.start(), "Connection refused"],
    hung: [
      (store) => store.child.kill("SIGSTOP"),
      (store) => store.child.kill("SIGCONT"),
      "it did not answer in 2 s",
    ],
  };
  for (const [state, [stop, resume, cause]] of Object.entries(outages)) {
    it(`refuse only governed calls while it is ${state}, and then resume`, async (t) => {
      const budget = ["--budget", "bytes=1000"];
      const { cluster, origins, store } = await startTwo(t, "governed_fixture", budget);
      const rings = (origin) => plain(origin, "rings", { years: 0 });
      const round = await approved(cluster.url);
      await Promise.all(origins.map(rings));
      await stop(store);
      await cluster.stopReplica(1).then(() => cluster.startReplica(1));

      const refuses = async (origin) => {
        const [{ status, text }, ...rounds] = await Promise.all([
          rings(origin),
          rpc(origin, round),
          rpc(origin, FELL),
        ]);
        assert.equal(status, 503);
        for (const message of [
          text,
          ...rounds.map(({ error, result }) => error?.message ?? result.content[0].text),
        ])
          assert.ok(message.includes(`the store failed: ${cause}`), message);
        assert.equal((await plain(origin, "plant")).text, "planted");
      };
      await Promise.all(origins.map(refuses));

      await resume(store);
      for (const origin of origins) await until(async () => (await rings(origin)).status === 200);
      assert.ok((await rpc(cluster.url, await approved(cluster.url))).result.content);
    });
  }

  it("refuse every request under a set rate while it is down, and none once it is back", async (t) => {
    const { cluster, store } = await startTwo(t, "probe", [], ["--rate-limit", "100"]);
    const echo = () => plain(cluster.url, "echo", { text: "hi" });
    await store.kill();
    for (const { text } of await times(2, echo)) assert.match(text, /rate cannot be checked/);
    await store.start();
    for (const { text } of await times(2, echo)) assert.equal(text, "hi");
  });

  it("keep to the documented keys, each with a lifetime", async (t) => {
    const shared = ["--budget", "tool_calls=9", "--background", "runs", "--background-after", "0"];
    const { cluster, origins, store } = await startTwo(t, "asking_fixture", shared, [
      "--rate-limit",
      "1",
    ]);
    const { job } = (await plain(cluster.url, "runs")).data;
    for (const origin of origins) await plain(origin, "job", { action: "wait", id: job });
    await approved(cluster.url);
    const keys = store.run("KEYS", "*").sort();
    for (const key of keys) assert.notEqual(store.run("TTL", key)[0], "-1");

    const sender = createHash("sha256").update("caller:bearer").digest("hex").slice(0, 32);
    const [budget, state] = [keys[0], keys.at(-1)];
    const general = (key) =>
      key.replace(job, "ID").replace(/(:state:1:)[0-9a-f]+:[0-9a-f]+$/, "$1SERIAL");
    const kinds = ["ID", "ID:lease", "ID:read", "count:caller:bearer", "list:0:caller:bearer"].map(
      (rest) => `job:1:${rest}`,
    );
    const expected = ["budget:1:all:tool_calls", ...kinds, `rate:1:${sender}`, "state:1:SERIAL"];
    assert.deepEqual(
      keys.map(general).sort(),
      expected.map((rest) => `helve:1:farm:${rest}`),
    );
    assert.deepEqual(store.run("GET", budget), ["1"]);
    assert.ok(store.run("INFO", "server").includes(`run_id:${store.run("GET", state)}\r`));
  });

  it("reach it over TLS only if its certificate is trusted", async (t) => {
    const [network, store] = [new Network(), new Valkey()];
    network.issueCertificates();
    t.after(() => store.kill());
    await store.start((port) => [
      ...["--port", "0", "--tls-port", port, "--tls-auth-clients", "no"],
      ...["--tls-cert-file", `${network.folder}/good.pem`],
      ...["--tls-key-file", `${network.folder}/good.key`],
    ]);
    const repeat = (trust) =>
      spawnSync(program("words"), ["--budget", "tool_calls=9", "repeat", "ho"], {
        env: { HELVE_STORE: store.url.replace("redis", "rediss"), ...trust },
        encoding: "utf8",
      });
    assert.match(repeat({}).stderr, /unknown issuer.*HELVE_CA_FILE/);
    assert.equal(repeat({ HELVE_CA_FILE: network.authority }).stdout, "ho ho\n");
    // The system's authorities still count beside the user's own.
    const both = { HELVE_CA_FILE: `${network.folder}/other.pem`, SSL_CERT_FILE: network.authority };
    assert.equal(repeat(both).stdout, "ho ho\n");
  });
});
