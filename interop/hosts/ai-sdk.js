// The real AI SDK, with its own mock in the place of a model.

import { isStepCount, simulateReadableStream, streamText } from "ai";
import { MockLanguageModelV4 } from "ai/test";

export { generateText } from "ai";

/**
 * A model that makes the calls of each turn, and then says that it is done.
 * @param {import("../setup/agent-hosts.js").Call[][]} turns
 */
export function scriptedModel(turns) {
  let count = 0;
  const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };
  const replies = [...turns, []].map((calls) => ({
    content: calls.map(({ tool, arguments: args }) => ({
      type: "tool-call",
      toolCallId: `call_${count++}`,
      toolName: tool,
      input: typeof args === "string" ? args : JSON.stringify(args),
    })),
    finishReason: { unified: calls.length > 0 ? "tool-calls" : "stop" },
    usage,
    warnings: [],
  }));
  return new MockLanguageModelV4({
    doGenerate: async () => replies.shift(),
    async doStream() {
      const { content, finishReason } = replies.shift();
      const chunks = [...content, { type: "finish", finishReason, usage }];
      return { stream: simulateReadableStream({ chunks }) };
    },
  });
}

/**
 * Streams one prompt to its end, as `run` does for Pi and OMP. `output` is the part that the model
 * got. Other settings go to `streamText`.
 * @param {object} script
 * @param {import("../setup/agent-hosts.js").Call[][]} script.turns
 * @param {(event: any) => void} [script.user] Sees each event as it comes.
 */
export async function run({ turns, user, ...settings }) {
  const model = scriptedModel(turns);
  const stopWhen = isStepCount(turns.length + 1);
  const result = streamText({ model, stopWhen, prompt: "go", ...settings });
  const events = [];
  for await (const event of result.fullStream) {
    if (event.type === "error") throw event.error;
    events.push(event);
    user?.(event);
  }
  const request = model.doStreamCalls.at(-1);
  const parts = request.prompt.flatMap(({ role, content }) => (role === "tool" ? content : []));
  const answers = turns.flat().map((_, index) => {
    const mine = ({ type, toolCallId }) => type === "tool-result" && toolCallId === `call_${index}`;
    const output = parts.find(mine)?.output;
    const results = events.filter(mine);
    return {
      output,
      text: output?.value,
      isError: output?.type.startsWith("error-"),
      data: results.findLast((event) => !event.preliminary)?.output,
      updates: results.filter((event) => event.preliminary).map((event) => event.output),
    };
  });
  return { answers, request, events };
}
