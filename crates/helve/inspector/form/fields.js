// A field for any schema: its label, its control, the fields inside it and the place for its errors.

import { choiceControl, jsonControl, numberControl, stringControl } from "./controls.js";
import { fill, h, newId } from "../dom.js";
import { compact, isObject, own } from "../json.js";
import {
  boundsOf,
  canShow,
  likeliest,
  propertiesOf,
  shapeOf,
  typeName,
  variantName,
} from "./schema.js";

/** @typedef {import("./controls.js").Control} Control */
/** @typedef {import("./schema.js").Shape} Shape */

/**
 * @typedef {object} Field
 * @property {HTMLElement} node
 * @property {() => unknown} read
 * @property {() => [string | number, Field][]} parts
 * @property {(messages: string[]) => void} blame Shows the pipeline's messages, or none.
 */

/**
 * @typedef {object} Place
 * @property {import("./schema.js").Schema} root
 * @property {string} name
 * @property {number} depth How many objects were opened to get here without the user asking. A wide
 *   one counts as several, so that the fields do not multiply.
 * @property {boolean} [isRequired]
 * @property {boolean} [isBare] Whether something around the field already names it.
 * @property {HTMLElement} [action] A button for its heading.
 */

/** Deeper required objects open on request, as a schema may hold itself. */
const OPEN_DEPTH = 3;
/** A list or a map with more entries is edited as JSON. */
const MAX_ENTRIES = 100;

/** @param {HTMLElement} node */
const announce = (node) => node.dispatchEvent(new Event("input", { bubbles: true }));

/** @param {HTMLElement} node */
function focusIn(node) {
  const first =
    node.querySelector("input, textarea, select:not(.fixed)") ?? node.querySelector("button");
  if (first instanceof HTMLElement) first.focus();
}

/**
 * @param {string} text
 * @param {string} label
 * @param {() => void} onclick
 */
const small = (text, label, onclick) =>
  h("button", { type: "button", class: "small", "aria-label": label, onclick }, text);

/**
 * Rows that the user adds and removes.
 * @template {{node: HTMLElement}} Row
 * @param {string} noun
 * @param {Place} place
 * @param {((remove: HTMLElement) => Row)[]} initial
 * @param {((remove: HTMLElement, index: number) => Row) | undefined} create
 * @param {number} [fixed] How many rows have a meaning by their place. None of those may move up.
 */
function rowsOf(noun, { name }, initial, create, fixed = 0) {
  /** @type {Row[]} */
  const rows = [];
  const list = h("div", { class: "fields" });
  /** @type {HTMLElement[]} */
  const removers = [];
  const showRemovers = () =>
    removers.forEach((it, index) => (it.hidden = index < Math.min(fixed, rows.length - 1)));
  /** @param {(remove: HTMLElement, index: number) => Row} make */
  function append(make) {
    const remove = small("Remove", `Remove this ${noun} of ${name}`, () => {
      removers.splice(rows.indexOf(row), 1);
      rows.splice(rows.indexOf(row), 1);
      showRemovers();
      row.node.remove();
      adder?.focus();
      announce(list);
    });
    const row = make(remove, rows.length);
    rows.push(row);
    removers.push(remove);
    showRemovers();
    list.append(row.node);
    return row;
  }
  const adder =
    create &&
    small(`+ Add ${noun}`, `Add ${noun} to ${name}`, () => {
      focusIn(append(create).node);
      announce(list);
    });
  initial.forEach(append);
  return { rows, node: h("div", { class: "rows" }, list, adder) };
}

/**
 * @param {Shape} shape
 * @param {any} value
 * @param {Place} place
 * @returns {Control}
 */
function listControl({ schema }, value, place) {
  const tuple = [schema.prefixItems, schema.items].find(Array.isArray) ?? [];
  /** @type {(item: unknown, action: HTMLElement, index: number) => Field} */
  const row = (item, action, index) =>
    field(tuple[index] ?? schema.items, item, {
      root: place.root,
      name: `${place.name} item`,
      depth: 0,
      isRequired: true,
      isBare: true,
      action,
    });
  /** @type {unknown[]} */
  const items = value ?? [];
  const { rows, node } = rowsOf(
    "item",
    place,
    items.map((item, index) => (remove) => row(item, remove, index)),
    (remove, index) => row(undefined, remove, index),
    tuple.length,
  );
  // An empty place in a tuple is sent as null if a value follows it.
  function filled() {
    const last = rows.findLastIndex((it) => it.read() !== undefined);
    return rows.slice(0, last + 1).filter((it, at) => at < tuple.length || it.read() !== undefined);
  }
  return {
    node,
    read: () =>
      filled().length > 0 || place.isRequired ? filled().map((it) => it.read() ?? null) : undefined,
    parts: () => filled().map((it, index) => [index, it]),
  };
}

