// The official TypeScript client.

import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

/**
 * @param {import("./clients.js").Server} server
 * @param {"legacy" | "auto"} mode
 * @returns {Promise<import("./clients.js").Connection>}
 */
export async function connectTypeScript(server, mode) {
  const client = new Client({ name: "interop", version: "1" }, { versionNegotiation: { mode } });
  await client.connect(new StdioClientTransport(server));
  return {
    revision: client.getNegotiatedProtocolVersion(),
    listTools: async () => (await client.listTools()).tools,
    callTool: (name, args) => client.callTool({ name, arguments: args }),
    close: () => client.close(),
  };
}
