// Other people's MCP servers, as command lines.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";

import { python, root } from "./repository.js";

/** @param {string} name */
const official = (name) =>
  join(root, "interop/node_modules/@modelcontextprotocol", name, "dist/index.js");

export const everything = [process.execPath, official("server-everything")];
export const filesystem = [process.execPath, official("server-filesystem")];
export const fastmcp = [python, join(root, "interop/peers/fastmcp_server.py")];

const onLoopback = ["--import", join(root, "interop/peers/on-loopback.js")];
export const everythingHttp = [...everything.toSpliced(1, 0, ...onLoopback), "streamableHttp"];
export const fastmcpHttp = [...fastmcp, "http"];

/**
 * @typedef {object} Source
 * @property {string[]} options What makes `helve` use the server.
 * @property {() => Promise<void>} stop
 */

/**
 * A server that `helve` starts itself.
 * @param {string[]} words
 * @returns {Promise<Source>}
 */
export async function overStdio(words) {
  const line = words.map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(" ");
  return { options: ["--stdio", line], stop: async () => {} };
}

/**
 * Starts a server that prints its URL.
 * @param {string[]} words
 * @returns {Promise<Source>}
 */
export async function overHttp([command, ...args]) {
  const child = spawn(command, args, { env: {}, stdio: ["ignore", "pipe", "pipe"] });
  const closed = once(child, "close");
  let stderr = "";
  child.stderr.on("data", (chunk) => (stderr += chunk));
  const url = await new Promise((resolve, reject) => {
    createInterface(child.stdout).on("line", (line) => line.startsWith("http://") && resolve(line));
    closed.then(() => reject(new Error(`the server ended early:\n${stderr}`)), reject);
  });
  return {
    options: ["--url", url],
    async stop() {
      child.kill("SIGKILL");
      await closed;
    },
  };
}
