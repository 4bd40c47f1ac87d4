// The table of calls that every host must answer alike, through the real Pi, OMP and AI SDK.
// What is asserted to differ is listed in docs/same-answer.md.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { before, describe, it } from "node:test";

import { bridge, omp, pi, run, skip } from "../setup/agent-hosts.js";
import { program } from "../setup/programs.js";
import { root } from "../setup/repository.js";

const table = JSON.parse(readFileSync(join(root, "crates/helve-testkit/tests/data/parity.json")));
const command = [program("parity_fixture")];

const long = "lorem ipsum dolor\n".repeat(4000);

/** Calls outside the table, which at least one host cannot carry. Where one can, it gives `text`. */
const beyond = [
  { name: "JSON that is cut off", tool: "repeat", arguments: '{"word": "ho", "times": 3' },
  { name: "JSON that is cut off, where no key is needed", tool: "forecast", arguments: '{"da' },
  { name: "an empty result", tool: "pick", arguments: { items: [""] }, text: "", isError: false },
  { name: "a long result", tool: "pick", arguments: { items: [long] }, text: long, isError: false },
  {
    name: "an integer above 2^53",
    tool: "lookup",
    arguments: '{"id": 9007199254740993}',
  },
];

const rounded = { text: /^invalid_input: .* the number 9007199254740992\.0\.$/s, isError: true };
const notFound = { text: /^Tool repaet not found$/, isError: true };

const hosts = [
  {
    name: "Pi",
    run: (turns) => run(pi, { turns, extensions: [bridge(pi, { command })] }),
    forced: {
      "an unknown tool": notFound,
      "JSON that is cut off": { text: /- word: is required but missing\.$/, isError: true },
      "JSON that is cut off, where no key is needed": {
        text: /^Invalid arguments for tool /,
        isError: true,
      },
      "an empty result": { text: /^\(no tool output\)$/, isError: false },
      "an integer above 2^53": rounded,
    },
  },
  {
    name: "OMP",
    run: (turns) => run(omp, { turns, extensions: [bridge(omp, { command })] }),
    forced: {
      "an unknown tool": notFound,
      "JSON that is cut off": { text: /^ho ho ho$/, isError: false },
      "JSON that is cut off, where no key is needed": { text: /^Frost /, isError: false },
      "a long result": { text: /^lorem .*elided.*dolor\n/s, isError: false },
      "an integer above 2^53": rounded,
    },
  },
  {
    name: "the AI SDK",
    async run(turns) {
      const sdk = await import("../hosts/ai-sdk.js");
      const { tools } = await import("../../crates/helve/js/src/ai.js");
      return sdk.run({ turns, tools: await tools({ command }) });
    },
    forced: {
      "an unknown tool": { text: /^AI_NoSuchToolError: .*'repaet'/, isError: true },
      "JSON that is cut off": { text: /^AI_InvalidToolInputError: /, isError: true },
      "JSON that is cut off, where no key is needed": {
        text: /^AI_InvalidToolInputError: /,
        isError: true,
      },
      "an integer above 2^53": rounded,
    },
  },
];

const calls = [...table, ...beyond];

it("docs/same-answer.md shows a row of the table", () => {
  const page = readFileSync(join(root, "docs/same-answer.md"), "utf8");
  const { tool, arguments: args, text } = table.find(({ name }) => name === "a misspelled key");
  assert.ok(page.includes(`\`${tool}\` with \`${JSON.stringify(args)}\``));
  assert.ok(page.includes(`\n${text}\n`));
});

for (const host of hosts) {
  describe(`the same answer in ${host.name}`, { skip }, () => {
    let answers;
    before(async () => ({ answers } = await host.run([table, beyond])));

    for (const [index, call] of calls.entries()) {
      const forced = host.forced[call.name];
      it(forced ? `${call.name} differs, as the host forces` : call.name, () => {
        const { text, isError } = answers[index];
        if (forced) {
          assert.match(text, forced.text);
          assert.equal(isError, forced.isError);
        } else {
          assert.deepEqual({ text, isError }, { text: call.text, isError: call.isError });
        }
      });
    }
  });
}
