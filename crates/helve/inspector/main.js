// The frame of the page: navigation, the theme, the connection, and the current view.

import { hasCredential, signIn } from "./api.js";
import { fill, h } from "./dom.js";
import { showQuestions } from "./questions.js";
import { href, viewName } from "./route.js";
import { follow, state, watch } from "./state.js";
import { callsView } from "./views/calls.js";
import { promptsView, resourcesView } from "./views/content.js";
import { jobsView } from "./views/jobs.js";
import { toolsView } from "./views/tools.js";
import { attempt, empty, loading, toasts } from "./widgets.js";

const VIEWS = [
  { name: "tools", title: "Tools", make: toolsView },
  { name: "resources", title: "Resources", make: resourcesView },
  { name: "prompts", title: "Prompts", make: promptsView },
  { name: "jobs", title: "Jobs", make: jobsView },
  { name: "calls", title: "Calls", make: callsView },
];
const CONNECTIONS = {
  connecting: "Connecting",
  live: "Live",
  lost: "Disconnected",
  refused: "Locked",
};
const THEME = "helve-theme";

const links = VIEWS.map(({ name, title }) => h("a", { href: href(name) }, title));
const nav = h("nav", { "aria-label": "Views" }, links);
const program = h("strong", {}, "Helve");
const status = h("span", { role: "status" });
const banner = h("div", { role: "alert" });
const main = h("main", {}, loading());

/** @type {{name: string, view: import("./route.js").View, life: AbortController} | undefined} */
let current;

function route() {
  const index = Math.max(
    0,
    VIEWS.findIndex(({ name }) => name === viewName()),
  );
  const { name, title, make } = VIEWS[index];
  links.forEach((link, at) => (link.ariaCurrent = at === index ? "page" : null));
  document.title = `${title} · ${state.catalog.name} · Helve inspector`;
  if (current?.name === name) return current.view.update?.();
  current?.life.abort();
  const life = new AbortController();
  current = { name, life, view: make(life.signal) };
  fill(main, current.view.node);
}

function showConnection() {
  const { connection } = state;
  status.className = `connection ${connection}`;
  fill(status, CONNECTIONS[connection]);
  const lost =
    "The program does not answer. If you started it again, open the new address that it printed.";
  fill(banner, connection === "lost" && h("p", { class: "notice bad" }, lost));
  nav.hidden = connection === "refused";
  if (connection === "live" && !current) route();
  if (connection !== "refused") return;
  current?.life.abort();
  current = undefined;
  const advice = [
    "Open the whole address that the program printed, with its ",
    h("code", {}, "#token="),
    ". Each start has a new one.",
  ];
  fill(main, empty("This page needs its token", ...advice));
}

function themePicker() {
  const options = ["System", "Light", "Dark"].map((name) => h("option", {}, name));
  const select = h("select", { "aria-label": "Theme" }, options);
  const apply = () => (document.documentElement.dataset.theme = select.value.toLowerCase());
  select.value = localStorage.getItem(THEME) ?? "System";
  select.addEventListener("input", () => {
    localStorage.setItem(THEME, select.value);
    apply();
  });
  apply();
  return select;
}

/** @param {KeyboardEvent} event */
function searchOnSlash(event) {
  const isTyping =
    event.target instanceof Element && event.target.closest("input, textarea, select, dialog");
  const search = main.querySelector("input[type=search]");
  if (event.key !== "/" || isTyping || !(search instanceof HTMLInputElement)) return;
  event.preventDefault();
  search.focus();
  search.select();
}

const brand = h(
  "div",
  { class: "brand" },
  h("img", { src: "/icon.svg", alt: "" }),
  program,
  h("span", {}, "inspector"),
);
fill(
  document.body,
  h("header", { class: "top" }, brand, nav, h("div", { class: "row" }, status, themePicker())),
  banner,
  main,
  toasts,
);
addEventListener("keydown", searchOnSlash);
addEventListener("hashchange", () => (hasCredential() ? location.reload() : current && route()));
watch("connection", showConnection);
watch("catalog", () => fill(program, state.catalog.name || "Helve"));
showQuestions();
await attempt(signIn);
follow();
