// The controls for single values. An empty control gives `undefined`, which leaves its key out.

import { h } from "../dom.js";
import { compact, parse, pretty } from "../json.js";

/**
 * @typedef {object} Control
 * @property {HTMLElement} node
 * @property {HTMLElement} [input] What the field's label names, unless the control is a group.
 * @property {() => unknown} read
 * @property {() => [string | number, import("./fields.js").Field][]} [parts] The fields inside it.
 */

/** @typedef {import("./schema.js").Shape} Shape */

/** @param {Shape} shape */
const hint = ({ schema }) =>
  "default" in schema ? `Default: ${compact(schema.default)}` : undefined;

/**
 * @param {HTMLInputElement | HTMLTextAreaElement} input
 * @param {unknown} value What is read until the user types: a control changes line endings.
 * @param {string} text
 * @param {(text: string) => unknown} convert
 * @returns {Control}
 */
function typed(input, value, text, convert) {
  input.value = text;
  input.spellcheck = false;
  input.autocomplete = "off";
  input.addEventListener("input", () => (value = input.value ? convert(input.value) : undefined));
  return { node: input, input, read: () => value };
}

/**
 * What is no JSON goes to the pipeline as a string, and the pipeline says what is wrong with it.
 * @param {string} text
 */
function jsonOrText(text) {
  try {
    return parse(text);
  } catch {
    return text;
  }
}

/**
 * @param {Shape} shape
 * @param {any} value
 * @returns {Control}
 */
export function stringControl(shape, value) {
  const input = h("textarea", { rows: 1, placeholder: hint(shape) });
  const control = typed(input, value, value ?? "", (text) => text);
  if (shape.schema.contentEncoding !== "base64") return control;
  const reader = new FileReader();
  reader.addEventListener("load", () => {
    input.value = String(reader.result).replace(/^.*,/, "");
    input.dispatchEvent(new Event("input", { bubbles: true }));
  });
  const picker = h("input", { type: "file", "aria-label": "Read it from a file" });
  picker.addEventListener(
    "change",
    () => picker.files?.[0] && reader.readAsDataURL(picker.files[0]),
  );
  return { ...control, node: h("div", { class: "stack tight" }, input, picker) };
}

/**
 * @param {Shape} shape
 * @param {unknown} value
 */
export const numberControl = (shape, value) =>
  typed(h("input", { type: "text", placeholder: hint(shape) }), value, compact(value), jsonOrText);

/**
 * Any value, as JSON.
 * @param {Shape} shape
 * @param {unknown} value
 */
export function jsonControl(shape, value) {
  const input = h("textarea", { rows: 1, class: "mono", placeholder: hint(shape) ?? "JSON" });
  return typed(input, value, pretty(value), jsonOrText);
}

/**
 * @param {Shape} shape
 * @param {unknown} value
 * @returns {Control}
 */
export function choiceControl(shape, value) {
  const { choices } = shape;
  const options = choices.map(({ label }) => h("option", {}, label));
  const input = h("select", {}, h("option", { value: "" }, hint(shape) ?? "Not set"), options);
  input.selectedIndex = 1 + choices.findIndex((it) => compact(it.value) === compact(value));
  return { node: input, input, read: () => choices[input.selectedIndex - 1]?.value };
}
