// Objects that call the bridge as Pi, OMP and the AI SDK do, behind one interface.

import * as aiEntry from "../../../crates/helve/js/src/ai.js";
import * as ompEntry from "../../../crates/helve/js/src/omp.js";
import * as piEntry from "../../../crates/helve/js/src/pi.js";

function load(t, entry, options) {
  const tools = {};
  const handlers = {};
  entry.extension(options)({
    registerTool: (tool) => (tools[tool.name] = tool),
    on: (event, handler) => (handlers[event] = handler),
  });
  const close = () => handlers.session_shutdown();
  t.after(close);
  return { tools, handlers, close };
}

async function execute(tool, id, args, { signal, onProgress, ui }) {
  const onUpdate = onProgress && ((update) => onProgress(update.details));
  const context = { hasUI: Boolean(ui), ui };
  const { content, isError, details } = await tool.execute(id, args, signal, onUpdate, context);
  const text = content.flatMap((block) => block.text ?? []).join("\n");
  return { text, content, isError, ...details };
}

export async function pi(t, options) {
  const host = load(t, piEntry, options);
  host.call = async (name, args = {}, how = {}) => {
    try {
      args = host.tools[name].prepareArguments(args);
    } catch (error) {
      return { text: error.message, isError: true };
    }
    return execute(host.tools[name], "id", args, how);
  };
  return host;
}

export async function omp(t, options) {
  const host = load(t, ompEntry, options);
  let calls = 0;
  host.say = (id, name, args) => {
    const content = [{ type: "toolCall", id, name, arguments: args }];
    host.handlers.message_end({ message: { role: "assistant", content } });
  };
  host.call = (name, args = {}, how = {}) => {
    const id = `call_${calls++}`;
    host.say(id, name, args);
    // OMP at its worst: it has dropped every key.
    return execute(host.tools[name], id, {}, how);
  };
  return host;
}

export async function ai(t, options) {
  const tools = await aiEntry.tools(options);
  const close = () => aiEntry.close({ ...tools });
  t.after(close);
  async function call(name, args = {}, { signal, onProgress } = {}) {
    let last;
    for await (last of tools[name].execute(args, { abortSignal: signal, toolCallId: "id" })) {
      if ("progress" in last) onProgress?.(last);
    }
    return last;
  }
  return { tools, call, close };
}

export const hosts = [pi, omp, ai];
