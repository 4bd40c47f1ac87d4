// An MCP server for `helve --stdio`. It appends its start, and each method it gets, to a file.

import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";

const note = (line) => appendFileSync(process.argv[2], `${line}\n`);
const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const text = (text) => ({ content: [{ type: "text", text }] });

const inputSchema = { type: "object", properties: { rows: { type: "integer" } } };
const names = ["bed.dig", "bed_dig", "bed.rake", `long.${"x".repeat(80)}`, "chime", "order"];
const requestedSchema = {
  type: "object",
  properties: {
    rows: { type: "integer" },
    lot: { type: "string" },
    soil: { type: "string", oneOf: [{ const: "c", title: "Clay" }] },
    water: { type: "boolean" },
    crops: { type: "array", items: { type: "string", enum: ["pea", "leek"] } },
    note: { type: "string" },
  },
  required: ["rows"],
};

note("start");
for await (const line of createInterface(process.stdin)) {
  const { id, method, params, result } = JSON.parse(line);
  note(method);
  if (id === undefined) continue;
  if (method === undefined) {
    send({ id: JSON.parse(id), result: text(JSON.stringify(result)) });
  } else if (method === "initialize") {
    const serverInfo = { name: "remote", version: "1" };
    send({
      id,
      result: { protocolVersion: "2025-11-25", capabilities: { tools: {} }, serverInfo },
    });
  } else if (method === "tools/list") {
    send({
      id,
      result: { tools: names.map((name) => ({ name, description: name, inputSchema })) },
    });
  } else if (method !== "tools/call") {
    send({ id, error: { code: -32601, message: "Method not found" } });
  } else if (params.name === "order") {
    const question = { message: "Order?", requestedSchema };
    send({ id: JSON.stringify(id), method: "elicitation/create", params: question });
  } else if (params.name === "chime") {
    send({ id, result: { content: [{ type: "audio", data: "AAAA", mimeType: "audio/wav" }] } });
  } else {
    send({ id, result: text(params.name) });
  }
}
