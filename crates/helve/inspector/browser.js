// A searchable list beside the chosen item's page. In a narrow window, one or the other.

import { fill, h, refill } from "./dom.js";
import { count } from "./format.js";
import { here, href, param, remember, viewName } from "./route.js";
import { failure, loading } from "./widgets.js";

/** @typedef {import("./dom.js").Child} Child */
/** @typedef {{key: string, name: string, summary?: string, mark?: Child}} Item */
/** @typedef {{name: string, mark?: Child, note?: Child, items: Item[]}} Group */

/** @param {Item} item */
function entryOf({ key, name, summary, mark }) {
  const link = h(
    "a",
    { href: href(viewName(), { name: key }), "data-key": key, tabindex: -1 },
    h("span", { class: "item-name" }, name),
    mark,
    summary && h("span", { class: "item-summary" }, summary),
  );
  return { key, link, name: name.toLowerCase(), text: `${name} ${summary ?? ""}`.toLowerCase() };
}

/**
 * @param {object} options
 * @param {string} options.noun
 * @param {(key: string, signal: AbortSignal) => Promise<HTMLElement> | HTMLElement} options.open
 * @param {() => HTMLElement} options.blank What is shown while nothing is chosen.
 * @param {AbortSignal} signal
 */
export function browser({ noun, open, blank }, signal) {
  const label = `Search ${noun}s`;
  const search = h("input", {
    type: "search",
    "aria-label": label,
    placeholder: label,
    "aria-keyshortcuts": "/",
    value: param("q"),
  });
  const tally = h("p", { class: "tally", role: "status" });
  const list = h("nav", { class: "items", "aria-label": `List of ${noun}s` }, loading());
  const page = h("div", { class: "page", tabindex: -1 });
  const back = h("a", { class: "back", href: href(viewName()) }, `← All ${noun}s`);
  const side = h(
    "aside",
    {},
    h("div", { class: "search" }, search, h("kbd", {}, "/")),
    tally,
    list,
  );
  const node = h("div", { class: "browser" }, side, h("div", { class: "pane" }, back, page));
  /** @type {(Group & {entries: ReturnType<typeof entryOf>[]})[]} */
  let groups = [];
  /** @type {HTMLAnchorElement[]} */
  let links = [];
  /** @type {string | undefined} */
  let chosen;
  let opened = new AbortController();

  /** The list is one stop for the Tab key. The arrows move within it. */
  function markChosen() {
    const current = links.find((link) => link.dataset.key === chosen);
    for (const link of list.querySelectorAll("[aria-current], a[tabindex='0']")) {
      link.removeAttribute("aria-current");
      link.setAttribute("tabindex", "-1");
    }
    current?.setAttribute("aria-current", "true");
    (current ?? links[0])?.setAttribute("tabindex", "0");
    return current;
  }

  function filter() {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const fits = (/** @type {string} */ text) => words.every((word) => text.includes(word));
    const rank = (/** @type {{name: string}} */ { name }) =>
      Number(fits(name)) + Number(name === words[0]);
    links = [];
    const sections = groups.map(({ name, mark, note, entries }) => {
      const found = entries.filter(({ text }) => fits(`${text} ${name.toLowerCase()}`));
      const shown = found.sort((a, b) => rank(b) - rank(a)).map(({ link }) => link);
      links = links.concat(shown);
      const heading = h("h2", {}, h("span", {}, name), mark);
      return (
        (shown.length > 0 || (note && words.length === 0)) && h("section", {}, heading, note, shown)
      );
    });
    const all = count(
      groups.reduce((sum, { items }) => sum + items.length, 0),
      noun,
    );
    fill(tally, words.length > 0 ? `${links.length.toLocaleString("en")} of ${all}` : all);
    refill(
      list,
      sections,
      links.length === 0 && words.length > 0 && h("p", { class: "muted" }, `No ${noun} matches.`),
    );
    markChosen();
  }

  /** Draws the chosen item's page again. */
  async function reopen() {
    opened.abort();
    opened = new AbortController();
    const either = AbortSignal.any([signal, opened.signal]);
    if (!chosen) return fill(page, blank());
    fill(page, loading());
    const content = await Promise.resolve(open(chosen, either)).catch(failure);
    if (!either.aborted) fill(page, content);
  }

  function update() {
    if (search.value !== param("q")) {
      search.value = param("q");
      filter();
    }
    chosen = param("name");
    node.classList.toggle("has-choice", chosen !== "");
    back.href = here({ name: undefined, tab: undefined });
    markChosen()?.scrollIntoView({ block: "nearest" });
    reopen();
  }

  search.addEventListener("input", () => {
    remember({ q: search.value });
    filter();
    list.scrollTop = 0;
  });
  list.addEventListener("click", (event) => {
    const link = links.find((it) => it.contains(/** @type {Node} */ (event.target)));
    if (!link) return;
    link.href = here({ name: link.dataset.key });
    page.focus({ preventScroll: true });
  });
  side.addEventListener("keydown", (event) => {
    const at = links.findIndex((link) => link === event.target);
    const step = Number(event.key === "ArrowDown") - Number(event.key === "ArrowUp");
    if (step) (at + step < 0 ? search : links[at + step])?.focus();
    else if (event.key === "Enter" && event.target === search) links[0]?.click();
    else return;
    event.preventDefault();
  });

  return {
    node,
    update,
    reopen,
    /** @param {Group[]} next */
    setGroups(next) {
      groups = next.map((group) => ({ ...group, entries: group.items.map(entryOf) }));
      filter();
      if (chosen === undefined)
        requestAnimationFrame(() => markChosen()?.scrollIntoView({ block: "center" }));
      if (!chosen) update();
    },
  };
}
