// Jobs with the official TypeScript client, which declares no tasks and checks each result's schema.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { after, before, describe, it } from "node:test";
import { promisify } from "node:util";

import { program } from "../setup/programs.js";
import { scratchFolder } from "../setup/scratch.js";
import { everything, overStdio } from "../setup/servers.js";
import { connectTypeScript } from "../setup/typescript-client.js";

const [helve, conformance] = [program("helve"), program("conformance")];
const behind = (await overStdio([conformance, "serve"])).options;
const env = { HELVE_BACKGROUND_AFTER_MS: "1" };
const servers = {
  directly: { command: conformance, args: ["serve"] },
  "through the gateway": { command: helve, args: [...behind, "serve"], env },
};

const dataOf = (result) => result.structuredContent ?? result._meta?.["helve/data"];

/** The result of the call that became the job `id`. */
async function ending(connection, id) {
  for (;;) {
    const result = await connection.callTool("job", { action: "wait", id });
    if (dataOf(result)?.status !== "working") return result;
  }
}

for (const [route, server] of Object.entries(servers)) {
  for (const mode of ["legacy", "auto"]) {
    describe(`jobs in the mode ${mode}, ${route}`, () => {
      let connection, tools;
      const asked = [];
      before(async () => {
        connection = await connectTypeScript(server, mode, ({ message }) => {
          asked.push(message);
          return { action: "accept", content: { confirm: true } };
        });
        tools = await connection.listTools();
      });
      after(() => connection?.close());

      it("hands over a tool that has an output schema, and gives its result", async () => {
        assert.ok(tools.find(({ name }) => name === "slow_compute").outputSchema);
        const args = { seconds: 1, label: "one" };
        const { structuredContent } = await connection.callTool("slow_compute", args);
        assert.deepEqual(dataOf(await ending(connection, structuredContent.job)), args);
      });

      it("asks a job's question once", async () => {
        let result = await connection.callTool("confirm_delete", { filename: "a" });
        // A gateway holds its hand-over back for a question that comes first.
        if (dataOf(result)?.job) result = await ending(connection, dataOf(result).job);
        assert.equal(result.content[0].text, "Would delete a.");
        assert.deepEqual(asked, ["Delete a?"]);
      });
    });
  }
}

it("makes a job of a slow tool of somebody else's server", async (t) => {
  const args = [...(await overStdio(everything)).options, "--background", "trigger-*", "serve"];
  const connection = await connectTypeScript({ command: helve, args, env }, "legacy");
  t.after(connection.close);
  const slow = { duration: 1, steps: 2 };
  const { job } = dataOf(await connection.callTool("trigger-long-running-operation", slow));
  assert.match((await ending(connection, job)).content[0].text, /operation completed/);
});

it("talks to a remote workspace's background command through the gateway", async (t) => {
  const { options } = await overStdio([helve, "--workspace", scratchFolder(), "serve"]);
  const gateway = { command: helve, args: [...options, "serve"] };
  const connection = await connectTypeScript(gateway, "auto");
  t.after(connection.close);
  await connection.listTools();
  const command = "read -r word; echo got $word; cat";
  const id = dataOf(await connection.callTool("bash", { command, background: true })).job;
  const heard = await connection.callTool("job", { action: "write", id, input: "clay\n" });
  assert.equal(dataOf(heard).output, "got clay\n");
  const stopped = await connection.callTool("job", { action: "cancel", id });
  assert.match(stopped.content[0].text, /^aborted: /);
});

it("waits for a remote task in a one-shot command", async () => {
  const args = [...behind, "slow_compute", "--seconds", "1", "--label", "one"];
  const { stdout } = await promisify(execFile)(helve, args, { env });
  assert.deepEqual(JSON.parse(stdout), { label: "one", seconds: 1 });
});
