// The live list of calls, the page's own and an agent's.

import { callView, stateBadge } from "../call.js";
import { fill, h, perFrame, refill } from "../dom.js";
import { clock, duration } from "../format.js";
import { parse } from "../json.js";
import { here, href, param, remember } from "../route.js";
import { prefill } from "../runner.js";
import { state, watch } from "../state.js";
import { button, code, empty, section } from "../widgets.js";
import { chart } from "./chart.js";

const ROWS_AT_ONCE = 100;

/** @param {import("../api.js").Call} call */
function row(call) {
  const { id, durationMs } = call;
  return h(
    "tr",
    { "aria-current": String(id) === param("id") && "true" },
    h("td", {}, clock(call.time)),
    h("td", {}, h("a", { href: here({ id }), "data-key": id }, call.name)),
    h("td", { title: call.caller }, call.caller),
    h("td", {}, stateBadge(call)),
    h("td", {}, typeof durationMs === "number" && duration(durationMs)),
  );
}

/**
 * @param {number} id
 * @param {AbortSignal} signal
 */
function callPage(id, signal) {
  const about = h("div", { class: "stack" });
  /** @param {import("../api.js").CallDetail} call */
  function onStart({ name, kind, caller, argumentsText, redacted, tooLarge, repeatable }) {
    function edit() {
      prefill(`tool ${name}`, parse(argumentsText));
      location.assign(href("tools", { name }));
    }
    fill(
      about,
      h(
        "div",
        { class: "row spread" },
        h(
          "div",
          {},
          h("h1", {}, name),
          h("p", { class: "muted" }, `A ${kind}, called by ${caller}`),
        ),
        kind === "tool" && !tooLarge && button("Edit in the form", edit),
      ),
      redacted &&
        h(
          "p",
          { class: "notice warn" },
          repeatable
            ? "A secret is hidden here. Run again sends it, but the form and the copies lack it."
            : "A secret was taken out of the arguments, so the call cannot be run again.",
        ),
      tooLarge &&
        h(
          "p",
          { class: "notice warn" },
          "The arguments were too large to keep, so the call cannot be run again.",
        ),
      !tooLarge &&
        kind !== "resource" &&
        section("Arguments", code("arguments", argumentsText, true)),
    );
  }
  const result = callView(id, signal, { onStart, onAgain: (id) => location.assign(here({ id })) });
  const close = h("a", { href: here({ id: undefined }) }, "← All calls");
  return h("article", { class: "page stack" }, close, about, result);
}

/**
 * @param {AbortSignal} signal
 * @returns {import("../route.js").View}
 */
export function callsView(signal) {
  const label = "Filter by name, caller or outcome";
  const search = h("input", { type: "search", "aria-label": label, placeholder: label });
  const [summary, rows, nothing] = [h("div", { class: "card stack tight" }), h("tbody"), h("div")];
  const headings = ["Time", "Name", "Caller", "Outcome", "Duration"].map((text) =>
    h("th", { scope: "col" }, text),
  );
  const table = h("table", { "aria-label": "Calls" }, h("thead", {}, h("tr", {}, headings)), rows);
  let limit = ROWS_AT_ONCE;
  const more = button("Show older calls", () => {
    limit += ROWS_AT_ONCE;
    draw();
  });
  const list = h("div", { class: "page stack" }, summary, search, table, nothing, more);
  const detail = h("div", { class: "pane", tabindex: -1 });
  const node = h("div", { class: "calls" }, h("div", { class: "pane" }, list), detail);
  let opened = new AbortController();
  // A row that moved between the press and the release would lose the click.
  let isPressed = false;

  function draw() {
    if (isPressed || signal.aborted) return;
    const words = search.value.toLowerCase().split(/\s+/);
    const all = [...state.calls.values()].sort((a, b) => a.id - b.id);
    const calls = all.filter(({ name, caller, state, code }) => {
      const text = `${name} ${caller} ${state} ${code ?? ""}`.toLowerCase();
      return words.every((word) => text.includes(word));
    });
    fill(summary, chart(calls));
    refill(rows, calls.slice(-limit).reverse().map(row));
    summary.hidden = search.hidden = all.length === 0;
    table.hidden = calls.length === 0;
    more.hidden = calls.length <= limit;
    const advice =
      "Run a tool here, or connect an agent to this process. Each call appears as it starts.";
    fill(
      nothing,
      all.length === 0
        ? empty("No calls yet", advice)
        : calls.length === 0 && empty("No call matches", "Try fewer words."),
    );
  }
  const redraw = perFrame(draw);

  function update() {
    const id = param("id");
    search.value = param("q");
    opened.abort();
    opened = new AbortController();
    node.classList.toggle("has-choice", id !== "");
    fill(detail, id && callPage(Number(id), AbortSignal.any([signal, opened.signal])));
    if (id) detail.focus();
    redraw();
  }

  search.addEventListener("input", () => {
    remember({ q: search.value });
    draw();
  });
  list.addEventListener("pointerdown", () => (isPressed = true));
  for (const type of ["pointerup", "pointercancel", "contextmenu"]) {
    const release = () => {
      if (isPressed) redraw();
      isPressed = false;
    };
    addEventListener(type, release, { signal });
  }
  watch("calls", redraw, signal);
  update();
  return { node, update };
}
