// The tools, by source.

import { request } from "../api.js";
import { browser } from "../browser.js";
import { h } from "../dom.js";
import { compact } from "../json.js";
import { param } from "../route.js";
import { state, watch } from "../state.js";
import { badge, empty } from "../widgets.js";
import { toolPage } from "./tool.js";

function groups() {
  const bySource = Map.groupBy(state.catalog.tools, ({ source }) => source);
  return state.catalog.sources.map(({ name, state, error, lastError }) => {
    const tools = bySource.get(name) ?? [];
    const problem = error ?? (lastError && `Last error: ${lastError}`);
    const note =
      problem || (tools.length === 0 && (state === "starting" ? "Starting…" : "No tools."));
    return {
      name,
      mark: badge(state),
      note: note && h("p", { class: `notice ${error ? "bad" : problem ? "warn" : ""}` }, note),
      items: tools.map(({ name, summary, effect }) => {
        return { key: name, name, summary, mark: h("span", { class: `effect ${effect}` }, effect) };
      }),
    };
  });
}

function blank() {
  const { tools, warnings } = state.catalog;
  return h(
    "div",
    { class: "stack" },
    warnings.map((warning) => h("p", { class: "notice warn" }, warning)),
    tools.length > 0
      ? empty(
          "Choose a tool",
          "Try it from a form, and see what a model is told about it. Press ",
          h("kbd", {}, "/"),
          " to search.",
        )
      : empty("No tools yet", "A source's tools appear here as soon as it is ready."),
  );
}

/**
 * @param {AbortSignal} signal
 * @returns {import("../route.js").View}
 */
export function toolsView(signal) {
  /** @param {string} name */
  const load = (name) => request(`tool?${new URLSearchParams({ name })}`);
  let shown = "";
  /** @type {(name: string, signal: AbortSignal) => Promise<HTMLElement>} */
  async function open(name, signal) {
    shown = "";
    const tool = await load(name);
    shown = compact(tool);
    return toolPage(tool, signal);
  }
  const view = browser({ noun: "tool", open, blank }, signal);
  let isFirst = true;
  async function onCatalog() {
    view.setGroups(groups());
    const name = !isFirst && param("name");
    isFirst = false;
    // A change to another tool leaves the user's place in this one's form alone.
    if (name && shown !== (await load(name).then(compact, () => undefined))) view.reopen();
  }
  watch("catalog", onCatalog, signal);
  return view;
}
