// An outcome: its text, data, images and other content.

import { h } from "./dom.js";
import { count } from "./format.js";
import { href } from "./route.js";
import { button, code, json, tabs } from "./widgets.js";

const BLOCKS_AT_ONCE = 30;

/**
 * @param {string} base64
 * @param {unknown} mimeType
 */
function media(base64, mimeType) {
  const type = String(mimeType ?? "binary");
  const size = count(Math.floor((base64.replace(/={1,2}$/, "").length * 3) / 4), "byte");
  const kind = /^(image|audio)\/[\w.+-]+$/.exec(type)?.[1];
  const src = `data:${type};base64,${base64}`;
  const save = { download: "content", href: `data:application/octet-stream;base64,${base64}` };
  return h(
    "figure",
    {},
    kind === "image" && h("img", { src, alt: `A result of type ${type}` }),
    kind === "audio" &&
      h("audio", { src, controls: true, "aria-label": `A result of type ${type}` }),
    h("figcaption", {}, `${type} · ${size} · `, h("a", save, "Save")),
  );
}

/**
 * @param {string} caption
 * @param {HTMLElement} node
 */
const captioned = (caption, node) =>
  h("div", { class: "stack tight" }, h("p", { class: "muted" }, caption), node);

/** @param {any} contents What a resource holds, in MCP's form. */
const resource = (contents) =>
  captioned(
    String(contents?.uri),
    contents?.blob
      ? media(String(contents.blob), contents.mimeType)
      : code("text", String(contents?.text ?? "")),
  );

/** @param {any} content One of MCP's blocks. */
function block(content) {
  switch (content?.type) {
    case "text":
      return code("text", String(content.text));
    case "image":
    case "audio":
      return media(String(content.data), content.mimeType);
    case "resource":
      return resource(content.resource);
    case "resource_link":
      return h(
        "p",
        {},
        "Resource ",
        h("a", { href: href("resources", { name: content.uri }) }, `${content.uri}`),
      );
    default:
      return json("content", content);
  }
}

/**
 * @param {any[]} items
 * @param {(item: any) => HTMLElement} show
 */
function inPieces(items, show) {
  const more = button("Show more content", extend);
  const node = h("div", { class: "stack" }, more);
  let shown = 0;
  function extend() {
    more.before(...items.slice(shown, (shown += BLOCKS_AT_ONCE)).map(show));
    more.hidden = shown >= items.length;
  }
  extend();
  return node;
}

/**
 * @param {import("./api.js").Outcome} outcome
 * @param {string} kind What was called.
 */
function contentOf({ text, content, data, isError }, kind) {
  if (kind === "resource" && Array.isArray(data?.contents))
    return inPieces(data.contents, resource);
  if (kind === "prompt" && Array.isArray(data?.messages)) {
    return inPieces(data.messages, (message) =>
      captioned(String(message?.role), block(message?.content)),
    );
  }
  if (content && !isError) return inPieces(content, block);
  if (!text) return h("p", { class: "muted" }, "The result has no text.");
  return h(
    "div",
    { class: `stack ${isError ? "is-error" : ""}` },
    code("text", text),
    content && inPieces(content, block),
  );
}

/**
 * @param {import("./api.js").Outcome} outcome
 * @param {string} [kind]
 */
export function outcomeView(outcome, kind = "tool") {
  const data = { key: "data", title: ["Data"], panel: () => json("data", outcome.data) };
  const entries = [
    {
      key: "text",
      title: [outcome.content || kind !== "tool" ? "Content" : "Text"],
      panel: () => contentOf(outcome, kind),
    },
    ...(outcome.data === undefined ? [] : [data]),
    { key: "raw", title: ["Raw"], panel: () => json("outcome", outcome) },
  ];
  return h(
    "div",
    { class: "outcome stack tight" },
    tabs("Forms of the result", entries),
    Boolean(outcome.omitted || outcome.dataOmitted) &&
      h("p", { class: "notice warn" }, "This result was cut to fit a limit."),
  );
}
