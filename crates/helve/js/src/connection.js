// JSON-RPC with one child, for as long as it lives.

import { fault } from "./program.js";

/** @import { Progress } from "../types/program.js" */
/** @import { Report, Start } from "./child.js" */
/** @import { Program } from "./program.js" */

/**
 * A response, or why none will come.
 * @typedef {{result?: any, error?: any, ended?: string, stderr?: string}} Reply
 */

export class Connection {
  /** Whether it takes new requests. */
  isOpen = true;
  #program;
  #child;
  #lastId = 0;
  /** @type {Map<number, {settle(reply: Reply): void, onProgress?(report: Progress): void}>} */
  #pending = new Map();
  /** @type {Reply | undefined} */
  #end;
  /** @type {PromiseWithResolvers<void>} */
  #gone = Promise.withResolvers();
  /** @type {Promise<Reply> | undefined} */
  #greeting;

  /**
   * @param {Program} program
   * @param {Start} start
   */
  constructor(program, start) {
    this.#program = program;
    this.#child = start(program, (report) => this.#take(report));
  }

  /**
   * The child's first answer. A call that waits for it is known not to have run if there is none.
   * @param {AbortSignal} [signal] Ends this wait, but not the child.
   * @returns {Promise<Reply>}
   */
  ready(signal) {
    if (this.#end) return Promise.resolve(this.#end);
    this.#greeting ??= this.#greet();
    return unlessAborted(this.#greeting, signal);
  }

  /**
   * Rejects only with the signal's reason, or if the parameters are not JSON.
   * @param {string} method
   * @param {{_meta?: object} & Record<string, unknown>} params
   * @param {{signal?: AbortSignal, onProgress?(report: Progress): void}} options
   * @returns {Promise<Reply>}
   */
  async request(method, params, { signal, onProgress }) {
    signal?.throwIfAborted();
    /** @type {PromiseWithResolvers<Reply>} */
    const { promise, resolve } = Promise.withResolvers();
    const id = this.#send(method, params, resolve, onProgress);
    try {
      return await unlessAborted(promise, signal);
    } finally {
      this.#cancel(id);
    }
  }

  /**
   * Blocks this thread, so it needs a child that another thread reads.
   * @param {string} method
   * @param {Record<string, unknown>} params
   * @returns {Reply}
   */
  requestSync(method, params) {
    /** @type {Reply | undefined} */
    let reply;
    const id = this.#send(method, params, (received) => (reply = received));
    const deadline = performance.now() + this.#program.timeoutMs;
    while (!reply && performance.now() < deadline) this.#child.wait?.(deadline - performance.now());
    this.#cancel(id);
    return reply ?? this.#late();
  }

  /** Cancels what is running, and resolves when the child has gone. */
  close() {
    if (this.isOpen) {
      this.isOpen = false;
      for (const [id, { settle }] of this.#pending) {
        this.#cancel(id);
        settle({ ended: "was told to stop" });
      }
      this.#child.hold(true);
      this.#child.stop();
    }
    return this.#gone.promise;
  }

  /** @returns {Reply} */
  #late() {
    return { ended: fault(this.#program, { code: "ETIMEDOUT", message: "" }) };
  }

  async #greet() {
    const signal = AbortSignal.timeout(this.#program.timeoutMs);
    try {
      return await this.request("ping", {}, { signal });
    } catch {
      void this.close();
      return this.#late();
    }
  }

  /**
   * @param {string} method
   * @param {{_meta?: object}} params
   * @param {(reply: Reply) => void} settle
   * @param {(report: Progress) => void} [onProgress]
   */
  #send(method, params, settle, onProgress) {
    const id = ++this.#lastId;
    if (!this.isOpen) {
      settle(this.#end ?? { ended: "was told to stop" });
      return id;
    }
    if (onProgress) params = { ...params, _meta: { ...params._meta, progressToken: id } };
    this.#child.send(stringify({ jsonrpc: "2.0", id, method, params }));
    this.#pending.set(id, { settle, onProgress });
    this.#child.hold(true);
    return id;
  }

  /**
   * Does nothing if the request has been answered.
   * @param {number} requestId
   */
  #cancel(requestId) {
    if (!this.#forget(requestId)) return;
    const method = "notifications/cancelled";
    this.#child.send(JSON.stringify({ jsonrpc: "2.0", method, params: { requestId } }));
  }

  /** @param {number} id */
  #forget(id) {
    const request = this.#pending.get(id);
    if (this.#pending.delete(id) && this.#pending.size === 0) this.#child.hold(false);
    return request;
  }

  /** @param {Report} report */
  #take(report) {
    if ("ended" in report) {
      this.isOpen = false;
      this.#end = report;
      for (const { settle } of this.#pending.values()) settle(report);
      this.#pending.clear();
      this.#gone.resolve();
      return;
    }
    const { id, method, params, result, error } = report.message;
    if (method === undefined) {
      this.#forget(id)?.settle({ result, error });
    } else if (method === "notifications/progress") {
      const { progressToken, ...progress } = params ?? {};
      this.#pending.get(progressToken)?.onProgress?.(progress);
    }
  }
}

/**
 * Settles as the promise does, or rejects with the signal's reason if that comes first.
 * @template T
 * @param {Promise<T>} promise
 * @param {AbortSignal} [signal]
 * @returns {Promise<T>}
 */
export function unlessAborted(promise, signal) {
  if (!signal) return promise;
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    if (signal.aborted) abort();
    else signal.addEventListener("abort", abort, { once: true });
    promise.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

/**
 * JSON in which a number that JavaScript may have rounded has an exponent. The program takes that
 * as a float, and refuses it where a tool wants an integer.
 * @param {object} message
 */
function stringify(message) {
  let tag = "";
  const json = JSON.stringify(message, (_key, value) => {
    if (!Number.isInteger(value) || Number.isSafeInteger(value)) return value;
    tag ||= crypto.randomUUID();
    return tag + value.toExponential();
  });
  return tag ? json.replaceAll(new RegExp(`"${tag}([^"]+)"`, "g"), "$1") : json;
}
