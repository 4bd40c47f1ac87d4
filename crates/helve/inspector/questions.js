// Approvals and questions, as dialogs.

import { request } from "./api.js";
import { fill, h, newId } from "./dom.js";
import { form } from "./form/form.js";
import { state, watch } from "./state.js";
import { button, failure } from "./widgets.js";

/**
 * Opens a dialog, which closes once `send` has delivered the answer.
 * @param {string} asker
 * @param {import("./api.js").Question} question
 * @param {(answer: {action: string, content?: unknown}) => Promise<unknown>} send
 */
export function ask(asker, { message, approval, schema }, send) {
  const defaults = Object.entries(schema.properties ?? {}).map(([key, it]) => [key, it?.default]);
  const fields = form(schema, Object.fromEntries(defaults));
  const problem = h("div");
  /** @param {string} action */
  async function answer(action) {
    try {
      await send({ action, content: action === "accept" ? fields.read() : undefined });
      dialog.close();
    } catch (error) {
      fill(problem, failure(error));
      canLeave = true;
    }
  }
  let canLeave = false;
  const [titleId, messageId] = [newId(), newId()];
  const hasFields = defaults.length > 0;
  const buttons = h(
    "div",
    { class: "row end" },
    // A key that was meant for the page must not approve anything.
    button(approval ? "Deny" : "Decline", () => answer("decline"), { autofocus: !hasFields }),
    h("button", { class: "primary" }, approval ? "Allow" : hasFields ? "Send" : "Accept"),
  );
  const content = h(
    "form",
    { class: "stack", novalidate: true },
    h("h2", { id: titleId }, approval ? `Allow ${asker}?` : `${asker} asks`),
    h("p", { id: messageId, class: "prose" }, message),
    hasFields && fields.node,
    problem,
    buttons,
  );
  const dialog = h(
    "dialog",
    { "aria-labelledby": titleId, "aria-describedby": messageId },
    content,
  );
  // The second half of a double click must not answer the next question.
  /** @param {MouseEvent} event */
  function ignoreRepeat(event) {
    if (event.detail <= 1) return;
    event.preventDefault();
    event.stopPropagation();
  }
  buttons.addEventListener("click", ignoreRepeat, { capture: true });
  content.addEventListener("submit", (event) => {
    event.preventDefault();
    answer("accept");
  });
  dialog.addEventListener("cancel", (event) => {
    if (canLeave) return;
    event.preventDefault();
    answer("cancel");
  });
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  if (hasFields)
    /** @type {HTMLElement | null} */ (content.querySelector("input, textarea, select"))?.focus();
  return dialog;
}

/** Shows the open questions one at a time, and takes back one that no longer waits. */
export function showQuestions() {
  /** @type {{id: number, dialog: HTMLDialogElement} | undefined} */
  let current;
  watch("questions", () => {
    if (state.questions.some(({ id }) => id === current?.id)) return;
    current?.dialog.close();
    const [next] = state.questions;
    current = next && {
      id: next.id,
      dialog: ask(next.name, next, (answer) => request(`questions/${next.id}`, answer)),
    };
  });
}
