/** How to run a Helve program. */
export interface Options {
  /** The program and its options, less the command: `["helve", "--read-only"]`. No shell reads it. */
  command: readonly string[];
  /** Where it runs. The default is the current directory. */
  cwd?: string;
  /** Variables to add to this process's own. `undefined` removes one. */
  env?: Record<string, string | undefined>;
  /** How long it may take to start, list, or check arguments. 60,000 by default. */
  timeoutMs?: number;
  /** The longest message that is read from it. 64 MiB by default. */
  maxMessageBytes?: number;
}

/** What a tool may do to the world, from the least to the most. */
export type Effect = "read" | "write" | "destructive" | "exec";

/** A part of a result. The program describes sounds, resources and links in text. */
export type Block =
  { type: "text"; text: string } | { type: "image"; data: string; mimeType: string };

/** Why a call failed. */
export interface ToolError {
  code: string;
  message: string;
  /** Whether the tool ran, and so whether a retry is safe. */
  ran: "no" | "yes" | "maybe";
  details?: unknown;
}

/** What a result holds for the application. The model sees none of it. */
export interface Details {
  data?: unknown;
  error?: ToolError;
  /** The characters that the result limit left out. */
  omitted?: number;
  dataOmitted?: boolean;
}

/** The end of a call. */
export interface Outcome extends Details {
  isError: boolean;
  /** The text blocks, joined by line breaks. */
  text: string;
  content: Block[];
}

/** A report from a call that is still running. */
export interface Progress {
  progress: number;
  total?: number;
  message?: string;
}

/** A flat form, as in MCP's elicitation. One with no fields, such as an approval, wants a yes. */
export interface Question {
  message: string;
  requestedSchema: { properties?: Record<string, any>; required?: string[] };
}

/** The user's reply. The program checks `content` against the form. */
export type Answer =
  { action: "accept"; content?: Record<string, unknown> } | { action: "decline" | "cancel" };
