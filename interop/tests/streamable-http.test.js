// The official TypeScript client on `serve --http`, in both eras and without sessions.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { after, before, describe, it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

import { program } from "../setup/programs.js";

const fixture = program("streaming_fixture");

async function serve(flags) {
  const child = spawn(fixture, ["serve", "--http", "127.0.0.1:0", ...flags], {
    env: {},
    stdio: ["ignore", "ignore", "pipe"],
  });
  const closed = once(child, "close");
  const stop = () => (child.kill("SIGKILL"), closed);
  for await (const line of createInterface(child.stderr)) {
    const address = line.match(/listening on (http:\S+)/)?.[1];
    if (address) return { url: new URL("/mcp", address), stop };
  }
  throw new Error("the server ended early");
}

for (const [mode, revision, flags] of [
  ["auto", "2026-07-28", []],
  ["legacy", "2025-11-25", []],
  ["legacy", "2025-11-25", ["--sessionless"]],
]) {
  const sessionless = flags.length > 0;
  describe(`Streamable HTTP on ${[revision, ...flags].join(" ")}`, { timeout: 120_000 }, () => {
    let server, client, transport;
    before(async () => {
      server = await serve(flags);
      client = new Client(
        { name: "interop", version: "1" },
        { versionNegotiation: { mode }, capabilities: { elicitation: { form: {} } } },
      );
      client.setRequestHandler("elicitation/create", () => ({ action: "accept", content: {} }));
      transport = new StreamableHTTPClientTransport(server.url);
      await client.connect(transport);
      assert.equal(client.getNegotiatedProtocolVersion(), revision);
      await client.listTools();
    });
    after(async () => {
      await client?.close();
      await server?.stop();
    });

    const call = async (name, args = {}, options = {}) =>
      (await client.callTool({ name, arguments: args }, options)).content[0].text;

    it("has a session only where one is due, and tells the tool", async () => {
      assert.equal(transport.sessionId !== undefined, mode === "legacy" && !sessionless);
      assert.equal(await call("session"), transport.sessionId ?? "none");
    });

    it("takes marked arguments however they are written in a header", async () => {
      for (const plot of ["north", " é\r\n"]) {
        assert.equal(await call("dig", { plot, row: 3 }), `${plot} 3`);
      }
    });

    it("streams progress before the result", async () => {
      const seen = [];
      await call("dig", { plot: "a", row: 1 }, { onprogress: (it) => seen.push(it.progress) });
      assert.deepEqual(seen, [1, 2]);
    });

    it(sessionless ? "denies what needs approval" : "asks for approval", async () => {
      assert.match(await call("fell"), sessionless ? /^denied: / : /^felled$/);
    });

    if (sessionless) return;

    it("cancels a call", async () => {
      const abort = new AbortController();
      await assert.rejects(
        call("wait", {}, { signal: abort.signal, onprogress: () => abort.abort() }),
      );
      while ((await call("cancelled")) !== "1") await sleep(20);
    });
  });
}
