// `export` and `lint`, judged by the offline checkers in the providers' own SDKs.

import assert from "node:assert/strict";
import { execFile, execFileSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { before, describe, it } from "node:test";

import { transformJSONSchema } from "@anthropic-ai/sdk/lib/transform-json-schema";
import { toStrictJsonSchema } from "openai/lib/transform";

import { program } from "../setup/programs.js";
import { python, root, skipUnless } from "../setup/repository.js";
import { scratchFolder } from "../setup/scratch.js";
import { overStdio } from "../setup/servers.js";

const command = program("helve");
const scratch = scratchFolder();
const options = { env: { HOME: scratch }, maxBuffer: 64 << 20, timeout: 300_000 };

const TARGETS = ["openai", "openai-chat", "anthropic", "gemini", "gemini-openapi", "bedrock"];

function run(...args) {
  return new Promise((resolve) => {
    execFile(command, args, options, (error, stdout, stderr) =>
      resolve({ status: error ? error.code : 0, stdout, stderr }),
    );
  });
}

/** The options that make `helve` import the tools of a JSON file. */
async function importing(file) {
  const server = join(root, "interop/peers/listed-tools.js");
  return (await overStdio([process.execPath, server, file])).options;
}

/** The same, for input schemas by their tools' names. */
function importingSchemas(title, schemas) {
  const file = join(scratch, `${title}.json`);
  const tools = Object.entries(schemas).map(([name, schema]) => ({
    name,
    description: "Does it.",
    inputSchema: { type: "object", ...schema },
  }));
  writeFileSync(file, JSON.stringify(tools));
  return importing(file);
}

const unwrapped = (tools) =>
  tools.flatMap((tool) => tool.functionDeclarations ?? tool.function ?? tool.toolSpec ?? tool);

function pythonFaults(exports) {
  const script = join(root, "interop/peers/provider_checkers.py");
  const input = JSON.stringify(exports);
  return JSON.parse(execFileSync(python, [script], { ...options, input, encoding: "utf8" }));
}

/** Exports `count` tools to every target, of which at least `strict` must be strict for OpenAI. */
function corpus(title, { source, count, strict, skip = false }) {
  describe(title, { skip }, () => {
    const exports = [];
    before(async () => {
      const chosen = await source();
      for (const target of TARGETS) {
        for (const flags of target.startsWith("gemini") ? [[]] : [[], ["--strict"]]) {
          const { status, stdout, stderr } = await run(...chosen, "export", target, ...flags);
          assert.equal(status, 0, stderr);
          exports.push({ target, isStrict: flags.length > 0, tools: JSON.parse(stdout), stderr });
        }
      }
    });
    const strictTools = (name) => {
      const { tools } = exports.find(({ target, isStrict }) => target === name && isStrict);
      return unwrapped(tools).filter((tool) => tool.strict);
    };

    it("all reach every target, under legal names", () => {
      for (const { target, tools } of exports) {
        const names = new Set(unwrapped(tools).map((tool) => tool.name));
        assert.equal(names.size, count, target);
        for (const name of names) assert.match(name, /^[A-Za-z_][\w-]{0,63}$/);
      }
    });

    it("are strict, or a warning says why not", () => {
      for (const { target, isStrict, tools, stderr } of exports) {
        const warned = new Set(stderr.match(/^warning: \S+: not strict: /gm));
        const loose = unwrapped(tools).filter((tool) => !tool.strict).length;
        assert.deepEqual(
          [warned.size, isStrict || loose],
          isStrict ? [loose, true] : [0, count],
          target,
        );
      }
    });

    it("pass OpenAI's TypeScript SDK unchanged", (test) => {
      for (const target of ["openai", "openai-chat"]) {
        const tools = strictTools(target);
        test.diagnostic(`${tools.length} of ${count} are strict for ${target}`);
        assert.ok(tools.length >= strict, `only ${tools.length} are strict`);
        for (const { parameters } of tools) {
          assert.deepEqual(toStrictJsonSchema(structuredClone(parameters)), parameters);
        }
      }
    });

    it("pass Anthropic's TypeScript SDK unchanged", () => {
      const tools = strictTools("anthropic");
      assert.ok(tools.length > 0 && tools.length <= 20, `${tools.length} are strict`);
      for (const { input_schema: schema } of tools) {
        assert.deepEqual(transformJSONSchema(schema), schema);
      }
    });

    it("pass the Python SDKs of all four providers", () => {
      assert.deepEqual(pythonFaults(exports).flat(), []);
    });
  });
}

corpus("the workspace tools", { source: () => ["--workspace", scratch], count: 9, strict: 9 });

const github = join(root, "../shared/data/github-tools.json");
corpus("the tools of GitHub's MCP server", {
  source: () => importing(github),
  count: 117,
  strict: 110,
  skip: skipUnless(
    existsSync(github),
    "../shared/data/github-tools.json is not beside the checkout",
  ),
});

const text = { type: "string" };
const awkward = {
  "tree.grow": {
    properties: { stem: { $ref: "#/$defs/Stem" } },
    $defs: { Stem: { properties: { next: { $ref: "#/$defs/Stem", description: "Above." } } } },
  },
  choose: {
    oneOf: [
      { properties: { bed: text }, required: ["bed"] },
      { properties: { row: { type: "integer", exclusiveMinimum: 0 } }, required: ["row"] },
    ],
  },
  keys: { properties: { "height<": text, "tags[]": { items: text, uniqueItems: true } } },
  values: {
    properties: {
      mixed: { enum: ["a", 1, null] },
      fixed: { const: 2 },
      either: { type: ["string", "number"], description: "Either.", "x-order": 1 },
      pair: { type: "array", prefixItems: [text, { type: "boolean" }], items: false },
    },
  },
  loose: { properties: { extra: true, grid: { type: "array" }, map: { type: "object" } } },
  nothing: {},
};
corpus("awkward schemas", {
  source: () => importingSchemas("awkward", awkward),
  count: 6,
  strict: 5,
});

it("the checkers refuse schemas that were not rewritten", () => {
  const parameters = { type: "object", ...awkward.loose };
  assert.throws(() => toStrictJsonSchema(structuredClone(parameters)));
  assert.throws(() => transformJSONSchema(parameters));
  const tool = { name: "t", description: "", strict: true };
  const faults = pythonFaults([
    { target: "openai", tools: [{ type: "function", ...tool, parameters }] },
    { target: "anthropic", tools: [{ ...tool, input_schema: parameters }] },
    { target: "gemini-openapi", tools: [{ functionDeclarations: [{ name: "t", parameters }] }] },
    { target: "bedrock", tools: [{ toolSpec: { ...tool, inputSchema: { json: parameters } } }] },
  ]);
  assert.deepEqual(
    faults.map((found) => found.length),
    [1, 1, 1, 1],
  );
});

describe("lint", () => {
  it("says what is lost, where, how to mend it, and the size of what export prints", async () => {
    const source = await importingSchemas("lint", { tag: { properties: { extra: true } } });
    const [plain, strict] = JSON.parse((await run(...source, "lint", "openai", "--json")).stdout);
    const exported = await run(...source, "export", "openai", "--strict");
    const bytes = Buffer.byteLength(exported.stdout.trimEnd());
    const reason = 'strict mode cannot say "any value"';
    assert.deepEqual(plain.notes, []);
    assert.deepEqual(strict, {
      target: "openai",
      strict: true,
      tools: 1,
      strict_tools: 0,
      bytes,
      notes: [
        { kind: "not_strict", tool: "tag", path: "extra", reason, remedy: "Give it a type." },
      ],
    });
    assert.equal(exported.stderr, `warning: tag: not strict: at extra, ${reason}.\n`);

    const { status, stdout } = await run(...source, "lint", "openai");
    const page = [
      `tag: not strict: at extra, ${reason}.`,
      "  on: openai --strict",
      "  to mend: Give it a type.",
      "",
      "TARGET                TOOLS  STRICT     BYTES",
      `openai                    1       -       ${bytes}`,
      `openai --strict           1       0       ${bytes}`,
      "",
    ];
    assert.deepEqual([status, stdout], [0, page.join("\n")]);
    assert.ok(readFileSync(join(root, "docs/providers.md"), "utf8").includes(stdout));
  });

  it("fails for a tool that cannot be exported, which costs export only that tool", async () => {
    const never = { properties: { a: false }, required: ["a"] };
    const source = await importingSchemas("never", { never, nothing: {} });
    assert.equal((await run(...source, "lint")).status, 1);
    const { status, stdout, stderr } = await run(...source, "export", "anthropic");
    assert.deepEqual([status, JSON.parse(stdout).map((tool) => tool.name)], [0, ["nothing"]]);
    assert.equal(stderr, "warning: never: not exported: its schema accepts no call.\n");
  });
});
