// The arguments of calls as the model wrote them.
//
// Before a tool sees its arguments, OMP drops keys that it does not know and renames some. The
// assistant's message still has the originals, but OMP does not wait for extensions to read it.

/** How long a call waits for its message. One that another tool makes has none. */
const PATIENCE_MS = 1000;
const MAX_MISSED = 1000;

export class Originals {
  /**
   * The calls of the latest message. Some providers use an id again, so each serves only once.
   * @type {Map<string, {name: string, args: unknown, isSpent: boolean}>}
   */
  #calls = new Map();
  /**
   * Calls that went ahead of their message.
   * @type {Set<string>}
   */
  #missed = new Set();
  /** @type {Set<() => void>} */
  #waiting = new Set();

  /** @param {{role?: string, content?: any}} message */
  record({ role, content }) {
    if (role !== "assistant" || !Array.isArray(content)) return;
    this.#calls.clear();
    for (const { type, id, name, arguments: args } of content) {
      if (type !== "toolCall") continue;
      // Calls that share an id cannot be told apart.
      const isSpent = this.#missed.delete(id) || this.#calls.has(id);
      this.#calls.set(id, { name, args: structuredClone(args), isSpent });
    }
    for (const wake of this.#waiting) wake();
  }

  /**
   * Notes that a call is over, even one that was blocked, so that no later call gets its arguments.
   * @param {string} id
   */
  retire(id) {
    const call = this.#calls.get(id);
    if (call) {
      call.isSpent = true;
      return;
    }
    if (this.#missed.size >= MAX_MISSED) this.#missed.clear();
    this.#missed.add(id);
  }

  /**
   * @param {string} id
   * @param {string} name
   * @param {unknown} fallback The host's arguments, for a call that no message holds.
   * @returns {Promise<unknown>}
   */
  async take(id, name, fallback) {
    const find = () => {
      const call = this.#calls.get(id);
      return call?.name === name && !call.isSpent ? call : undefined;
    };
    if (!find()) {
      await new Promise((resolve) => {
        const finish = () => {
          clearTimeout(timer);
          this.#waiting.delete(wake);
          resolve(undefined);
        };
        const wake = () => find() && finish();
        const timer = setTimeout(finish, PATIENCE_MS);
        this.#waiting.add(wake);
      });
    }
    const call = find();
    if (!call) this.#calls.delete(id);
    this.retire(id);
    return call ? call.args : fallback;
  }
}