/**
 * The declared keys, and then the others: those of a map, or unknown ones that the value brought.
 * @param {Shape} shape
 * @param {any} value
 * @param {Place} place
 * @returns {Control}
 */
function objectControl(shape, value, place) {
  const { root } = place;
  const depth = place.depth + Math.ceil(Math.log2(propertiesOf(shape).length + 2) / 3);
  const { properties, required, additionalProperties, patternProperties } = shape.schema;
  /** @type {[string, Field][]} */
  const declared = propertiesOf(shape).map(([name, schema]) => {
    const isRequired = required.includes(name);
    return [name, field(schema, own(value, name), { root, name, depth, isRequired })];
  });
  const others = Object.values(patternProperties ?? {})[0] ?? additionalProperties;
  /** @type {(key: string, item: unknown, action: HTMLElement) => Field & {key: HTMLInputElement}} */
  const row = (name, item, action) => {
    const key = h("input", { "aria-label": `${place.name} key`, placeholder: "Key", value: name });
    const within = { root, name: `${place.name} value`, depth: 0, isRequired: true, isBare: true };
    const inner = field(others, item, { ...within, action });
    return { ...inner, key, node: h("div", { class: "entry" }, key, inner.node) };
  };
  const extra = Object.entries(value ?? {}).filter(([key]) => own(properties, key) === undefined);
  const { rows, node } = rowsOf(
    "entry",
    place,
    extra.map(
      ([key, item]) =>
        (remove) =>
          row(key, item, remove),
    ),
    (others ?? !properties) ? (remove) => row("", undefined, remove) : undefined,
  );
  /** @returns {[string, Field][]} */
  const parts = () => [
    ...declared,
    ...rows.map((it) => /** @type {[string, Field]} */ ([it.key.value, it])),
  ];
  const clash = h("div", { id: newId(), class: "field-error" });
  const all = h("div", { class: "fields" }, ...declared.map(([, it]) => it.node), node, clash);
  all.addEventListener("input", () => {
    const keys = parts().flatMap(([key, it]) => (it.read() === undefined ? [] : [key]));
    const twice = new Set(keys.filter((key, index) => keys.indexOf(key) < index));
    for (const { key } of rows) {
      key.ariaInvalid = twice.has(key.value) ? "true" : null;
      key.setAttribute("aria-describedby", clash.id);
    }
    fill(clash, ...[...twice].map((key) => h("p", {}, `The key ${compact(key)} is given twice.`)));
  });
  return {
    node: all,
    read: () =>
      Object.fromEntries(
        parts()
          .map(([key, it]) => [key, it.read()])
          .filter(([, it]) => it !== undefined),
      ),
    parts,
  };
}

/**
 * A map that is absent while it has no entry.
 * @param {Shape} shape
 * @param {unknown} value
 * @param {Place} place
 * @returns {Control}
 */
function optionalMap(shape, value, place) {
  const map = objectControl(shape, value, place);
  return { ...map, read: () => (compact(map.read()) === "{}" ? undefined : map.read()) };
}

/**
 * An object that is absent until the user adds it.
 * @param {Shape} shape
 * @param {unknown} value
 * @param {Place} place
 * @returns {Control}
 */
function optionalObject(shape, value, place) {
  const node = h("div", { class: "rows" });
  /** @type {Control | undefined} */
  let inner;
  /** @param {unknown} next */
  function show(next) {
    inner = next ? objectControl(shape, next, { ...place, depth: 0 }) : undefined;
    const toggle = () => {
      show(inner ? undefined : {});
      focusIn(node);
      announce(node);
    };
    const verb = inner ? "Leave out" : "Add";
    fill(node, inner?.node, small(inner ? verb : "+ Add", `${verb} ${place.name}`, toggle));
  }
  show(value);
  return { node, read: () => inner?.read(), parts: () => inner?.parts?.() ?? [] };
}

/**
 * @param {Shape} shape
 * @param {unknown} value
 * @param {Place} place
 * @returns {Control}
 */
function unionControl({ variants }, value, { root, name, depth }) {
  const options = variants.map((variant) => h("option", {}, variantName(root, variant)));
  const input = h("select", {}, h("option", { value: "" }, "Not set"), options);
  const slot = h("div", { class: "variant" });
  /** @type {Field | undefined} */
  let inner;
  /** @param {unknown} [given] */
  function show(given) {
    const variant = variants[input.selectedIndex - 1];
    const place = { root, name: `${name} value`, depth: depth + 1, isRequired: true, isBare: true };
    // A union that is its own variant would open for ever.
    inner = variant && field(depth > 4 * OPEN_DEPTH ? {} : variant, given, place);
    fill(slot, inner?.node);
  }
  if (value !== undefined) input.selectedIndex = 1 + likeliest(root, variants, value);
  input.addEventListener("input", () => show());
  show(value);
  const node = h("div", { class: "stack tight" }, input, slot);
  return { node, input, read: () => inner?.read(), parts: () => inner?.parts() ?? [] };
}

