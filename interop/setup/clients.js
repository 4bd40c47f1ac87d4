// The MCP clients that every server is tested with, behind one interface.

import { connectPython } from "./python-client.js";
import { connectTypeScript } from "./typescript-client.js";

/**
 * @typedef {object} Server A program that speaks MCP on stdio.
 * @property {string} command
 * @property {string[]} args
 */

/**
 * @typedef {object} Connection A JSON-RPC error rejects with its `code` and `message`.
 * @property {string | undefined} revision The negotiated revision of MCP.
 * @property {() => Promise<object[]>} listTools
 * @property {(name: string, args: Record<string, unknown>) => Promise<object>} callTool
 * @property {() => Promise<void>} close
 */

/**
 * @typedef {object} Client
 * @property {string} name
 * @property {string} revision The revision that it must end up on.
 * @property {(server: Server) => Promise<Connection>} connect
 */

/**
 * In `auto` mode a client probes and may fall back, so the revision shows what the server offered.
 * @type {Client[]}
 */
export const clients = [
  {
    name: "TypeScript client, legacy",
    revision: "2025-11-25",
    connect: (server) => connectTypeScript(server, "legacy"),
  },
  {
    name: "TypeScript client, modern",
    revision: "2026-07-28",
    connect: (server) => connectTypeScript(server, "auto"),
  },
  {
    name: "Python client, legacy",
    revision: "2025-11-25",
    connect: (server) => connectPython(server, "legacy"),
  },
  {
    name: "Python client, modern",
    revision: "2026-07-28",
    connect: (server) => connectPython(server, "auto"),
  },
];
