// The entry for Pi.

import { agentTool, promptSections } from "./agent.js";
import { Client } from "./client.js";
import { named } from "./names.js";
import { defaultOptions, listSync, programOf } from "./program.js";
import { startChildInThread } from "./thread.js";

/** Pi makes these sections itself, from the tools that are active. */
const NATIVE_SECTIONS = ["snippets", "guidelines"];

/** @type {typeof import("../types/extension.js").extension} */
export function extension(options) {
  const program = programOf(options);
  return (api) => {
    const client = new Client(program, startChildInThread);
    for (const [name, definition] of named(listSync(program))) {
      api.registerTool({
        ...agentTool(client, name, definition),
        annotations: definition.annotations,
        promptSnippet: definition._meta["helve/snippet"],
        promptGuidelines: definition._meta["helve/guidelines"],
        executionMode: definition._meta["helve/effect"] === "read" ? "parallel" : "sequential",
        // The only hook before Pi coerces arguments and words its own errors. It is synchronous.
        prepareArguments: (/** @type {unknown} */ args) => client.checkSync(definition.name, args),
      });
    }

    const sectionsFor = promptSections(program);
    api.on("before_agent_start", async (event, context) => {
      const all = await sectionsFor(context);
      const texts = all.filter(({ kind }) => !NATIVE_SECTIONS.includes(kind)).map((s) => s.text);
      if (texts.length > 0) return { systemPrompt: [event.systemPrompt, ...texts].join("\n\n") };
    });
    api.on("session_shutdown", () => client.close());
  };
}

/** @type {typeof import("../types/extension.js").default} */
export default function helve(api) {
  extension(defaultOptions())(api);
}
