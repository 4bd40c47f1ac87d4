// An MCP server on stdio with what is hard for a page to show: every kind of schema, a huge result,
// a call that never ends, and its first argument, which is markup, in every place that takes text.

import { createInterface } from "node:readline";

const markup = process.argv[2];
const string = { type: "string" };
/** @type {(properties: object, required?: string[]) => object} */
const object = (properties, required = []) => ({
  type: "object",
  properties,
  required,
  additionalProperties: false,
});

const trip = {
  ...object(
    {
      title: { ...string, minLength: 3, description: "What to call the trip." },
      pace: { enum: ["slow", "brisk"], default: "slow" },
      booking: { type: "integer" },
      note: { type: ["string", "null"] },
      insured: { type: "boolean" },
      stops: {
        type: "array",
        items: object({ town: string, nights: { type: "integer", minimum: 1 } }, ["town"]),
      },
      budget: { type: "object", additionalProperties: { type: "number" } },
      travel: {
        oneOf: [
          object({ by: { const: "train" }, seat: string }, ["by"]),
          object({ by: { const: "bike" }, gears: { type: "integer" } }, ["by", "gears"]),
        ],
      },
      detour: { $ref: "#/$defs/detour" },
    },
    ["title"],
  ),
  $defs: { detour: object({ via: string, next: { $ref: "#/$defs/detour" } }, ["via"]) },
};
const pairs = object({
  pair: { type: "array", prefixItems: [string, string] },
  labels: { type: "object", additionalProperties: string },
});
const marked = object({ [markup]: { enum: [markup, "plain"], description: markup } });
const text = { type: "text", text: markup };

/** @param {object} message */
const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));

/** @type {(value?: unknown) => void} */
let onAnswer = () => {};

/** @type {Record<string, (params: any, line: string) => unknown>} */
const tools = {
  // The request as it came, so that a test sees every digit.
  plan_trip: (_, line) => ({ content: [{ type: "text", text: line }] }),
  pairs: (_, line) => ({ content: [{ type: "text", text: line }] }),
  // It repeats its arguments' secret and its own, and gives a new one.
  sign_in({ arguments: { secrets }, _meta: { progressToken } = {} }) {
    const message = `trying ${secrets.db}`;
    if (progressToken !== undefined)
      send({ method: "notifications/progress", params: { progressToken, progress: 1, message } });
    const said = { access_token: "sesame-issued", seen: `${secrets.db} ${process.env.DOOR}` };
    return { content: [{ type: "text", text: JSON.stringify(said) }] };
  },
  huge: () => ({
    content: [{ type: "text", text: `${"A line of a long report.\n".repeat(200_000)}The end.` }],
  }),
  endless({ _meta: { progressToken } }) {
    send({
      method: "notifications/progress",
      params: { progressToken, progress: 1, total: 4, message: markup },
    });
    return new Promise(() => {});
  },
  async marked() {
    send({
      id: "question",
      method: "elicitation/create",
      params: { message: markup, requestedSchema: object({ word: { ...string, title: markup } }) },
    });
    await new Promise((resolve) => (onAnswer = resolve));
    const image = {
      type: "image",
      mimeType: "image/svg+xml",
      data: btoa(`<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>`),
    };
    const link = { type: "resource_link", name: markup, uri: "javascript:alert(1)" };
    return { content: [text, image, link], structuredContent: { [markup]: markup } };
  },
};

/** @type {Record<string, (params: any, line: string) => unknown>} */
const methods = {
  initialize: () => ({
    protocolVersion: "2025-11-25",
    serverInfo: { name: markup, version: "1" },
    capabilities: { tools: {}, prompts: {}, resources: {} },
  }),
  "tools/list": () => ({
    tools: [
      { name: "plan_trip", description: "Plan a journey.", inputSchema: trip },
      { name: "pairs", description: "Take a tuple and a map.", inputSchema: pairs },
      { name: "sign_in", description: "Leak.", inputSchema: object({ secrets: {} }) },
      { name: "huge", description: "Give five megabytes.", inputSchema: object({}) },
      { name: "endless", description: "Never finish.", inputSchema: object({}) },
      { name: "marked", title: markup, description: markup, inputSchema: marked },
    ],
  }),
  "tools/call": (params, line) => tools[params.name](params, line),
  "resources/list": () => ({
    resources: [{ uri: "note://marked", name: markup, description: markup }],
  }),
  "resources/templates/list": () => ({ resourceTemplates: [] }),
  "resources/read": ({ uri }) => ({ contents: [{ uri, mimeType: "text/html", text: markup }] }),
  "prompts/list": () => ({
    prompts: [{ name: "marked", description: markup, arguments: [{ name: markup }] }],
  }),
  "prompts/get": () => ({ messages: [{ role: "user", content: text }] }),
};

createInterface(process.stdin).on("line", async (line) => {
  const { id, method, params } = JSON.parse(line);
  if (!method) return onAnswer();
  if (id === undefined) return;
  const result = await methods[method]?.(params, line);
  send(result ? { id, result } : { id, error: { code: -32601, message: "Method not found" } });
});
