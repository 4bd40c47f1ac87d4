// `export` and `lint`, judged by the offline checkers in the providers' own SDKs.

import assert from "node:assert/strict";
import { execFile, execFileSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { before, describe, it } from "node:test";
import { crc32, deflateSync } from "node:zlib";

import { transformJSONSchema } from "@anthropic-ai/sdk/lib/transform-json-schema";
import { toStrictJsonSchema } from "openai/lib/transform";

import { program } from "../setup/programs.js";
import { python, root, skipUnless } from "../setup/repository.js";
import { scratchFolder } from "../setup/scratch.js";
import { overStdio } from "../setup/servers.js";
import { typeErrors } from "../setup/typescript.js";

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
function corpus(title, { source, count, strict, calls, skip = false }) {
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

    it("are declared in TypeScript that takes the right calls, and no wrong one", async () => {
      const { stdout } = await run(...(await source()), "export", "typescript");
      const { right, wrong } = calls();
      const refused = wrong.map((line) => `// @ts-expect-error\n${line}`);
      const script = [...right, ...refused, "export {};"].join(";\n");
      assert.equal(typeErrors({ "tools.d.ts": stdout, "script.mts": script }), "");
    });

    it("pass the Python SDKs of all four providers", () => {
      assert.deepEqual(pythonFaults(exports).flat(), []);
    });
  });
}

corpus("the workspace tools", {
  source: () => ["--workspace", scratch],
  count: 10,
  strict: 10,
  calls: () => ({
    right: [
      '(await tools.read_file({path: "a", limit: 3})).text.trim()',
      'tools.grep({pattern: "a"})',
    ],
    wrong: [
      "tools.read_file()",
      "tools.read_file({path: 1})",
      'tools.grep({pattern: "a", x: 1})',
      "tools.nothing({})",
    ],
  }),
});

/** A value that fits one of GitHub's schemas, with every optional key. */
function sample(schema) {
  const choice = (schema.oneOf ?? schema.anyOf)?.[0];
  if (choice) return sample(choice);
  if (schema.enum) return schema.enum[0];
  if ("const" in schema) return schema.const;
  const type = [schema.type].flat()[0];
  if (type === "array") return [sample(schema.items ?? {})];
  if (type !== "object") return { string: "a", boolean: true, null: null }[type] ?? 1;
  const keys = Object.entries(schema.properties ?? {});
  return Object.fromEntries(keys.map(([key, value]) => [key, sample(value)]));
}

/** A right call of each tool, one without each required key, and one with each string a number. */
function sampleCalls(tools) {
  const [right, wrong] = [[], []];
  for (const { name, inputSchema: schema } of tools) {
    const call = (args) => `tools.${name}(${JSON.stringify(args)})`;
    const args = sample(schema);
    right.push(call(args));
    for (const key of schema.required ?? []) wrong.push(call({ ...args, [key]: undefined }));
    for (const [key, { type }] of Object.entries(schema.properties ?? {})) {
      if (type === "string") wrong.push(call({ ...args, [key]: 1 }));
    }
  }
  return { right, wrong };
}

