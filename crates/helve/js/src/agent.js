// What Pi and OMP have in common: the shape of a tool, of its result and of its context.

import { askInDialogs, plain } from "./dialogs.js";
import { sections } from "./program.js";

/** @import { Progress } from "../types/program.js" */
/** @import { Client } from "./client.js" */
/** @import { Ui } from "./dialogs.js" */
/** @import { Definition, Program, Section } from "./program.js" */

/**
 * @typedef {object} Context
 * @property {boolean} [hasUI]
 * @property {Ui} ui
 * @property {{provider?: string}} [model]
 * @property {{getSessionId?(): string}} [sessionManager]
 */

/**
 * @param {Client} client
 * @param {string} name Its name on the host.
 * @param {Definition} definition
 * @param {(id: string, args: unknown) => unknown} [argumentsOf] Replaces the host's arguments.
 */
export function agentTool(client, name, definition, argumentsOf = (_id, args) => args) {
  return {
    name,
    label: plain(definition.title ?? definition.name),
    description: definition.description ?? "",
    parameters: definition.inputSchema,
    /**
     * @param {string} id
     * @param {unknown} args
     * @param {AbortSignal} [signal]
     * @param {(update: object) => void} [onUpdate]
     * @param {Context} [context]
     */
    async execute(id, args, signal, onUpdate, context) {
      const outcome = await client.call(definition.name, await argumentsOf(id, args), {
        signal,
        sessionId: context?.sessionManager?.getSessionId?.(),
        onProgress: onUpdate && ((report) => onUpdate(update(report))),
        ask: context?.hasUI ? (question) => askInDialogs(context.ui, question, signal) : undefined,
      });
      const { content, isError, data, error, omitted, dataOmitted } = outcome;
      const details = Object.entries({ data, error, omitted, dataOmitted });
      const present = details.filter(([, value]) => value !== undefined);
      return { content, isError, details: Object.fromEntries(present) };
    },
  };
}

/** @param {Progress} report */
function update(report) {
  const { progress, total, message } = report;
  const text = message || (total === undefined ? `${progress}` : `${progress}/${total}`);
  return { content: [{ type: "text", text: plain(text) }], details: report };
}

/**
 * Gives the prompt sections for a context. They are made once for a provider and a session, so the
 * system prompt stays the same from turn to turn and a provider's cache of it stays valid.
 * @param {Program} program
 * @returns {(context?: Context) => Promise<Section[]>}
 */
export function promptSections(program) {
  /** @type {{key: string, made: Section[]} | undefined} */
  let last;
  return async (context) => {
    const provider = context?.model?.provider;
    const sessionId = context?.sessionManager?.getSessionId?.();
    const key = JSON.stringify([provider, sessionId]);
    if (last?.key !== key) last = { key, made: await sections(program, { provider, sessionId }) };
    return last.made;
  };
}
