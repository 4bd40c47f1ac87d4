// The official TypeScript client.

import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

/**
 * @param {import("./clients.js").Server} server
 * @param {"legacy" | "auto"} mode
 * @param {(params: { message: string }) => import("@modelcontextprotocol/client").ElicitResult} [elicit]
 *   Answers the server's questions. Without it, the client declares that it cannot.
 * @returns {Promise<import("./clients.js").Connection>}
 */
export async function connectTypeScript(server, mode, elicit) {
  const client = new Client(
    { name: "interop", version: "1" },
    { versionNegotiation: { mode }, capabilities: elicit ? { elicitation: { form: {} } } : {} },
  );
  if (elicit) client.setRequestHandler("elicitation/create", ({ params }) => elicit(params));
  await client.connect(new StdioClientTransport(server));
  return {
    revision: client.getNegotiatedProtocolVersion(),
    listTools: async () => (await client.listTools()).tools,
    callTool: (name, args) => client.callTool({ name, arguments: args }),
    close: () => client.close(),
  };
}
