// The README's example as an MCP server.

import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";

import { clients } from "../setup/clients.js";
import { program } from "../setup/programs.js";

const server = { command: program("words"), args: ["serve"] };

for (const client of clients) {
  describe(`words serve, with the ${client.name}`, () => {
    let connection;
    before(async () => (connection = await client.connect(server)));
    after(() => connection?.close());

    it(`negotiates ${client.revision}`, () => {
      assert.equal(connection.revision, client.revision);
    });

    it("lists the tool with its schema and its effect", async () => {
      const [tool, ...others] = await connection.listTools();
      assert.deepEqual(others, []);
      assert.equal(tool.name, "repeat");
      assert.equal(tool.description, "Repeat a word.");
      assert.equal(tool.annotations.readOnlyHint, true);
      assert.deepEqual(tool.inputSchema, {
        type: "object",
        properties: {
          word: {
            type: "string",
            description: "The word to repeat.",
            minLength: 1,
            maxLength: 200,
          },
          times: {
            type: "integer",
            description: "How often. Twice when omitted.",
            minimum: 1,
            maximum: 10,
          },
        },
        required: ["word"],
        additionalProperties: false,
      });
    });

    for (const [behaviour, args, text] of [
      ["calls the tool", { word: "ho", times: 3 }, "ho ho ho"],
      ["lets an optional argument be left out", { word: "żółw 🐢" }, "żółw 🐢 żółw 🐢"],
      ["repairs a number sent as text", { word: "ho", times: "1" }, "ho"],
    ]) {
      it(behaviour, async () => {
        const result = await connection.callTool("repeat", args);
        assert.deepEqual(result.content, [{ type: "text", text }]);
        assert.ok(!result.isError);
      });
    }

    it("reports every problem of a bad call as a result", async () => {
      const result = await connection.callTool("repeat", { tiems: 3, word: "" });
      const text = [
        "invalid_input: repeat was not run; its arguments have 2 problems.",
        '- tiems: unknown key. Did you mean "times"? Accepted keys: word, times.',
        "- word: must be at least 1 character long.",
      ].join("\n");
      assert.deepEqual(result.content, [{ type: "text", text }]);
      assert.equal(result.isError, true);
    });

    it("answers an unknown tool with a protocol error that suggests a name", async () => {
      await assert.rejects(connection.callTool("repeet", {}), {
        code: -32602,
        message: /unknown_tool: .*repeet.*repeat/,
      });
    });
  });
}
