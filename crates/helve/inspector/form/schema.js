// What a JSON Schema means for a form. Whether a value is valid is for the pipeline to say.

import { compact, isObject, own, typeOf } from "../json.js";

/** @typedef {Record<string, any>} Schema */

/**
 * @typedef {object} Shape
 * @property {"choice" | "union" | "string" | "number" | "object" | "array" | "any"} kind
 * @property {Schema} schema With its references followed, and `allOf` merged.
 * @property {boolean} isNullable
 * @property {{value: unknown, label: string}[]} choices
 * @property {Schema[]} variants
 */

/** References and branches followed for one field. A schema may refer to itself without end. */
const MAX_STEPS = 500;

/** @param {unknown} value */
const listOf = (value) => (Array.isArray(value) ? value : []);

/**
 * @param {Schema} root
 * @param {string} reference
 */
function follow(root, reference) {
  if (!/^#(\/|$)/.test(reference)) return {};
  try {
    const steps = decodeURIComponent(reference).split("/").slice(1);
    return steps.map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~")).reduce(own, root);
  } catch {
    return {};
  }
}

/**
 * What both schemas ask for. The words of the second win.
 * @param {Schema} first
 * @param {Schema} second
 */
function merge(first, second) {
  const merged = { ...first, ...second };
  if (isObject(first.properties) && isObject(second.properties)) {
    const both = Object.entries(second.properties).map(([key, schema]) => {
      const earlier = own(first.properties, key);
      return [key, earlier ? { allOf: [earlier, schema] } : schema];
    });
    merged.properties = { ...first.properties, ...Object.fromEntries(both) };
  }
  merged.required = [...listOf(first.required), ...listOf(second.required)];
  return merged;
}

/**
 * @param {Schema} root
 * @param {unknown} schema
 * @param {{steps: number}} work
 * @returns {Schema}
 */
function flatten(root, schema, work) {
  if (!isObject(schema) || ++work.steps > MAX_STEPS) return {};
  const { $ref, allOf, ...rest } = schema;
  const parts = [...(typeof $ref === "string" ? [follow(root, $ref)] : []), ...listOf(allOf)];
  return [...parts.map((part) => flatten(root, part, work)), rest].reduce(merge, {});
}

/** @param {Schema} schema */
function typesOf(schema) {
  if (schema.type) return [schema.type].flat().map(String);
  if (schema.properties || schema.additionalProperties) return ["object"];
  return schema.items || schema.prefixItems ? ["array"] : [];
}

/** @param {Schema} schema */
function choicesOf(schema) {
  const isBoolean =
    typesOf(schema)
      .filter((type) => type !== "null")
      .join() === "boolean";
  const isConstant = "const" in schema;
  const values = listOf(
    isConstant ? [schema.const] : (schema.enum ?? (isBoolean && [true, false])),
  );
  return values.map((value, index) => {
    const plain = typeof value === "string" && value ? value : compact(value);
    return { value, label: String(listOf(schema.enumNames)[index] ?? plain) };
  });
}

/**
 * @param {Schema} root
 * @param {unknown} given
 * @returns {Shape}
 */
export function shapeOf(root, given, work = { steps: 0 }) {
  const { anyOf, oneOf, ...schema } = flatten(root, given, work);
  const types = typesOf(schema).filter((type) => type !== "null");
  const all = listOf(oneOf ?? anyOf).map((branch) => flatten(root, branch, work));
  const branches = all.filter((branch) => branch.type !== "null");
  const isNullable = typesOf(schema).includes("null") || branches.length < all.length;
  /** @type {Shape} */
  const shape = { kind: "any", schema, isNullable, choices: choicesOf(schema), variants: [] };
  if (shape.choices.length > 0) return { ...shape, kind: "choice" };

  if (branches.length === 1) {
    const only = shapeOf(root, merge(branches[0], schema), work);
    return { ...only, isNullable: isNullable || only.isNullable };
  }
  if (branches.length > 0 && branches.every((branch) => choicesOf(branch).length > 0)) {
    const choices = branches.flatMap((branch) =>
      choicesOf(branch).map((choice, _, { length }) =>
        length === 1 && branch.title ? { ...choice, label: String(branch.title) } : choice,
      ),
    );
    return { ...shape, kind: "choice", choices };
  }
  const shared = { ...schema, title: undefined, description: undefined };
  // Branches that only say which keys are required leave the form as it is.
  if (branches.some((branch) => typesOf(branch).length + choicesOf(branch).length > 0)) {
    return { ...shape, kind: "union", variants: branches.map((branch) => merge(shared, branch)) };
  }
  if (types.length > 1) {
    return { ...shape, kind: "union", variants: types.map((type) => ({ ...shared, type })) };
  }
  const kind = types[0] === "integer" ? "number" : types[0];
  const isKnown = kind === "string" || kind === "number" || kind === "object" || kind === "array";
  return isKnown ? { ...shape, kind } : shape;
}

/**
 * The declared keys of an object, each with its schema.
 * @param {Shape} shape
 */
export const propertiesOf = ({ schema }) =>
  Object.entries(isObject(schema.properties) ? schema.properties : {});

/**
 * The keys that can have only one value, by which a union's variants are told apart.
 * @param {Schema} root
 * @param {Shape} shape
 */
function tagsOf(root, shape) {
  return propertiesOf(shape).flatMap(([key, schema]) => {
    const { choices } = shapeOf(root, schema);
    return choices.length === 1 ? [{ key, ...choices[0] }] : [];
  });
}

/**
 * Whether the shape's controls can show the value.
 * @param {Shape} shape
 * @param {unknown} value
 */
export function canShow({ kind, choices }, value) {
  if (kind === "choice") return choices.some((it) => compact(it.value) === compact(value));
  return kind === "any" || kind === "union" || kind === typeOf(value);
}

/**
 * The index of the variant that is most like the value.
 * @param {Schema} root
 * @param {Schema[]} variants
 * @param {unknown} value
 */
export function likeliest(root, variants, value) {
  const scores = variants.map((variant) => {
    const shape = shapeOf(root, variant);
    if (!canShow(shape, value)) return -Infinity;
    const has = (/** @type {string} */ key) => own(value, key) !== undefined;
    const tags = tagsOf(root, shape).filter(
      (it) => compact(own(value, it.key)) === compact(it.value),
    );
    const missing = listOf(shape.schema.required).filter((key) => !has(key));
    const known = propertiesOf(shape).filter(([key]) => has(key));
    return 100 * tags.length + known.length - missing.length / 2;
  });
  return scores.indexOf(Math.max(...scores));
}

/**
 * A shape's type in a word.
 * @param {Shape} shape
 */
export function typeName({ kind, schema, choices }) {
  if (kind === "choice") return typeof choices[0].value === "boolean" ? "boolean" : "enum";
  if (kind === "array") return "list";
  if (kind === "object" && !schema.properties) return "map";
  if (kind === "number" && typesOf(schema).includes("integer")) return "integer";
  return kind === "string" && schema.format ? String(schema.format) : kind;
}

/**
 * What to call a variant of a union.
 * @param {Schema} root
 * @param {Schema} variant
 */
export function variantName(root, variant) {
  const shape = shapeOf(root, variant);
  const keys = propertiesOf(shape).map(([key]) => key);
  const words = (keys.length > 0 ? keys : shape.choices.map(({ label }) => label)).slice(0, 4);
  return String(
    variant.title ?? tagsOf(root, shape)[0]?.label ?? (words.join(", ") || typeName(shape)),
  );
}

/** @type {Record<string, string>} */
const BOUNDS = {
  minimum: "≥ #",
  exclusiveMinimum: "> #",
  maximum: "≤ #",
  exclusiveMaximum: "< #",
  minLength: "length ≥ #",
  maxLength: "length ≤ #",
  minItems: "items ≥ #",
  maxItems: "items ≤ #",
};

/**
 * The limits that a schema states, in short.
 * @param {Schema} schema
 */
export function boundsOf(schema) {
  const stated = Object.keys(BOUNDS).filter((key) => typeOf(schema[key]) === "number");
  const bounds = stated.map((key) => BOUNDS[key].replace("#", compact(schema[key])));
  return typeof schema.pattern === "string" ? [...bounds, schema.pattern] : bounds;
}
