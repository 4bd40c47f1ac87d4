// The official TypeScript client on `serve --http`, in both eras and without sessions.

import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

import { program } from "../setup/programs.js";
import { listening } from "../setup/servers.js";
import { until } from "../setup/waits.js";

const fixture = program("streaming_fixture");

async function serve(flags) {
  const { url, stop } = await listening([fixture, "serve", "--http", "127.0.0.1:0", ...flags]);
  return { url: new URL("/mcp", url), stop };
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
      await until(async () => (await call("cancelled")) === "1");
    });
  });
}
