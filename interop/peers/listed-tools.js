// An MCP server on stdio that only lists tools: those of the JSON file that it is given.

import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";

const tools = JSON.parse(readFileSync(process.argv[2], "utf8"));

/** @type {Record<string, object>} */
const results = {
  initialize: {
    protocolVersion: "2025-11-25",
    capabilities: { tools: {} },
    serverInfo: { name: "listed-tools", version: "1" },
  },
  "tools/list": { tools },
};

for await (const line of createInterface(process.stdin)) {
  const { id, method } = JSON.parse(line);
  if (id === undefined) continue;
  const error = { code: -32601, message: "Method not found" };
  const answer = method in results ? { result: results[method] } : { error };
  console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
}
