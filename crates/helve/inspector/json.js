// JSON whose integers stay exact. One that a double cannot hold is kept as its digits.

const exact = /** @type {{rawJSON(text: string): object, isRawJSON(value: unknown): boolean}} */ (
  /** @type {unknown} */ (JSON)
);

/**
 * @param {string} _key
 * @param {unknown} value
 * @param {{source: string}} [context]
 */
function keepDigits(_key, value, context) {
  if (typeof value !== "number" || !context || Number.isSafeInteger(value)) return value;
  const isLost = /^-?\d+$/.test(context.source) || !Number.isFinite(value);
  return isLost ? exact.rawJSON(context.source) : value;
}

/**
 * @param {string} text
 * @returns {any}
 */
export const parse = (text) =>
  JSON.parse(text, /\d{16}|e\+?\d{3}/i.test(text) ? keepDigits : undefined);

/** @param {unknown} value */
export const pretty = (value) => JSON.stringify(value, null, 2) ?? "";

/** @param {unknown} value */
export const compact = (value) => JSON.stringify(value) ?? "";

/**
 * The name of a value's type, as JSON Schema has it. An integer is a `number`.
 * @param {unknown} value
 */
export function typeOf(value) {
  if (value === null) return "null";
  if (Array.isArray(value)) return "array";
  return exact.isRawJSON(value) ? "number" : typeof value;
}

/**
 * @param {unknown} value
 * @returns {value is Record<string, any>}
 */
export const isObject = (value) => typeOf(value) === "object";

/**
 * An object's own entry, so that a key such as `constructor` is like any other.
 * @param {unknown} object
 * @param {string} key
 */
export const own = (object, key) =>
  object && typeof object === "object" && Object.hasOwn(object, key)
    ? /** @type {Record<string, any>} */ (object)[key]
    : undefined;
