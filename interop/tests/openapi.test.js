// The OpenAPI document, judged by a validator and used by a fuzzer.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { it } from "node:test";

import { program } from "../setup/programs.js";
import { python } from "../setup/repository.js";
import { scratchFolder } from "../setup/scratch.js";
import { listening } from "../setup/servers.js";

const [fixture, helve] = [program("plain_fixture"), program("helve")];
const token = "a-token-that-is-long-enough-for-the-guard";
const scratch = scratchFolder();

/** Starts a server on loopback for the length of a test, and returns its document's URL. */
async function serve(test, command, options) {
  const words = [command, ...options, "serve", "--http", "127.0.0.1:0"];
  const { url, stop } = await listening(words, { HELVE_HTTP_TOKEN: token });
  test.after(stop);
  return `${url}/openapi.json`;
}

/** Runs a Python tool with no proxy, configuration or credentials. Neither has telemetry. */
async function run(name, args) {
  const child = spawn(join(dirname(python), name), args, { cwd: scratch, env: { HOME: scratch } });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (output += text));
  const [status] = await once(child, "close");
  return { status, output };
}

async function read(url) {
  return (await fetch(url, { headers: { authorization: `Bearer ${token}` } })).json();
}

async function validate(document) {
  await writeFile(join(scratch, "openapi.json"), JSON.stringify(document));
  return run("openapi-spec-validator", ["--schema", "3.1", "openapi.json"]);
}

it("is valid with recursive, imported and broken schemas", async (test) => {
  const document = await read(await serve(test, fixture, []));
  const { status, output } = await validate(document);
  assert.equal(status, 0, output);

  document.components.schemas["draft-4.input"].properties.size.exclusiveMinimum = true;
  assert.notEqual((await validate(document)).status, 0, "the validator reads the tools' schemas");
});

it("is valid for the workspace tools", async (test) => {
  const document = await read(await serve(test, helve, ["--workspace", scratch]));
  assert.ok(document.paths["/tools/read_file"]);
  const { status, output } = await validate(document);
  assert.equal(status, 0, output);
});

it("describes every answer that schemathesis gets, and none is a 5xx", async (test) => {
  // Left out: that invalid data is refused (it may be repaired), and valid data accepted (a tool may fail).
  const checks = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
    "unsupported_method",
    "allow_header_conformance",
    "ignored_auth",
  ];
  const { status, output } = await run("schemathesis", [
    ...["run", await serve(test, fixture, ["--deny", "rig_*"])],
    ...["--header", `Authorization: Bearer ${token}`, "--checks", checks.join(",")],
    ...["--phases", "coverage,fuzzing", "--seed", "1", "--max-examples", "30"],
    ...["--suppress-health-check", "all", "--max-redirects", "0", "--no-color"],
  ]);
  assert.equal(status, 0, output);
  assert.match(output, /Tested: 10\b/);
  test.diagnostic(output.match(/\d+ generated.*/)[0]);
});