const github = join(root, "../shared/data/github-tools.json");
corpus("the tools of GitHub's MCP server", {
  source: () => importing(github),
  count: 117,
  strict: 110,
  calls: () => sampleCalls(JSON.parse(readFileSync(github, "utf8"))),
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
  literals: {
    properties: {
      size: { enum: ['5"', "a\nb", ""] },
      name: { ...text, pattern: "^[\\p{L}\\p{N}_ .()-]+$" },
    },
  },
  nothing: {},
};
corpus("awkward schemas", {
  source: () => importingSchemas("awkward", awkward),
  count: 7,
  strict: 6,
  calls: () => ({
    right: [
      'tools["tree.grow"]({stem: {next: {next: {}}}})',
      'tools.choose({bed: "a"}); tools.choose({row: 1})',
      'tools.keys({"height<": "a", "tags[]": ["b"]})',
      'tools.values({mixed: null, fixed: 2, either: 1, pair: ["a", true]})',
      "tools.loose({extra: 1, grid: [[1]], map: {a: 1}})",
      String.raw`tools.literals({size: "a\nb"})`,
      "tools.nothing()",
    ],
    wrong: [
      'tools["tree.grow"]({stem: {next: {next: 1}}})',
      "tools.choose({})",
      'tools.keys({"tags[]": [1]})',
      "tools.values({mixed: 2})",
      "tools.values({fixed: 3})",
      'tools.values({pair: ["a", true, 1]})',
      "tools.values({pair: [true]})",
      "tools.loose({map: 1})",
      'tools.literals({size: "5"})',
    ],
  }),
});

it("TypeScript keeps apart types of one name, and keeps descriptions as text", async () => {
  const description = "a */ b \u2028 c /* d\n@ts-expect-error";
  const holding = (type) => ({
    type: "object",
    properties: { box: { $ref: "#/$defs/class", description }, self: { $ref: "#" } },
    required: ["box"],
    $defs: {
      class: { type: "object", additionalProperties: { $ref: "#/$defs/Event" } },
      Event: { type, description },
    },
  });
  const tools = [
    { name: "new", description, inputSchema: holding("string"), outputSchema: holding("number") },
    { name: "2-go", description, inputSchema: holding("boolean") },
    { name: "delete", description, inputSchema: holding("string") },
  ];
  const file = join(scratch, "clashes.json");
  writeFileSync(file, JSON.stringify(tools));
  const { stdout } = await run(...(await importing(file)), "export", "typescript");
  const script = `export const n: number = (await tools.new({box: {a: "b"}})).data.box.a;
    tools["2-go"]({box: {a: true}, self: {box: {}}});
    tools.delete({box: {a: "b"}});
    // @ts-expect-error
    tools["2-go"]({box: {a: "b"}});
    // @ts-expect-error
    tools.delete({box: {}, self: {box: {a: 1}}});`;
  assert.equal(typeErrors({ "tools.d.ts": stdout, "script.mts": script }), "");
  assert.equal(stdout.match(/type \$Event.* = string;/g).length, 1);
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

describe("patterns for OpenAI", () => {
  const portable = ["^[a-z0-9_-]{1,200}$", "^(?:a|b)+?\\.\\d*$", "^[\\w\\-.]+\\/\\u00e9$"];
  const foreign = ["^[\\p{L}\\p{N}_ .()-]+$", "(?<n>a)", "a\\z", "\\u{e9}", "(?<=a+)b"];

  it("are sent only if Python compiles them", async () => {
    const pieces = String.raw`a z ! - - [ [ ] ] [^ ( ) (?: (?i) (?<n> ^ $ * + ? {2} {1,} | . && \d
      \w \b \z \pL \x41 \x{41} \u0041 \- \] \/ \e \cA \1 [:alpha:]`.split(/\s+/);
    let seed = 7;
    const below = (bound) => (seed = (seed * 48_271) % 2_147_483_647) % bound;
    const random = () => Array.from({ length: 1 + below(6) }, () => pieces[below(pieces.length)]);
    const patterns = [...portable, ...foreign];
    while (patterns.length < 2000) patterns.push(random().join(""));
    const schemas = patterns.map((pattern, n) => [
      `t${n}`,
      { properties: { a: { ...text, pattern } } },
    ]);
    const source = await importingSchemas("patterns", Object.fromEntries(schemas));
    for (const flags of [[], ["--strict"]]) {
      const tools = JSON.parse((await run(...source, "export", "openai", ...flags)).stdout);
      assert.deepEqual(pythonFaults([{ target: "openai", tools }]), [[]]);
      const sent = tools.flatMap(({ parameters }) => parameters.properties.a.pattern ?? []);
      assert.deepEqual(sent.slice(0, portable.length), portable);
      assert.ok(sent.length > 100, `only ${sent.length} were sent`);
    }
  });

  it("fail the check if they are sent as they were written", () => {
    const tools = foreign.map((pattern) => {
      const parameters = { type: "object", properties: { a: { ...text, pattern } } };
      return { type: "function", name: "t", strict: false, parameters };
    });
    assert.equal(pythonFaults([{ target: "openai", tools }])[0].length, foreign.length);
  });
});

function answer(source, target, calls, ...flags) {
  const input = JSON.stringify(calls);
  return JSON.parse(
    execFileSync(command, [...source, "answer", target, ...flags], { ...options, input }),
  );
}

it("with scripts, a search gives TypeScript signatures, of listed tools too", () => {
  const source = ["--workspace", scratch, "--defer", "grep", "--code"];
  for (const query of ["grep", "glob"]) {
    const use = { type: "tool_use", id: "1", name: "tool_search", input: { query, limit: 1 } };
    const signature = String.raw`^/\*\* .+ \*/\ntools\.${query}\(args: {.* pattern: string;.*\): Promise<`;
    assert.match(answer(source, "anthropic", use).content, RegExp(signature));
  }
});

it("Chat Completions gets 128 of 129 tools, and finds the last by searching", async () => {
  const schemas = Array.from({ length: 129 }, (_, n) => [n < 128 ? `t${n}` : "prune", {}]);
  const source = await importingSchemas("many", Object.fromEntries(schemas));
  const { stdout, stderr } = await run(...source, "export", "openai-chat");
  assert.equal(JSON.parse(stdout).length, 128);
  assert.match(stderr, /^warning: prune: deferred: .* 128 tools.*--defer\.$/m);
  const search = { name: "tool_search", arguments: '{"query": "prune"}' };
  const { content } = answer(source, "openai-chat", {
    id: "1",
    type: "function",
    function: search,
  });
  assert.match(content, /"name":"prune"/);
});

describe("--defer-loading", () => {
  const workspace = ["--workspace", scratch, "--defer", "read_*", "--defer", "grep"];
  const exported = async (...args) => JSON.parse((await run(...args, "--defer-loading")).stdout);

  it("declares deferred tools and the API's search, as the SDKs' types have them", async () => {
    const check = (anthropic, openai) => {
      const text = `import type Anthropic from "@anthropic-ai/sdk";
        import type OpenAI from "openai";
        export const a: Anthropic.ToolUnion[] = ${JSON.stringify(anthropic)};
        export const o: OpenAI.Responses.Tool[] = ${JSON.stringify(openai)};`;
      return typeErrors({ "tools.mts": text }, "--skipLibCheck");
    };
    const anthropic = await exported(...workspace, "export", "anthropic");
    const openai = await exported(...workspace, "export", "openai", "--strict");
    for (const tools of [anthropic, openai]) {
      const names = (keep) => tools.filter(keep).map((tool) => tool.name);
      assert.deepEqual(names((tool) => tool.defer_loading).sort(), ["grep", "read_file"]);
      assert.deepEqual(
        names((tool) => /^tool_(search|call)$/.test(tool.name)),
        [],
      );
      assert.match(tools.at(-1).type, /^tool_search/);
    }
    assert.equal(check(anthropic, openai), "");
    assert.match(check(openai, anthropic), /tools\.mts\(3,.*tools\.mts\(4,/s);
  });

  it("lets answer run a deferred tool by its declared name and keys", async () => {
    const schemas = { "a.b": { properties: { "height<": { type: "integer", maximum: 3 } } } };
    const source = [...(await importingSchemas("deferred", schemas)), "--defer", "*"];
    const [{ name, input_schema: schema }] = await exported(...source, "export", "anthropic");
    const [key] = Object.keys(schema.properties);
    assert.notEqual(key, "height<");
    const use = { type: "tool_use", id: "1", name, input: { [key]: 4 } };
    assert.match(answer(source, "anthropic", use, "--defer-loading").content, /height<.*at most 3/);

    writeFileSync(join(scratch, "note"), "sown");
    const call = { type: "function_call", call_id: "1", name: "read_file", namespace: "read_file" };
    call.arguments = '{"path": "note"}';
    assert.match(answer(workspace, "openai", call, "--defer-loading").output, /sown/);
  });

  it("changes nothing with no deferred tool, or where the API's search cannot serve", async () => {
    for (const [source, target, warning] of [
      [["--workspace", scratch], "openai", /^$/],
      [workspace, "bedrock", /bedrock has no tool search/],
      [[...workspace, "--code"], "anthropic", /^warning: tool_search: .* no signatures/],
    ]) {
      const { stdout, stderr } = await run(...source, "export", target, "--defer-loading");
      assert.equal(stdout, (await run(...source, "export", target)).stdout);
      assert.match(stderr, warning);
    }
  });
});

describe("an image in a result", () => {
  /** A black PNG. The header may claim other rows than it has. */
  function png(width, height, rows = height) {
    const number = (value) => Buffer.from(value.toString(16).padStart(8, "0"), "hex");
    const chunk = (name, data) => {
      const body = Buffer.concat([Buffer.from(name), data]);
      return Buffer.concat([number(data.length), body, number(crc32(body))]);
    };
    return Buffer.concat([
      Buffer.from("\x89PNG\r\n\x1a\n", "latin1"),
      chunk("IHDR", Buffer.concat([number(width), number(height), Buffer.from([8, 0, 0, 0, 0])])),
      chunk("IDAT", deflateSync(Buffer.alloc((width + 1) * rows))),
      chunk("IEND", Buffer.alloc(0)),
    ]);
  }

  function gif(frames) {
    const frame = "21f90400000000002c0000000001000100000202440100";
    return Buffer.from(`47494638396101000100800000000000ffffff${frame.repeat(frames)}3b`, "hex");
  }

  /** The results of reading a file so many times in one turn. */
  function read(target, file, times = 1) {
    writeFileSync(join(scratch, "shot"), file);
    const [name, input] = ["read_file", { path: "shot" }];
    const call = {
      anthropic: { type: "tool_use", id: "1", name, input },
      bedrock: { toolUse: { toolUseId: "1", name, input } },
      gemini: { functionCall: { name, args: input } },
      openai: { type: "function_call", call_id: "1", name, arguments: JSON.stringify(input) },
    }[target];
    return answer(["--workspace", scratch], target, Array(times).fill(call));
  }

  function size(base64) {
    const file = Buffer.from(base64, "base64");
    return [file.readUInt32BE(16), file.readUInt32BE(20)];
  }

  it("is scaled to what Claude takes among many, and the model is told", () => {
    const [caption, image] = read("anthropic", png(1280, 9000))[0].content;
    assert.match(caption.text, /\n\[image scaled from 1280x9000 to 284x2000 pixels\]$/);
    assert.deepEqual(size(image.source.data), [284, 2000]);
    const { content } = read("bedrock", png(2001, 1))[0].toolResult;
    assert.deepEqual(size(content[1].image.source.bytes), [2000, 1]);
  });

  it("is left as it is where it fits", () => {
    const [edge, tall] = [png(2000, 1), png(1, 9000)];
    assert.equal(read("anthropic", edge)[0].content[1].source.data, edge.toString("base64"));
    assert.ok(read("openai", tall)[0].output[1].image_url.endsWith(tall.toString("base64")));
  });

  it("is written anew if its file is too large", () => {
    const padded = Buffer.concat([png(8, 8), Buffer.alloc(4_000_000)]);
    const { data } = read("anthropic", padded)[0].content[1].source;
    assert.deepEqual([size(data), data.length < 1000], [[8, 8], true]);
  });

  it("is a PNG where such a GIF is refused", () => {
    assert.match(read("openai", gif(1))[0].output[1].image_url, /^data:image\/gif/);
    assert.match(read("openai", gif(2))[0].output[1].image_url, /^data:image\/png/);
    const { parts } = read("gemini", gif(1))[0].functionResponse;
    assert.equal(parts[0].inlineData.mimeType, "image/png");
  });

  it("is described if it is damaged, or too large to decode", () => {
    assert.match(read("anthropic", png(9, 9, 1))[0].content, /\] Not shown: it is damaged\.$/);
    const [{ content }] = read("anthropic", png(60_000, 60_000, 1));
    assert.match(content, /\] Not shown: it is 60000x60000 pixels/);
  });

  it("is described once a turn has 20 on Bedrock", () => {
    const contents = read("bedrock", png(1, 1), 21).map(({ toolResult }) => toolResult.content);
    assert.equal(contents.flat().filter((block) => block.image).length, 20);
    assert.match(contents[20][0].text, /Not shown: this turn has too many images/);
  });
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
    assert.equal(
      exported.stderr,
      `warning: tag: not strict: at extra, ${reason}. Give it a type.\n`,
    );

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
    assert.match(stderr, /^warning: never: not exported: its schema accepts no call\. \w.*\.\n$/);
  });
});
