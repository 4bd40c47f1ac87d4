import type { Answer, Effect, Options, Outcome, Progress, Question } from "./program.js";

export type * from "./program.js";

export interface ToolsOptions extends Options {
  /** What the tools read as their session's id. */
  sessionId?: string;
  /** Puts approvals and questions to the user. Without it, they are `denied`. */
  ask?: (
    question: Question,
    call: { tool: string; toolCallId?: string; signal: AbortSignal },
  ) => Answer | Promise<Answer>;
}

export interface PromptOptions extends Options {
  /** The model's provider, for the sections that depend on it. */
  provider?: string;
  sessionId?: string;
}

/** A tool as `generateText` and `streamText` take it. */
export interface Tool {
  title?: string;
  description?: string;
  effect: Effect;
  inputSchema: any;
  /** Yields any progress, and then the outcome. */
  execute(
    input: any,
    call?: { abortSignal?: AbortSignal; toolCallId?: string },
  ): AsyncGenerator<Progress | Outcome, void>;
  toModelOutput(result: { output: any }): any;
}

export type Tools = Record<string, Tool>;

/** The program's tools, by name. It rejects if they cannot be listed. */
export function tools(options: ToolsOptions): Promise<Tools>;

/** The program's prompt sections, as text for a system prompt. */
export function prompt(options: PromptOptions): Promise<string>;

/** A request's `toolApproval`, for the tools of this effect and above. */
export function approvals(tools: Tools, effect: Effect): Record<string, "user-approval">;

/** Cancels these tools' calls and stops their program. A later call starts it again. */
export function close(tools: Tools): Promise<void>;
