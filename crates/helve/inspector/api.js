// The requests to the program, and the shapes of its answers.

import { compact, parse } from "./json.js";

/**
 * @typedef {object} Outcome
 * @property {boolean} isError
 * @property {string} text
 * @property {any} [data]
 * @property {any[]} [content] MCP's blocks, if one of them is not text.
 * @property {unknown} [omitted]
 * @property {unknown} [dataOmitted]
 * @property {{code: string, ran: string, details?: {problems?: import("./form/form.js").Problem[]}}} [error]
 */

/**
 * @typedef {object} Call
 * @property {number} id
 * @property {number} revision
 * @property {"tool" | "resource" | "prompt"} kind
 * @property {string} name
 * @property {number} time
 * @property {string} caller
 * @property {"running" | "ok" | "error"} state
 * @property {string} [code]
 * @property {number} [durationMs]
 * @property {{done: number, total?: number, message: string}} [progress]
 * @property {string} [job]
 */

/**
 * @typedef {Call & {
 *   argumentsText: string, logs: {level: string, message: string}[], logsOmitted: number,
 *   outcome?: Outcome, shell?: string, example?: string, redacted: boolean, tooLarge: boolean,
 *   repeatable: boolean
 * }} CallDetail
 */

/** @typedef {{message: string, approval: boolean, schema: Record<string, any>}} Question */
/** @typedef {{name: string, state: string, error?: string, lastError?: string, tools: number}} Source */
/** @typedef {{name: string, title?: string, summary: string, effect: string, source: string, deferred: boolean}} ToolSummary */
/** @typedef {{name: string, version?: string, catalog: number, warnings: string[], sources: Source[], tools: ToolSummary[]}} Catalog */

/**
 * @typedef {ToolSummary & {
 *   description: string, confirm: boolean, inputSchema: Record<string, any>, definition: unknown,
 *   examples: {accepts: unknown[], rejects: unknown[]},
 *   size: {bytes: number, tokens: number, note: string},
 *   lint: {kind: string, path: string, reason: string, remedy: string, targets: string[]}[],
 *   providers: {target: string, strict: boolean, declaration?: unknown}[]
 * }} Tool
 */

/**
 * @typedef {object} Job
 * @property {string} id
 * @property {string} tool
 * @property {string} [owner]
 * @property {string} state
 * @property {number} created
 * @property {string} [message]
 */

/** What the program shows in place of a secret. */
export const MASK = "[redacted]";

const TOKEN = "helve-token";

/** The program does not know the page's token. */
export class Unauthorized extends Error {}

/**
 * A GET, or with a body a POST.
 * @param {string} path
 * @param {unknown} [body]
 * @returns {Promise<any>}
 */
export async function request(path, body) {
  const token = encodeURIComponent(sessionStorage.getItem(TOKEN) ?? "");
  const response = await fetch(`/api/${path}`, {
    headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
    ...(body !== undefined && { method: "POST", body: compact(body) }),
  }).catch(() => {
    throw new Error("The program does not answer. It may have stopped.");
  });
  if (response.status === 401) throw new Unauthorized("The program refused this page's token.");
  const answer = parse(await response.text());
  if (!response.ok) throw new Error(answer.text);
  return answer;
}

/** Whether the address carries a token, or a code that buys one. */
export const hasCredential = () => /^#(token|code)=/.test(location.hash);

/** Moves the token from the address, where it would be bookmarked and shared, to this tab's storage. */
export async function signIn() {
  if (!hasCredential()) return;
  const given = new URLSearchParams(location.hash.slice(1));
  history.replaceState(null, "", "/");
  const token = given.get("token") ?? (await request("token", { code: given.get("code") })).token;
  sessionStorage.setItem(TOKEN, token);
}
