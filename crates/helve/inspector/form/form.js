// A schema's form and the same value as JSON, each following the other.

import { fill, h, newId } from "../dom.js";
import { field } from "./fields.js";
import { compact, parse, pretty } from "../json.js";

/** @typedef {import("./fields.js").Field} Field */
/** @typedef {{path: string, message: string}} Problem */

/**
 * Each field, outermost first, under the path by which the pipeline names it: `stops[1].minutes`.
 * @param {Field} outer
 * @returns {[string, Field][]}
 */
function byPath(outer, path = "") {
  const inner = outer.parts().flatMap(([key, part]) => {
    if (typeof key === "number") return byPath(part, `${path}[${key}]`);
    if (/^[^ .[:"]+$/.test(key)) return byPath(part, path ? `${path}.${key}` : key);
    return byPath(part, path ? `${path}["${key}"]` : `"${key}"`);
  });
  return [[path, outer], ...inner];
}

/**
 * The form alone.
 * @param {import("./schema.js").Schema} schema
 * @param {unknown} value
 */
export function form(schema, value) {
  const node = h("div", { class: "form" });
  /** @type {Field} */
  let top;
  /** @param {unknown} next */
  function set(next) {
    top = field(schema, next, {
      root: schema,
      name: "arguments",
      depth: 0,
      isRequired: true,
      isBare: true,
    });
    const isEmpty = !top.node.querySelector("input, textarea, select, button");
    fill(node, isEmpty && h("p", { class: "muted" }, "There is nothing to fill in."), top.node);
  }
  set(value);
  return {
    node,
    set,
    read: () => top.read() ?? {},
    /**
     * The paths of the innermost fields that have `text` in their value.
     * @param {string} text
     */
    holding(text) {
      const has = (/** @type {Field} */ it) => compact(it.read() ?? null).includes(text);
      return byPath(top)
        .filter(([, it]) => has(it) && !it.parts().some(([, part]) => has(part)))
        .map(([path]) => path);
    },
    /** Whether a key is given twice, so that one of its values would be lost. */
    hasClash: () =>
      [...node.querySelectorAll(".entry > [aria-invalid]")].some((it) => !it.closest("[hidden]")),
    /**
     * Shows each problem at its field, or else at the nearest one around it.
     * @param {Problem[]} problems
     */
    blame(problems) {
      const fields = byPath(top);
      const placed = Map.groupBy(problems, ({ path }) =>
        fields.findLast(
          ([at]) => !at || (path.startsWith(at) && /^($|[.[])/.test(path.slice(at.length))),
        ),
      );
      for (const entry of fields) {
        const here = placed.get(entry) ?? [];
        entry[1].blame(here.map(({ path, message }) => (path ? `${path} ${message}` : message)));
      }
    },
  };
}

/**
 * The form, with JSON beside it.
 * @param {import("./schema.js").Schema} schema
 * @param {unknown} value
 */
export function editor(schema, value) {
  const fields = form(schema, value);
  const [id, errorId] = [newId(), newId()];
  const text = h("textarea", {
    id,
    class: "mono json",
    spellcheck: "false",
    "aria-describedby": errorId,
  });
  const error = h("div", { id: errorId, class: "field-error" });
  /** @param {string} [message] */
  function complain(message) {
    fill(error, message && h("p", {}, message));
    text.ariaInvalid = message ? "true" : null;
  }
  /** @param {unknown} next */
  function write(next) {
    text.value = pretty(next);
    complain();
  }
  fields.node.addEventListener("input", () => write(fields.read()));
  text.addEventListener("input", () => {
    try {
      fields.set(parse(text.value.trim() || "{}"));
      complain();
    } catch (cause) {
      complain(`This is not JSON. ${cause instanceof Error ? cause.message : cause}`);
    }
  });
  write(value ?? fields.read());
  const side = h("div", { class: "json-side" }, h("label", { for: id }, "JSON"), text, error);
  return {
    node: h("div", { class: "editor" }, fields.node, side),
    blame: fields.blame,
    holding: fields.holding,
    /** What the JSON view says, or `undefined` while that is no JSON or lacks an entry. */
    read: () =>
      text.ariaInvalid || fields.hasClash() ? undefined : parse(text.value.trim() || "{}"),
    /** @param {unknown} next */
    set(next) {
      fields.set(next);
      write(next);
    },
  };
}
