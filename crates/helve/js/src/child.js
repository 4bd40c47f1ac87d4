// One `serve` process: lines in, messages out, and an end that is always reported once.

import { spawn } from "node:child_process";

import { STDERR_CHARS, ending, fault, parse } from "./program.js";

/** @import { Program } from "./program.js" */

/**
 * What a process sent, or its end. `ended` follows the word "it".
 * @typedef {{message: any} | {ended: string, stderr: string}} Report
 */

/**
 * @typedef {object} Child
 * @property {(line: string) => void} send
 * @property {(isBusy: boolean) => void} hold Whether it keeps this process from exiting.
 * @property {() => void} stop Ends its input, and kills it if that is not enough.
 * @property {(timeoutMs: number) => void} [wait] Blocks until it has made a report.
 */

/** @typedef {(program: Program, report: (report: Report) => void) => Child} Start */

/** Longer than a program's own limits on winding down. */
const KILL_AFTER_MS = 15_000;
/** A process that the child left behind may keep its pipes open for good. */
const LAST_OUTPUT_MS = 500;
const LF = 0x0a;

/** @type {Start} */
export function startChild(program, report) {
  const { file, args, cwd, env } = program;
  const child = spawn(file, [...args, "serve"], { cwd, env, windowsHide: true });
  // Without enough descriptors there are no pipes, only an error event.
  const pipes = [child.stdin, child.stdout, child.stderr].filter(Boolean);
  let stderr = "";
  let hasEnded = false;
  /** @type {string | undefined} */
  let cause;
  /** @type {NodeJS.Timeout | undefined} */
  let killing;

  /** @param {string} how */
  function end(how) {
    if (hasEnded) return;
    hasEnded = true;
    clearTimeout(killing);
    for (const pipe of pipes) pipe.destroy();
    report({ ended: cause ?? how, stderr: stderr.trim() });
  }

  function stop() {
    if (hasEnded) return;
    child.stdin?.end();
    killing ??= setTimeout(() => child.kill("SIGKILL"), KILL_AFTER_MS).unref();
  }

  const read = lines(program.maxMessageBytes, (line) => {
    // Anything else is the chatter of a wrapper, before the program claimed its output.
    const message = parse(line);
    if (message?.jsonrpc === "2.0") report({ message });
  });
  child.stdout?.on("data", (chunk) => {
    if (cause || read(chunk)) return;
    cause = fault(program, { code: "ENOBUFS", message: "" });
    child.stdout.destroy();
    stop();
  });
  child.stderr?.setEncoding("utf8").on("data", (text) => {
    stderr = (stderr + text).slice(-STDERR_CHARS);
  });
  // A broken pipe means that the process is ending, and its exit says more.
  for (const pipe of pipes) pipe.on("error", stop);
  child.on("error", (error) => end(fault(program, error)));
  child.on("close", (status, signal) => end(ending(status, signal)));
  child.on("exit", (status, signal) => {
    setTimeout(() => setImmediate(end, ending(status, signal)), LAST_OUTPUT_MS).unref();
  });

  return {
    send(line) {
      if (child.stdin?.writable) child.stdin.write(`${line}\n`);
    },
    hold(isBusy) {
      /** @type {any[]} */
      const handles = [child, ...pipes];
      for (const handle of handles) handle[isBusy ? "ref" : "unref"]?.();
    },
    stop,
  };
}

/**
 * Splits on LF alone: JSON may hold U+2028 as it is.
 * @param {number} limit
 * @param {(line: string) => void} take
 * @returns {(chunk: Buffer) => boolean} False once a line is over the limit.
 */
function lines(limit, take) {
  /** @type {Buffer[]} */
  let pieces = [];
  let length = 0;
  return (chunk) => {
    for (let start = 0; start < chunk.length;) {
      const found = chunk.indexOf(LF, start);
      const end = found < 0 ? chunk.length : found;
      pieces.push(chunk.subarray(start, end));
      length += end - start;
      if (length > limit) return false;
      if (found < 0) break;
      const line = Buffer.concat(pieces).toString();
      [pieces, length, start] = [[], 0, end + 1];
      take(line);
    }
    return true;
  };
}
