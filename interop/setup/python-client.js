// The official Python client, driven through `peers/mcp_client.py`.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";

import { python, root } from "./repository.js";

/**
 * @param {import("./clients.js").Server} server
 * @param {"legacy" | "auto"} mode
 * @returns {Promise<import("./clients.js").Connection>}
 */
export async function connectPython(server, mode) {
  const script = join(root, "interop/peers/mcp_client.py");
  const child = spawn(python, [script, mode, server.command, ...server.args], {
    stdio: ["pipe", "pipe", "inherit"],
  });
  await once(child, "spawn");
  const exited = once(child, "exit");
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();

  async function receive() {
    const line = await lines.next();
    if (line.done) throw new Error("the Python client ended early; its traceback is on stderr");
    const { result, error } = JSON.parse(line.value);
    if (error) throw Object.assign(new Error(error.message), { code: error.code });
    return result;
  }

  /** @param {object} request */
  function send(request) {
    child.stdin.write(`${JSON.stringify(request)}\n`);
    return receive();
  }

  return {
    revision: await receive(),
    listTools: () => send({ method: "list" }),
    callTool: (name, args) => send({ method: "call", name, args }),
    async close() {
      child.stdin.end();
      const [code, signal] = await exited;
      if (code !== 0) throw new Error(`the Python client ended with ${code ?? signal}`);
    },
  };
}
