// One call, followed live: its progress, logs and outcome, and what can be done with it.

import { MASK, request } from "./api.js";
import { fill, h, refill } from "./dom.js";
import { clock, count, duration } from "./format.js";
import { outcomeView } from "./outcome.js";
import { href } from "./route.js";
import { state, watch } from "./state.js";
import { badge, button, code, copyButton, failure, loading, section } from "./widgets.js";

/** @typedef {import("./api.js").CallDetail} CallDetail */

const SHELL_GUARD = `echo 'Replace each ${MASK}, and remove this guard.' >&2 && false && `;
const EXAMPLE_GUARD = `<replace each ${MASK}, and remove this guard> `;

/**
 * A copy that lacks a secret must not run as it is.
 * @param {string} text
 * @param {string} guard
 */
const guarded = (text, guard) => (text.includes(MASK) ? guard + text : text);

/** @param {import("./api.js").Call} call */
export const stateBadge = (call) => badge(call.state, call.code ?? call.state);

/** @param {CallDetail} call */
function progressOf({ progress }) {
  const bar = h("progress", { "aria-label": "Progress" });
  if (progress?.total) Object.assign(bar, { max: progress.total, value: progress.done });
  const amount =
    progress && (progress.total ? `${progress.done} of ${progress.total}` : `${progress.done}`);
  return [bar, h("p", { class: "muted" }, [amount, progress?.message].filter(Boolean).join(" · "))];
}

/** @param {CallDetail} call */
function logOf({ logs, logsOmitted }) {
  const lines = logs.map(({ level, message }) => `${level.padEnd(7)} ${message}`);
  const title = logsOmitted > 0 ? `Log, less ${count(logsOmitted, "line")}` : "Log";
  return lines.length > 0 && section(title, code("log", lines.join("\n")));
}

/**
 * @param {number} id
 * @param {AbortSignal} signal
 * @param {object} options
 * @param {(call: CallDetail) => void} [options.onStart] Is given the call when it is first known.
 * @param {(call: CallDetail) => void} [options.onEnd]
 * @param {(id: number) => void} [options.onAgain] Without it, the call cannot be run again from here.
 */
export function callView(id, signal, { onStart, onEnd, onAgain }) {
  const status = h("div", { class: "row", role: "status" });
  const actions = h("div", { class: "row" });
  const body = h("div", { class: "stack" }, loading());
  const cancel = button("Cancel", () => request(`calls/${id}/cancel`, {}), { class: "danger" });
  /** @type {CallDetail | undefined} */
  let shown;
  let isFetching = false;

  /** @param {CallDetail} call */
  function show(call) {
    const { outcome, shell, example, durationMs, job } = call;
    const isRunning = call.state === "running";
    fill(
      status,
      h("h3", {}, "Result"),
      stateBadge(call),
      h(
        "span",
        { class: "muted" },
        clock(call.time),
        typeof durationMs === "number" && ` · ${duration(durationMs)}`,
      ),
      job && h("a", { href: href("jobs", { name: job }) }, "Open its job"),
    );
    const again = async () => onAgain?.((await request("calls", { again: id })).id);
    // Progress must not replace the button that the user is about to press.
    if (shown?.state !== call.state || shown.repeatable !== call.repeatable) {
      refill(
        actions,
        isRunning && cancel,
        onAgain && button("Run again", again, { disabled: !call.repeatable }),
        shell && copyButton("Copy as shell command", guarded(shell, SHELL_GUARD)),
        !isRunning &&
          example &&
          copyButton("Copy as test example", guarded(example, EXAMPLE_GUARD)),
      );
    }
    fill(
      body,
      isRunning && h("div", { class: "stack tight" }, progressOf(call)),
      !isRunning && outcome && outcomeView(outcome, call.kind),
      logOf(call),
    );
    if (!shown) onStart?.(call);
    if (!isRunning) onEnd?.(call);
    shown = call;
  }

  async function refresh() {
    if (isFetching) return;
    isFetching = true;
    try {
      while (!shown || shown.revision < (state.calls.get(id)?.revision ?? 0)) {
        const call = await request(`calls/${id}`);
        if (signal.aborted) return;
        show(call);
      }
    } catch (error) {
      fill(body, failure(error));
    }
    isFetching = false;
  }
  watch("calls", refresh, signal);
  return h(
    "section",
    { class: "card stack", "aria-label": "Result" },
    h("div", { class: "row spread" }, status, actions),
    body,
  );
}
