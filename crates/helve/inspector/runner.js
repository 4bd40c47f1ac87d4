// A form that starts calls, with the latest one below it. Tools, resources and prompts share it.

import { MASK, request } from "./api.js";
import { callView } from "./call.js";
import { fill, h } from "./dom.js";
import { editor } from "./form/form.js";
import { compact } from "./json.js";
import { attempt, button } from "./widgets.js";

/**
 * What was typed and last run for each form, while the page is open.
 * @type {Map<string, {value?: unknown, call?: number}>}
 */
const drafts = new Map();

/**
 * Sets what a form starts with.
 * @param {string} key
 * @param {unknown} value
 */
export const prefill = (key, value) => drafts.set(key, { value });

/**
 * @param {object} options
 * @param {string} options.key Names the form's draft.
 * @param {string} options.verb
 * @param {Record<string, any>} options.schema
 * @param {(value: any) => object} options.toRequest
 * @param {boolean} [options.canCheck]
 * @param {AbortSignal} signal
 */
export function runner({ key, verb, schema, toRequest, canCheck }, signal) {
  const draft = drafts.get(key) ?? {};
  drafts.set(key, draft);
  const fields = editor(schema, draft.value);
  const verdict = h("span", { class: "muted", role: "status" });
  const result = h("div");
  let following = new AbortController();

  /** @param {import("./api.js").Outcome | undefined} outcome */
  function blame(outcome) {
    const details = outcome?.error?.code === "invalid_input" ? outcome.error.details : undefined;
    const problems = Array.isArray(details?.problems) ? details.problems : [];
    fields.blame(
      problems.map((it) => ({ path: String(it?.path ?? ""), message: String(it?.message) })),
    );
    return problems.length > 0 && focusProblem();
  }

  function focusProblem() {
    const first = form.querySelector("[aria-invalid]");
    if (first instanceof HTMLElement) first.focus();
    return first !== null;
  }

  /**
   * @param {number} id
   * @param {boolean} isNew
   */
  function follow(id, isNew) {
    following.abort();
    following = new AbortController();
    draft.call = id;
    const reveal = () => result.scrollIntoView({ block: "nearest" });
    /** @param {import("./api.js").CallDetail} call */
    const onEnd = ({ outcome }) => blame(outcome) || reveal();
    const either = AbortSignal.any([signal, following.signal]);
    fill(result, callView(id, either, isNew ? { onStart: reveal, onEnd } : {}));
  }

  /** @param {string} path */
  async function send(path) {
    const value = fields.read();
    if (value === undefined) return void focusProblem();
    fill(verdict);
    fields.blame([]);
    return request(path, toRequest(value));
  }

  async function run() {
    if (!compact(fields.read() ?? {}).includes(MASK)) return start();
    const message = `holds ${MASK} in place of a secret. Type the real value.`;
    fields.blame(fields.holding(MASK).map((path) => ({ path, message })));
    fill(verdict, "Nothing was sent. ", button(`Send ${MASK} as it is`, start));
    focusProblem();
  }

  async function start() {
    const started = await send("calls");
    if (started) follow(started.id, true);
  }

  async function check() {
    const outcome = await send("check");
    if (outcome && !blame(outcome))
      fill(verdict, outcome.isError ? outcome.text : "The arguments are valid.");
  }

  function oninput() {
    draft.value = fields.read() ?? draft.value;
    fill(verdict);
  }

  const form = h(
    "form",
    { class: "stack", "aria-label": "Arguments", novalidate: true, oninput },
    fields.node,
    h(
      "div",
      { class: "row run-bar" },
      h("button", { class: "primary", "aria-keyshortcuts": "Control+Enter Meta+Enter" }, verb),
      canCheck && button("Check", check, { title: "Validate the arguments, and run nothing" }),
      h("kbd", {}, "Ctrl ↵"),
      verdict,
    ),
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(run);
  });
  form.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    if (!event.repeat) form.requestSubmit();
  });
  if (draft.call !== undefined) follow(draft.call, false);
  return {
    node: h("div", { class: "stack" }, form, result),
    /** @param {unknown} value */
    set(value) {
      fields.set(value);
      oninput();
    },
  };
}