/**
 * @param {Shape} shape
 * @param {unknown} value
 * @param {Place} place
 * @returns {Control}
 */
function controlFor(shape, value, place) {
  const size = isObject(value) || Array.isArray(value) ? Object.keys(value).length : 0;
  const fits = value === undefined || (canShow(shape, value) && size <= MAX_ENTRIES);
  switch (fits ? shape.kind : "any") {
    case "string":
      return stringControl(shape, value);
    case "number":
      return numberControl(shape, value);
    case "choice": {
      const isFixed = place.isRequired && shape.choices.length === 1;
      const control = choiceControl(shape, isFixed ? shape.choices[0].value : value);
      control.node.classList.toggle("fixed", Boolean(isFixed));
      return control;
    }
    case "array":
      return listControl(shape, value, place);
    case "union":
      return unionControl(shape, value, place);
    case "object": {
      if (!shape.schema.properties && !place.isRequired) return optionalMap(shape, value, place);
      const isOpen = place.isRequired && (value !== undefined || place.depth <= OPEN_DEPTH);
      return (isOpen ? objectControl : optionalObject)(shape, value, place);
    }
    default:
      return jsonControl(shape, value);
  }
}

/**
 * The empty value that the shape's control cannot give, if there is one.
 * @param {Shape} shape
 * @param {Place} place
 * @returns {unknown[]}
 */
function emptyOf({ kind, schema }, { isRequired }) {
  if (kind === "string") return [""];
  if (isRequired) return [];
  return kind === "array" ? [[]] : kind === "object" && !schema.properties ? [{}] : [];
}

/**
 * @param {unknown} schema
 * @param {unknown} value `undefined` if it is absent.
 * @param {Place} place
 * @returns {Field}
 */
export function field(schema, value, place) {
  const { name, isRequired, isBare, action } = place;
  const shape = shapeOf(place.root, schema);

  // An empty control means "absent", so each of these values has a button.
  const blanks = [...emptyOf(shape, place), ...(shape.isNullable ? [null] : [])];
  let blank = blanks.findIndex((it) => compact(it) === compact(value));
  const control = controlFor(shape, blank < 0 ? value : undefined, place);
  const toggles = blanks.map((it, index) => {
    const word = it === null ? "null" : "empty";
    return small(`Send ${word}`, `Send ${word} for ${name}`, () => {
      blank = blank === index ? -1 : index;
      showBlank();
      announce(node);
    });
  });
  function showBlank() {
    toggles.forEach((toggle, index) => (toggle.ariaPressed = String(index === blank)));
    control.node.hidden = blank >= 0;
  }
  showBlank();

  const [id, helpId, errorId] = [newId(), newId(), newId()];
  const target = control.input ?? control.node;
  target.id = id;
  target.setAttribute("aria-label", name);
  target.setAttribute("aria-describedby", `${errorId} ${helpId}`);
  if (!control.input) target.role = "group";
  else if (isRequired) target.ariaRequired = "true";

  const { title, description } = shape.schema;
  const help = [description, title].find((it) => typeof it === "string" && it !== name);
  const errors = h("div", { id: errorId, class: "field-error" });
  const node = h(
    "div",
    { class: `field ${isBare ? "bare" : ""} ${shape.kind}` },
    !isBare &&
      h(
        "div",
        { class: "field-name" },
        control.input ? h("label", { for: id }, name) : h("strong", {}, name),
        h(
          "span",
          { class: "type" },
          [typeName(shape) + (shape.isNullable ? " or null" : ""), ...boundsOf(shape.schema)].join(
            " · ",
          ),
        ),
        isRequired && h("span", { class: "required" }, "required"),
      ),
    h("p", { id: helpId, class: "field-help" }, place.depth + Number(!!action) > 0 && help),
    control.node,
    h("div", { class: "field-actions" }, toggles, action),
    errors,
  );
  return {
    node,
    read: () => (blank < 0 ? control.read() : blanks[blank]),
    parts: () => (blank < 0 && control.parts?.()) || [],
    blame(messages) {
      fill(errors, ...messages.map((message) => h("p", {}, message)));
      target.ariaInvalid = messages.length > 0 ? "true" : null;
    },
  };
}
