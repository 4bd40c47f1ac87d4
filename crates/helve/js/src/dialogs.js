// A question as dialogs of Pi or OMP, a field at a time. The program judges the answer.

import { parse } from "./program.js";

/** @import { Answer, Question } from "../types/program.js" */

/**
 * @typedef {{signal?: AbortSignal}} Dialog
 * @typedef {object} Ui
 * @property {(title: string, message: string, dialog: Dialog) => Promise<boolean>} confirm
 * @property {(title: string, hint: string, dialog: Dialog) => Promise<string | undefined>} input
 * @property {(title: string, all: string[], dialog: Dialog) => Promise<string | undefined>} select
 */

/** @typedef {[label: string, value: unknown]} Choice */

const DISMISSED = Symbol("dismissed");

/** A host shows one dialog at a time, and calls run together. */
let turn = Promise.resolve();

/**
 * @param {Ui} ui
 * @param {Question} question
 * @param {AbortSignal} [signal]
 * @returns {Promise<Answer>}
 */
export function askInDialogs(ui, question, signal) {
  const answer = turn.then(() => fill(ui, question, { signal }));
  const next = () => {};
  turn = answer.then(next, next);
  return answer;
}

/**
 * @param {Ui} ui
 * @param {Question} question
 * @param {Dialog} dialog
 * @returns {Promise<Answer>}
 */
async function fill(ui, { message, requestedSchema }, dialog) {
  dialog.signal?.throwIfAborted();
  const fields = Object.entries(requestedSchema.properties ?? {});
  if (fields.length === 0) {
    const [title, ...rest] = plain(message).split("\n");
    const isYes = await ui.confirm(title, rest.join("\n"), dialog);
    return isYes ? { action: "accept", content: {} } : { action: "decline" };
  }
  const values = [];
  for (const [key, field] of fields) {
    const about = [field.title ?? key, field.description].filter(Boolean).join(": ");
    const isRequired = requestedSchema.required?.includes(key) ?? false;
    const value = await askField(ui, plain(`${message}\n${about}`), field, isRequired, dialog);
    dialog.signal?.throwIfAborted();
    if (value === DISMISSED) return { action: "cancel" };
    if (value !== undefined) values.push([key, value]);
  }
  return { action: "accept", content: Object.fromEntries(values) };
}

/**
 * @param {Ui} ui
 * @param {string} title
 * @param {any} field
 * @param {boolean} isRequired
 * @param {Dialog} dialog
 * @returns {Promise<unknown>} `undefined` for a field that is left out.
 */
async function askField(ui, title, field, isRequired, dialog) {
  if (field.type === "array") {
    const chosen = [];
    for (const [label, value] of choices(field.items ?? {})) {
      const isChosen = await choose(ui, `${title}\n${plain(label)}`, yesOrNo(), dialog);
      if (isChosen === DISMISSED) return DISMISSED;
      if (isChosen) chosen.push(value);
    }
    return chosen.length > 0 || isRequired ? chosen : undefined;
  }
  const offered = field.type === "boolean" ? yesOrNo() : choices(field);
  if (offered.length > 0) {
    if (!isRequired) offered.push(["(skip)", field.default]);
    return choose(ui, title, offered, dialog);
  }
  const text = await ui.input(title, plain(String(field.default ?? "")), dialog);
  if (text === undefined) return DISMISSED;
  if (text === "") return field.default ?? (isRequired ? text : undefined);
  const number = ["integer", "number"].includes(field.type) ? parse(text) : undefined;
  return Number.isFinite(number) ? number : text;
}

/**
 * @param {Ui} ui
 * @param {string} title
 * @param {Choice[]} offered
 * @param {Dialog} dialog
 */
async function choose(ui, title, offered, dialog) {
  let labels = offered.map(([label]) => plain(label));
  if (new Set(labels).size < labels.length) {
    labels = labels.map((label, index) => `${index + 1}. ${label}`);
  }
  const label = await ui.select(title, labels, dialog);
  const choice = label === undefined ? undefined : offered[labels.indexOf(label)];
  return choice ? choice[1] : DISMISSED;
}

/** @returns {Choice[]} */
function yesOrNo() {
  return [
    ["Yes", true],
    ["No", false],
  ];
}

/**
 * @param {{enum?: unknown[], enumNames?: string[], oneOf?: any[], anyOf?: any[]}} field
 * @returns {Choice[]}
 */
function choices({ enum: values, enumNames, oneOf, anyOf }) {
  if (values) return values.map((value, index) => [String(enumNames?.[index] ?? value), value]);
  return (oneOf ?? anyOf ?? []).map((one) => [String(one.title ?? one.const), one.const]);
}

/**
 * Text that cannot steer a terminal, since a question may come from a remote server.
 * @param {string} text
 */
export function plain(text) {
  return text.replace(/(?![\n\t])[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu, " ");
}
