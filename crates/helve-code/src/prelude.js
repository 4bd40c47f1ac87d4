// What a script finds around it, and the functions by which engine.rs drives it. A script that
// tampers with any of this harms only itself, as the limits are kept outside the engine.

/**
 * @param {(line: string) => boolean} log Says whether there is room for more.
 * @param {() => string[]} names The tools that the caller has.
 * @param {number} maxCalls
 */
(function (log, names, maxCalls) {
  "use strict";
  const { parse, rawJSON, stringify } = JSON;
  const { apply } = Reflect;

  /** @type {(key: string, value: any) => unknown} What JSON would lose or refuse. */
  const plain = (_, value) => {
    if (typeof value === "bigint")
      return Number.isSafeInteger(Number(value)) ? Number(value) : `${value}`;
    if (typeof value !== "object") return value;
    if (value instanceof Error) return { ...value, message: value.message };
    if (value instanceof Map) return Object.fromEntries(value);
    return value instanceof Set ? [...value] : value;
  };

  /** @type {(key: string, value: any) => unknown} An id that is rounded names something else. */
  const exact = (key, value) => {
    if (typeof value === "bigint") return rawJSON(`${value}`);
    // From 1e21 a number is written with an exponent, and so claims no exact digits.
    if (Number.isInteger(value) && !Number.isSafeInteger(value) && Math.abs(value) < 1e21)
      throw new RangeError(
        `the call was not made: ${value} in ${stringify(key)} is beyond 2^53, so it may have been ` +
          "rounded. Write a BigInt (digits, then n), or pass the string from a result's data. " +
          "JSON.parse and Number round such numbers.",
      );
    return plain(key, value);
  };

  /** @type {(value: any) => string} */
  const show = (value) => {
    if (value instanceof Error) return value.name === "ToolError" ? value.message : `${value}`;
    return typeof value === "object" ? `${stringify(value, plain)}` : String(value);
  };

  let hasRoom = true;
  /** @type {(...values: unknown[]) => void} */
  const print = (...values) => {
    if (hasRoom) hasRoom = log(values.map(show).join(" "));
  };
  globalThis.console = {
    log: print,
    info: print,
    warn: print,
    error: print,
    debug: print,
    dir: print,
    table: print,
  };

  // Calls wait here, so their arguments count as the script's memory.
  const calls = Object.create(null);
  let [made, started] = [0, 0];
  /** @type {(name: string) => (args?: unknown) => Promise<unknown>} */
  const tool = (name) => (args) => {
    if (made >= maxCalls) throw new RangeError(`a script may make at most ${maxCalls} calls`);
    const json = stringify(args ?? {}, exact) ?? "{}";
    // Made now, so that it has the line of the call.
    const error = new Error();
    const { promise, resolve, reject } = Promise.withResolvers();
    calls[made++] = { name, json, error, resolve, reject };
    return promise;
  };
  /** @type {Set<string | symbol> | undefined} */
  let known;
  const all = () => (known ??= new Set(names()));
  /** @type {(name: string | symbol) => boolean} */
  const has = (name) => all().has(name);
  // Any name can be called, so that a wrong one is answered as a direct call would be.
  globalThis.tools = new Proxy(
    {},
    {
      get: (target, name) => {
        const isProbe =
          typeof name !== "string" || name in target || name === "then" || name === "toJSON";
        return isProbe && !has(name) ? target[name] : tool(name);
      },
      has: (_, name) => has(name),
      ownKeys: () => [...all()],
      getOwnPropertyDescriptor: (_, name) =>
        has(name) ? { value: tool(name), enumerable: true, configurable: true } : undefined,
    },
  );

  /**
   * The engine cannot interrupt these built-ins, and their work is not bounded by memory.
   * @type {(owner: any, methods: string, isHuge: (self: any, args: any[]) => boolean) => void}
   */
  const guard = (owner, methods, isHuge) => {
    for (const method of methods.split(" ")) {
      const native = owner[method];
      owner[method] = function (...args) {
        if (isHuge(this, args)) throw new RangeError(`too large for ${method}`);
        return apply(native, this, args);
      };
    }
  };
  /** @type {(list: any) => boolean} Longer than any array that has its items. */
  const isSparse = (list) => typeof list === "object" && list?.length > 2 ** 25;
  guard(
    Array.prototype,
    "copyWithin flat flatMap join reverse shift slice sort splice toLocaleString unshift",
    isSparse,
  );
  guard(Array.prototype, "concat", (self, args) => isSparse(self) || args.some(isSparse));
  guard(
    String.prototype,
    "includes indexOf lastIndexOf replace replaceAll split",
    (self, args) =>
      args[0]?.length > 256 && (self.length - args[0].length) * args[0].length > 2 ** 34,
  );

  /** @type {Map<unknown, unknown>} The rejected promises that nothing has heard of, and why. */
  const unheard = new Map();
  const { toString } = Function.prototype;
  return {
    /** @type {(promise: unknown, reason: unknown, isHandled: boolean) => void} */
    track: (promise, reason, isHandled) => {
      if (isHandled) unheard.delete(promise);
      else unheard.set(promise, reason);
    },
    throwUnheard: () => {
      for (const reason of unheard.values()) throw reason;
    },
    /** @type {(script: unknown, source: string) => boolean} */
    isWhole: (script, source) =>
      typeof script === "function" && apply(toString, script, []) === source,
    /** @type {(script: () => Promise<unknown>) => Promise<string | undefined>} */
    run: async (script) => {
      const value = await script();
      return typeof value === "string" ? value : stringify(value, plain);
    },
    /** @type {() => [string, string] | undefined} The next call's name and arguments. */
    next: () => {
      if (started === made) return undefined;
      const call = calls[started++];
      const { name, json } = call;
      call.json = undefined;
      return [name, json];
    },
    /** @type {(id: number, json: string) => void} */
    settle: (id, json) => {
      const { error, resolve, reject } = calls[id];
      delete calls[id];
      try {
        const reply = parse(json);
        if (reply.code === undefined) resolve(reply);
        else reject(Object.assign(error, { name: "ToolError" }, reply));
      } catch (cause) {
        reject(cause);
      }
    },
    /** @type {(thrown: any) => [string, string]} Its text and its stack. */
    describe: (thrown) => [show(thrown), `${thrown?.stack}`],
  };
});
