// The durations and errors of the latest calls.

import { h } from "../dom.js";
import { count, duration } from "../format.js";
import { here } from "../route.js";

const BARS = 80;

/**
 * @param {string} name
 * @param {string} value
 */
const figure = (name, value) => h("div", {}, h("dt", {}, name), h("dd", {}, value));

/** @param {import("../api.js").Call[]} calls The oldest first. */
export function chart(calls) {
  const ended = calls.filter(({ state }) => state !== "running");
  const sorted = ended.map(({ durationMs }) => durationMs ?? 0).sort((a, b) => a - b);
  /** @param {number} share */
  const percentile = (share) =>
    sorted.length > 0 ? duration(sorted[Math.ceil(share * sorted.length) - 1]) : "–";
  const errors = ended.filter(({ state }) => state === "error").length;

  // The scale is logarithmic, from 0.1 ms: one slow call would flatten the others.
  const latest = ended.slice(-BARS);
  const top = Math.ceil(
    Math.log10(Math.max(10, ...latest.map(({ durationMs }) => durationMs ?? 0))),
  );
  /** @param {number} ms */
  const height = (ms) => `${Math.max(3, (100 * (Math.log10(ms) + 1)) / (top + 1))}%`;
  const lines = Array.from({ length: top + 1 }, (_, power) => {
    const line = h(
      "span",
      { class: "gridline" },
      power < 3 ? `${10 ** power} ms` : `${10 ** (power - 3)} s`,
    );
    line.style.bottom = height(10 ** power);
    return line;
  });
  const bars = latest.map(({ id, name, state, code, durationMs }) => {
    const title = `${name} · ${code ?? state} · ${duration(durationMs ?? 0)}`;
    const bar = h("span", {
      class: `bar ${state}`,
      title,
      onclick: () => location.assign(here({ id })),
    });
    bar.style.height = height(durationMs ?? 0);
    return bar;
  });
  const failed = latest.filter(({ state }) => state === "error").length;
  const label = `Durations of the last ${count(latest.length, "call")}, with ${count(failed, "error")}`;
  return [
    h(
      "dl",
      { class: "figures" },
      figure("Calls", calls.length.toLocaleString("en")),
      figure("Errors", errors.toLocaleString("en")),
      figure("Median", percentile(0.5)),
      figure("95th percentile", percentile(0.95)),
    ),
    h("div", { class: "chart", role: "img", "aria-label": label }, lines, bars),
    h(
      "p",
      { class: "legend" },
      h("span", { class: "ok" }, "Succeeded"),
      h("span", { class: "error" }, "Failed"),
      "Newest on the right",
    ),
  ];
}
