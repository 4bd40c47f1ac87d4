// Calls and checks, on a child that starts when one is needed.
//
// It speaks MCP 2026-07-28, where a question is the result of the call that asks it, and where each
// call says whether there is anybody to ask. So calls that run together never mix up their users.

import { Connection, unlessAborted } from "./connection.js";
import { fault } from "./program.js";
import { traceContext } from "./trace.js";

/** @import { Answer, Block, Outcome, Progress, Question } from "../types/program.js" */
/** @import { Start } from "./child.js" */
/** @import { Reply } from "./connection.js" */
/** @import { Program } from "./program.js" */

/**
 * @typedef {object} CallOptions
 * @property {AbortSignal} [signal]
 * @property {string} [sessionId]
 * @property {(report: Progress) => void} [onProgress]
 * @property {(question: Question) => Answer | Promise<Answer>} [ask]
 */

export class Client {
  #program;
  #start;
  /** @type {Connection | undefined} */
  #connection;

  /**
   * @param {Program} program
   * @param {Start} start
   */
  constructor(program, start) {
    this.#program = program;
    this.#start = start;
  }

  /**
   * Makes the call once. A failure is an outcome; an abort rejects with the signal's reason.
   * @param {string} name
   * @param {unknown} args
   * @param {CallOptions} options
   * @returns {Promise<Outcome>}
   */
  async call(name, args, { signal, sessionId, onProgress, ask }) {
    signal?.throwIfAborted();
    const trace = traceContext();
    let connection;
    try {
      connection = this.#connect();
    } catch (error) {
      const ended = fault(this.#program, /** @type {Error} */ (error));
      return this.#outcome(name, { ended }, "no");
    }
    const greeting = await connection.ready(signal);
    if (greeting.ended) return this.#outcome(name, greeting, "no");

    const params = { name, arguments: args, _meta: { ...trace, ...meta(Boolean(ask), sessionId) } };
    // The program limits the rounds.
    for (let round = {}; ;) {
      const options = { signal, onProgress };
      const reply = await connection.request("tools/call", { ...params, ...round }, options);
      if (!ask || reply.result?.resultType !== "input_required") {
        return this.#outcome(name, reply, "maybe");
      }
      const answers = [];
      for (const [key, request] of Object.entries(reply.result.inputRequests ?? {})) {
        answers.push([key, await unlessAborted(Promise.resolve(ask(request.params)), signal)]);
      }
      const { requestState } = reply.result;
      round = { requestState, inputResponses: Object.fromEntries(answers) };
    }
  }

  /**
   * The repaired arguments. It throws the text that the call would have been refused with.
   * @param {string} name
   * @param {unknown} args
   * @returns {unknown}
   */
  checkSync(name, args) {
    const params = { name, arguments: args, _meta: meta(false) };
    const reply = this.#connect().requestSync("helve/check", params);
    if (reply.result && !reply.result.isError) return reply.result.arguments;
    throw new Error(this.#outcome(name, reply, "no").text);
  }

  /** Stops the child. The next use starts another. */
  async close() {
    await this.#connection?.close();
  }

  #connect() {
    if (!this.#connection?.isOpen) this.#connection = new Connection(this.#program, this.#start);
    return this.#connection;
  }

  /**
   * @param {string} name
   * @param {Reply} reply
   * @param {"no" | "maybe"} ran What to say where the program does not.
   * @returns {Outcome}
   */
  #outcome(name, { result, error, ended, stderr }, ran) {
    if (result) return completed(result);
    if (error) {
      const { message } = error;
      return failed(message, error.data?.["helve/error"] ?? { code: "failed", message, ran });
    }
    // The one failure that the program cannot word: its own absence.
    const cause = `its program, ${this.#program.file}, ${ended}`;
    const message =
      ran === "no"
        ? `${name} was not run; ${cause}.${stderr ? `\n${stderr}` : ""}`
        : `${name} may have run, but ${cause} before it answered. ` +
          "Look at what it did before calling it again.";
    const details = { stderr: stderr ?? "" };
    return failed(`unavailable: ${message}`, { code: "unavailable", message, ran, details });
  }
}

/**
 * @param {boolean} canAsk
 * @param {string} [sessionId]
 */
function meta(canAsk, sessionId) {
  return {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": canAsk ? { elicitation: { form: {} } } : {},
    "helve/contentTypes": ["text", "image"],
    "helve/sessionId": sessionId,
  };
}

/**
 * @param {any} result
 * @returns {Outcome}
 */
function completed(result) {
  const meta = result._meta ?? {};
  /** @type {Block[]} */
  const content = result.content.map((/** @type {any} */ { type, text, data, mimeType }) =>
    type === "image" ? { type, data, mimeType } : { type: "text", text },
  );
  const details = Object.entries({
    data: "structuredContent" in result ? result.structuredContent : meta["helve/data"],
    error: meta["helve/error"],
    omitted: meta["helve/omitted"],
    dataOmitted: meta["helve/dataOmitted"],
  });
  return {
    isError: result.isError === true,
    text: content.flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n"),
    content,
    ...Object.fromEntries(details.filter(([, value]) => value !== undefined)),
  };
}

/**
 * @param {string} text
 * @param {Outcome["error"]} error
 * @returns {Outcome}
 */
function failed(text, error) {
  return { isError: true, text, content: [{ type: "text", text }], error };
}
