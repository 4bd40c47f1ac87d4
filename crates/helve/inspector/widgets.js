// The small parts that views share.

import { fill, h, newId } from "./dom.js";
import { pretty } from "./json.js";

/** @typedef {import("./dom.js").Child} Child */

/** Longer text is shown a piece at a time: laying out megabytes would freeze the page. */
const PIECE_CHARS = 40_000;
const TOAST_MS = 5000;

/** @type {Map<string, string>} */
const TONES = new Map(
  Object.entries({
    good: ["ok", "ready", "completed", "read"],
    info: ["running", "working", "starting", "write"],
    warn: ["input_required", "exec"],
    bad: ["error", "failed", "destructive"],
  }).flatMap(([tone, words]) => words.map((word) => [word, tone])),
);

/**
 * A state or an effect, in its colour.
 * @param {string} word
 * @param {string} [text]
 */
export const badge = (word, text = word) =>
  h("span", { class: `badge ${TONES.get(word) ?? ""}` }, text);

/**
 * @param {string} title
 * @param {Child[]} advice
 */
export const empty = (title, ...advice) =>
  h("div", { class: "empty" }, h("h2", {}, title), h("p", {}, advice));

export const loading = () => h("p", { class: "loading", role: "status" }, "Loading…");

/** @param {unknown} error */
const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** @param {unknown} error */
export const failure = (error) => h("p", { class: "notice bad", role: "alert" }, messageOf(error));

/**
 * @param {string} title
 * @param {(Child | Child[])[]} children
 */
export const section = (title, ...children) =>
  h("section", { class: "stack tight" }, h("h3", {}, title), ...children);

export const toasts = h("div", { class: "toasts", role: "status" });

/** @param {string} message */
function toast(message) {
  const node = h("p", {}, message);
  fill(toasts, node);
  setTimeout(() => node.remove(), TOAST_MS);
}

/**
 * Runs what the user asked for, and tells them if it fails.
 * @param {() => unknown} action
 */
export async function attempt(action) {
  try {
    await action();
  } catch (error) {
    toast(messageOf(error));
  }
}

/**
 * @param {string} text
 * @param {() => unknown} action
 * @param {Record<string, string | boolean>} [attributes]
 */
export const button = (text, action, attributes = {}) =>
  h(
    "button",
    { type: "button", "data-key": text, onclick: () => attempt(action), ...attributes },
    text,
  );

/**
 * @param {string} label
 * @param {string} text
 * @param {Record<string, string>} [attributes]
 */
export const copyButton = (label, text, attributes) =>
  button(label, () => navigator.clipboard.writeText(text).then(() => toast("Copied.")), attributes);

/**
 * JSON text, with its keys, strings and constants marked.
 * @param {string} text
 */
const coloured = (text) =>
  text
    .split(/("(?:[^"\\\n]|\\.)*(?:":?|\\?$)|-?\d[\d.e+-]*|true|false|null)/)
    .map((part, index) => {
      const kind = part.endsWith('":') ? "key" : part.startsWith('"') ? "string" : "constant";
      return index % 2 ? h("span", { class: `json-${kind}` }, part) : part;
    });

/**
 * A block of text of any length.
 * @param {string} label
 * @param {string} text
 */
export function code(label, text, isJson = false) {
  const pre = h("pre", { tabindex: 0, role: "group", "aria-label": label });
  const more = button("", extend, { class: "more" });
  let shown = 0;
  function extend() {
    const line = text.indexOf("\n", shown + PIECE_CHARS) + 1;
    const end = line > 0 && line < shown + 2 * PIECE_CHARS ? line : shown + PIECE_CHARS;
    const piece = text.slice(shown, end);
    pre.append(h("div", {}, isJson ? coloured(piece) : piece));
    shown += piece.length;
    more.textContent = `Show more (${(text.length - shown).toLocaleString("en")} characters left)`;
    more.hidden = shown === text.length;
  }
  extend();
  const copy = copyButton("Copy", text, { class: "small copy", "aria-label": `Copy ${label}` });
  return h("div", { class: "code" }, pre, copy, more);
}

/**
 * @param {string} label
 * @param {unknown} value
 */
export const json = (label, value) => code(label, pretty(value), true);

/**
 * Tabs, whose panels are made when they are first shown.
 * @param {string} label
 * @param {{key: string, title: Child[], panel: () => HTMLElement}[]} entries
 * @param {string} [first] The key of the one to show.
 * @param {(key: string) => void} [onChoice]
 */
export function tabs(label, entries, first, onChoice) {
  const panel = h("div", { role: "tabpanel", id: newId() });
  /** @type {HTMLElement[]} */
  const made = [];
  const buttons = entries.map(({ title }, index) => {
    /** @param {KeyboardEvent} event */
    function onkeydown({ key }) {
      const step = Number(key === "ArrowRight") - Number(key === "ArrowLeft");
      if (step) choose((index + step + entries.length) % entries.length);
    }
    const attributes = { type: "button", role: "tab", id: newId(), "aria-controls": panel.id };
    return h("button", { ...attributes, onclick: () => choose(index), onkeydown }, title);
  });
  /** @param {number} chosen */
  function show(chosen) {
    buttons.forEach((tab, index) => {
      tab.ariaSelected = String(index === chosen);
      tab.tabIndex = index === chosen ? 0 : -1;
    });
    panel.setAttribute("aria-labelledby", buttons[chosen].id);
    fill(panel, (made[chosen] ??= entries[chosen].panel()));
  }
  /** @param {number} index */
  function choose(index) {
    show(index);
    buttons[index].focus();
    onChoice?.(entries[index].key);
  }
  show(
    Math.max(
      0,
      entries.findIndex(({ key }) => key === first),
    ),
  );
  return h(
    "div",
    { class: "stack" },
    h("div", { role: "tablist", "aria-label": label }, buttons),
    panel,
  );
}
