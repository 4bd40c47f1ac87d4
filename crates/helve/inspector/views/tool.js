// One tool: trying it, and what a model is told about it.

import { fill, h } from "../dom.js";
import { count } from "../format.js";
import { compact } from "../json.js";
import { param, remember } from "../route.js";
import { runner } from "../runner.js";
import { badge, button, empty, json, tabs } from "../widgets.js";

/** @typedef {import("../api.js").Tool} Tool */

/**
 * @param {Tool} tool
 * @param {AbortSignal} signal
 */
function runPanel({ name, inputSchema: schema, examples }, signal) {
  /** @param {unknown} value */
  const toRequest = (value) => ({ tool: name, arguments: value });
  const form = runner(
    { key: `tool ${name}`, verb: "Run", schema, toRequest, canCheck: true },
    signal,
  );
  const chips = Object.entries(examples).flatMap(([kind, values]) =>
    values.map((value) => {
      const chip = button("", () => form.set(value), {
        class: "example",
        title: "Fill in the form",
      });
      fill(
        chip,
        badge(kind === "accepts" ? "ok" : "error", kind),
        " ",
        h("code", {}, compact(value).slice(0, 200)),
      );
      return chip;
    }),
  );
  const label = h("span", { class: "muted" }, "Examples");
  return h(
    "div",
    { class: "stack" },
    chips.length > 0 && h("div", { class: "row" }, label, chips),
    form.node,
  );
}

/** @param {Tool} tool */
function lintPanel({ lint }) {
  if (lint.length === 0)
    return empty("No findings", "No provider would refuse this tool, or lose a part of it.");
  const findings = lint.map(({ kind, path, reason, remedy, targets }) =>
    h(
      "li",
      { class: "card stack tight" },
      h(
        "div",
        { class: "row" },
        h("span", { class: "badge warn" }, kind),
        path && h("code", {}, path),
      ),
      h("p", {}, reason),
      h("p", { class: "muted" }, remedy),
      h(
        "div",
        { class: "row" },
        targets.map((target) => badge("", target)),
      ),
    ),
  );
  return h("ul", { class: "stack" }, findings);
}

/** @param {Tool} tool */
function providersPanel({ providers }) {
  const names = providers.map(({ target, strict }) => (strict ? `${target} --strict` : target));
  const select = h(
    "select",
    {},
    names.map((name) => h("option", {}, name)),
  );
  const slot = h("div");
  function show() {
    const declaration = providers[select.selectedIndex]?.declaration;
    fill(
      slot,
      declaration
        ? json("declaration", declaration)
        : empty("Not exported", "This provider is not sent the tool. Lint says why."),
    );
  }
  select.selectedIndex = Math.max(0, names.indexOf(param("provider")));
  select.addEventListener("input", () => {
    remember({ provider: select.value });
    show();
  });
  show();
  return h("div", { class: "stack" }, h("label", { class: "row" }, "Provider", select), slot);
}

/**
 * @param {Tool} tool
 * @param {AbortSignal} signal
 */
export function toolPage(tool, signal) {
  const { size, lint } = tool;
  const findings = lint.length > 0 && h("span", { class: "badge warn" }, lint.length);
  const panels = [
    { key: "run", title: ["Try it"], panel: () => runPanel(tool, signal) },
    { key: "definition", title: ["Definition"], panel: () => json("definition", tool.definition) },
    { key: "lint", title: ["Lint ", findings], panel: () => lintPanel(tool) },
    { key: "providers", title: ["Providers"], panel: () => providersPanel(tool) },
  ];
  return h(
    "article",
    { class: "stack" },
    h(
      "header",
      { class: "stack tight" },
      h(
        "div",
        { class: "row" },
        h("h1", {}, tool.name),
        badge(tool.effect),
        tool.confirm && badge("", "asks first"),
        tool.deferred && badge("", "deferred"),
        h(
          "span",
          { class: "muted facts", title: size.note },
          `${tool.source} · about ${count(size.tokens, "token")} · ${count(size.bytes, "byte")}`,
        ),
      ),
      tool.title && h("strong", {}, tool.title),
      h("p", { class: "prose" }, tool.description),
    ),
    tabs("About the tool", panels, param("tab"), (tab) => remember({ tab })),
  );
}
