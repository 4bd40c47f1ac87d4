// Approval and questions with the official TypeScript client, directly and through the gateway.

import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";

import { program } from "../setup/programs.js";
import { connectTypeScript } from "../setup/typescript-client.js";

const fixture = program("asking_fixture");
const quoted = `'${fixture.replaceAll("'", `'\\''`)}'`;
const servers = {
  directly: { command: fixture, args: ["serve"] },
  "through the gateway": {
    command: program("helve"),
    args: ["--stdio", `${quoted} serve`, "serve"],
  },
};

for (const [route, server] of Object.entries(servers)) {
  for (const [mode, revision] of [
    ["legacy", "2025-11-25"],
    ["auto", "2026-07-28"],
  ]) {
    describe(`asking on ${revision}, ${route}`, () => {
      let connection, replies, asked;
      before(async () => {
        connection = await connectTypeScript(server, mode, (params) => {
          asked.push(params.message);
          return replies.shift();
        });
        assert.equal(connection.revision, revision);
      });
      after(() => connection?.close());

      const runs = async () => Number((await connection.callTool("runs", {})).content[0].text);

      /** The call's text, and how many handlers started for it. */
      async function call(name, args, ...answers) {
        [replies, asked] = [answers, []];
        const earlier = await runs();
        const { content } = await connection.callTool(name, args);
        return [content[0].text, (await runs()) - earlier];
      }
      const crop = (name) => ({ action: "accept", content: { name } });

      it("runs an approved destructive tool once", async () => {
        const approved = await call("fell", { tree: "oak" }, { action: "accept", content: {} });
        assert.deepEqual(approved, ["felled 1 oak", 1]);
        assert.deepEqual(asked, ['Allow fell (destructive) to run?\n  tree: "oak"']);
      });

      for (const action of ["decline", "cancel"]) {
        it(`does not run it on ${action}`, async () => {
          const [text, started] = await call("fell", { tree: "oak" }, { action });
          assert.match(text, /^denied: fell was not run; the user did not approve it\./);
          assert.equal(started, 0);
        });
      }

      it("starts a handler that is not idempotent once for two questions", async () => {
        assert.deepEqual(await call("sow", {}, crop("rye"), crop("oat")), ["rye oat", 1]);
      });

      it("asks each question of an idempotent tool once", async () => {
        const [text] = await call("plan", {}, crop("rye"), { action: "decline" });
        assert.equal(text, "rye none");
        assert.deepEqual(asked, ["Which crop?", "Which crop?"]);
      });

      it("denies approval to a client that cannot ask", async (t) => {
        const mute = await connectTypeScript(server, mode);
        t.after(() => mute.close());
        const { content } = await mute.callTool("fell", { tree: "oak" });
        assert.match(content[0].text, /^denied: .*nobody can be asked/);
        assert.equal((await mute.callTool("runs", {})).content[0].text, "0");
      });
    });
  }
}
