// Resources and prompts.

import { request } from "../api.js";
import { browser } from "../browser.js";
import { callView } from "../call.js";
import { h } from "../dom.js";
import { own } from "../json.js";
import { runner } from "../runner.js";
import { watch } from "../state.js";
import { button, empty, failure } from "../widgets.js";

/** @typedef {{name?: string, description?: string}} Named */
/**
 * @typedef {object} Content
 * @property {(Named & {uri: string})[]} resources
 * @property {(Named & {uriTemplate: string})[]} templates
 * @property {(Named & {name: string, arguments?: (Named & {name: string, required?: boolean})[]})[]} prompts
 * @property {unknown[]} errors
 */

const EXPRESSION = /\{([+#./;?&]?)([^}]*)\}/g;

/** @param {string} list */
const variablesOf = (list) => list.split(",").map((name) => name.replace(/\*$|:\d+$/, ""));

/**
 * A URI template of RFC 6570, filled in with strings.
 * @param {string} template
 * @param {unknown} values
 */
const expand = (template, values) =>
  template.replace(EXPRESSION, (_, operator, list) => {
    const encode = /[+#]/.test(operator) ? encodeURI : encodeURIComponent;
    const parts = variablesOf(list)
      .filter((name) => own(values, name) !== undefined)
      .map((name) => (/[;?&]/.test(operator) ? `${name}=` : "") + encode(own(values, name)));
    const separator = /[./;&]/.test(operator) ? operator : operator === "?" ? "&" : ",";
    return parts.length > 0 ? operator.replace("+", "") + parts.join(separator) : "";
  });

/** @param {(Named & {name: string, required?: boolean})[]} fields */
const schemaOf = (fields) => ({
  type: "object",
  properties: Object.fromEntries(
    fields.map(({ name, description }) => [name, { type: "string", description }]),
  ),
  required: fields.filter(({ required }) => required).map(({ name }) => name),
});

/**
 * @param {string} title
 * @param {Named | undefined} item
 * @param {HTMLElement} body
 */
function page(title, item, body) {
  const about = item?.description && h("p", { class: "prose" }, item.description);
  return h(
    "article",
    { class: "stack" },
    h("header", { class: "stack tight" }, h("h1", {}, title), about),
    body,
  );
}

/** @typedef {(content: Content, key: string, signal: AbortSignal) => HTMLElement} Opener */

/** @type {Opener} */
function openResource({ resources, templates }, uri, signal) {
  const template = templates.find(({ uriTemplate }) => uriTemplate === uri);
  if (template) {
    const fields = [...uri.matchAll(EXPRESSION)].flatMap(([, operator, list]) =>
      variablesOf(list).map((name) => ({ name, required: !/[?&]/.test(operator) })),
    );
    /** @param {unknown} values */
    const toRequest = (values) => ({ resource: expand(uri, values) });
    return page(
      uri,
      template,
      runner({ key: `resource ${uri}`, verb: "Read", schema: schemaOf(fields), toRequest }, signal)
        .node,
    );
  }
  const result = h("div");
  async function read() {
    const { id } = await request("calls", { resource: uri });
    result.replaceChildren(callView(id, signal, {}));
  }
  const listed = resources.find((it) => it.uri === uri);
  // Any link can name a resource, so one that is not listed waits for a click.
  if (listed) read().catch((error) => result.replaceChildren(failure(error)));
  return page(
    uri,
    listed,
    h("div", { class: "stack" }, h("div", {}, button("Read", read, { class: "primary" })), result),
  );
}

/** @type {Opener} */
function openPrompt({ prompts }, name, signal) {
  const prompt = prompts.find((it) => it.name === name);
  if (!prompt) return empty("No such prompt", `The program has no prompt named ${name}.`);
  /** @param {unknown} values */
  const toRequest = (values) => ({ prompt: name, arguments: values });
  const schema = schemaOf(prompt.arguments ?? []);
  return page(
    name,
    prompt,
    runner({ key: `prompt ${name}`, verb: "Get", schema, toRequest }, signal).node,
  );
}

/**
 * @param {string} noun
 * @param {(content: Content) => import("../browser.js").Group[]} groupsOf
 * @param {Opener} open
 * @param {AbortSignal} signal
 * @returns {import("../route.js").View}
 */
function contentView(noun, groupsOf, open, signal) {
  /** @type {Content} */
  const none = { resources: [], templates: [], prompts: [], errors: [] };
  let content = none;
  const blank = () =>
    groupsOf(content).some(({ items }) => items.length > 0)
      ? empty(`Choose a ${noun}`, "See it as an agent's host would get it.")
      : empty(`No ${noun}s`, `Neither the program nor its sources offer any ${noun}s.`);
  const view = browser({ noun, open: (key, signal) => open(content, key, signal), blank }, signal);
  async function load() {
    content = await request("content").catch((error) => ({ ...none, errors: [error] }));
    const errors = content.errors.map((error) => ({
      name: "Not listed",
      note: failure(error),
      items: [],
    }));
    if (!signal.aborted) view.setGroups([...errors, ...groupsOf(content)]);
  }
  watch("catalog", load, signal);
  return view;
}

/**
 * @param {string} key
 * @param {Named} named
 */
const item = (key, { name, description }) => ({
  key,
  name: name ?? key,
  summary: name === key ? description : key,
});

/** @param {AbortSignal} signal */
export const resourcesView = (signal) =>
  contentView(
    "resource",
    ({ resources, templates }) => [
      { name: "Resources", items: resources.map((it) => item(it.uri, it)) },
      { name: "Templates", items: templates.map((it) => item(it.uriTemplate, it)) },
    ],
    openResource,
    signal,
  );

/** @param {AbortSignal} signal */
export const promptsView = (signal) =>
  contentView(
    "prompt",
    ({ prompts }) => [{ name: "Prompts", items: prompts.map((it) => item(it.name, it)) }],
    openPrompt,
    signal,
  );
