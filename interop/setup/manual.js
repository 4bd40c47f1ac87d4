// The manual as data: its pages, with their fenced blocks, links and anchors.

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

import { root } from "./repository.js";

const FENCE = /^```(\S*)\n(.*?)^```$/gms;

/**
 * @typedef {object} Page
 * @property {string} path From the repository's root.
 * @property {{language: string, text: string}[]} blocks
 * @property {string[]} links
 * @property {string[]} anchors
 */

/** @type {Page[]} */
export const pages = [
  "README.md",
  "ARCHITECTURE.md",
  "CHANGELOG.md",
  "CONTRIBUTING.md",
  ...readdirSync(join(root, "docs")).map((name) => `docs/${name}`),
]
  .filter((path) => path.endsWith(".md"))
  .map(read);

/**
 * @param {string} path
 * @returns {Page}
 */
function read(path) {
  const whole = readFileSync(join(root, path), "utf8");
  const prose = whole.replace(FENCE, "");
  const links = prose.replace(/`[^`]*`/g, "").matchAll(/\]\(([^)\s]+)\)/g);
  return {
    path,
    blocks: [...whole.matchAll(FENCE)].map(([, info, text]) => ({
      language: info.split(",")[0],
      text,
    })),
    links: [...links].map((match) => match[1]),
    anchors: [...prose.matchAll(/^#+ (.*)/gm)].map((match) => anchor(match[1])),
  };
}

/**
 * The anchor that GitHub gives a heading.
 * @param {string} heading
 */
function anchor(heading) {
  return heading
    .toLowerCase()
    .replace(/[^\p{L}\p{N}_ -]/gu, "")
    .replaceAll(" ", "-");
}

/**
 * The commands of a `console` block, each with the output that the page shows. A command starts at
 * `$ `, and goes on after a final `\` or `|`, and to the `EOF` of a here-document.
 * @param {string} text
 * @returns {{command: string, shown: string}[]}
 */
export function steps(text) {
  return text
    .split(/^\$ /m)
    .slice(1)
    .map((step) => {
      const [command] = step.match(/^.*<<'EOF'\n[^]*?\nEOF\n|^(?:.*[\\|]\n)*.*\n/) ?? [step];
      return { command: command.trimEnd(), shown: step.slice(command.length).trimEnd() };
    });
}
