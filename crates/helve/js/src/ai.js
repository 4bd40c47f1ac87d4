// The entry for the AI SDK.

import { startChild } from "./child.js";
import { Client } from "./client.js";
import { named } from "./names.js";
import { list, programOf, sections } from "./program.js";

/** @import { Outcome, Progress, Tool, ToolsOptions } from "../types/ai.js" */
/** @import { Definition } from "./program.js" */

const EFFECTS = ["read", "write", "destructive", "exec"];
/** On each tool, so that it survives a spread of the tools, or of one of them. */
const CLIENT = Symbol("client");

/** @type {typeof import("../types/ai.js").tools} */
export async function tools(options) {
  const program = programOf(options);
  const client = new Client(program, startChild);
  const all = named(await list(program));
  return Object.fromEntries(all.map(([name, one]) => [name, tool(client, one, options)]));
}

/** @type {typeof import("../types/ai.js").prompt} */
export async function prompt(options) {
  return (await sections(programOf(options), options)).map(({ text }) => text).join("\n\n");
}

/** @type {typeof import("../types/ai.js").approvals} */
export function approvals(tools, effect) {
  const least = EFFECTS.indexOf(effect);
  if (least < 0) throw new RangeError(`The effect must be one of ${EFFECTS.join(", ")}.`);
  const asked = Object.entries(tools).filter(([, tool]) => EFFECTS.indexOf(tool.effect) >= least);
  return Object.fromEntries(asked.map(([name]) => [name, "user-approval"]));
}

/** @type {typeof import("../types/ai.js").close} */
export async function close(tools) {
  const clients = new Set(Object.values(tools).map((tool) => Reflect.get(tool, CLIENT)));
  await Promise.all([...clients].map((client) => client?.close()));
}

/**
 * @param {Client} client
 * @param {Definition} definition
 * @param {ToolsOptions} options
 * @returns {Tool & {[CLIENT]: Client}}
 */
function tool(client, definition, { ask, sessionId }) {
  const { name, title, description, inputSchema: jsonSchema } = definition;
  return {
    [CLIENT]: client,
    title,
    description,
    effect: definition._meta["helve/effect"],
    // What the SDK's `jsonSchema()` makes. It would wrap a validator's error in words of its own.
    inputSchema: { [Symbol.for("vercel.ai.schema")]: true, jsonSchema, validate: undefined },
    async *execute(input, { abortSignal, toolCallId } = {}) {
      const abandoned = new AbortController();
      const signal = AbortSignal.any([abandoned.signal, ...(abortSignal ? [abortSignal] : [])]);
      try {
        yield* withProgress((onProgress) =>
          client.call(name, input, {
            signal,
            sessionId,
            onProgress,
            ask: ask && ((question) => ask(question, { tool: name, toolCallId, signal })),
          }),
        );
      } finally {
        // A reader that stops early wants no more of the call.
        abandoned.abort();
      }
    },
    toModelOutput: ({ output }) => modelOutput(output),
  };
}

/**
 * Yields a call's progress, and then its outcome. A reader that falls behind misses the oldest.
 * @param {(onProgress: (report: Progress) => void) => Promise<Outcome>} start
 * @returns {AsyncGenerator<Progress | Outcome, void>}
 */
async function* withProgress(start) {
  /** @type {Progress[]} */
  const unread = [];
  let isOver = false;
  let wake = () => {};
  const outcome = start((report) => {
    if (unread.push(report) > 64) unread.shift();
    wake();
  });
  const end = () => {
    isOver = true;
    wake();
  };
  outcome.then(end, end);
  while (unread.length > 0 || !isOver) {
    const report = unread.shift();
    if (report) yield report;
    else await new Promise((resolve) => (wake = () => resolve(undefined)));
  }
  yield await outcome;
}

/** @param {Outcome} outcome */
function modelOutput({ isError, text, content }) {
  if (isError) return { type: "error-text", value: text };
  if (content.every((block) => block.type === "text")) return { type: "text", value: text };
  const value = content.map((block) =>
    block.type === "text"
      ? block
      : { type: "file", mediaType: block.mimeType, data: { type: "data", data: block.data } },
  );
  return { type: "content", value };
}
