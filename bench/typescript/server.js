// The measured tools of the `probe` example, as they are written on the TypeScript SDK.
import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import * as z from "zod";

const Echo = z.object({ text: z.string() });
const Stop = z.object({
  stop: z.enum(["pickup", "delivery"]),
  minutes: z.number().int().min(0).max(1440),
});
const Route = z.object({ load_id: z.string(), stops: z.array(Stop), note: z.string().optional() });

/**
 * @param {string} text
 * @returns {{content: {type: "text", text: string}[]}}
 */
function result(text) {
  return { content: [{ type: "text", text }] };
}

/**
 * @param {z.infer<typeof Route>} route
 * @returns {string}
 */
function plan({ load_id, stops, note = "" }) {
  const minutes = stops.reduce((sum, stop) => sum + stop.minutes, 0);
  const pickups = stops.filter(({ stop }) => stop === "pickup").length;
  return `${load_id}: ${pickups} pickups, ${minutes} min ${note}`;
}

serveStdio(() => {
  const server = new McpServer({ name: "peer-typescript", version: "0.0.0" });
  const echo = { description: "Echo text", inputSchema: Echo };
  const route = { description: "Plan a route", inputSchema: Route };
  server.registerTool("echo", echo, async ({ text }) => result(text));
  server.registerTool("echo_sync", echo, ({ text }) => result(text));
  server.registerTool("route", route, async (args) => result(plan(args)));
  return server;
});
