// A child whose pipes belong to a worker thread, so that this thread can block on its answer.

import { MessageChannel, Worker, receiveMessageOnPort } from "node:worker_threads";

import { fault } from "./program.js";

/** @import { Report, Start } from "./child.js" */

/** @type {Start} */
export function startChildInThread(program, report) {
  const { port1: port, port2 } = new MessageChannel();
  const posted = new Int32Array(new SharedArrayBuffer(4));
  const worker = new Worker(new URL("./relay.js", import.meta.url), {
    workerData: { program, port: port2, posted },
    transferList: [port2],
    // The host's loaders and flags are not for this thread.
    execArgv: [],
  });
  let hasEnded = false;

  /** @param {Report} received */
  function take(received) {
    if (hasEnded) return;
    hasEnded = "ended" in received;
    if (hasEnded) port.close();
    report(received);
  }

  port.on("message", take);
  worker.on("error", (error) => take({ ended: fault(program, error), stderr: "" }));
  worker.unref();

  return {
    send: (line) => port.postMessage(line),
    hold: (isBusy) => (isBusy ? port.ref() : port.unref()),
    stop: () => port.postMessage(null),
    wait(timeoutMs) {
      // Read first: a report that is posted after this makes the wait return at once.
      const count = Atomics.load(posted, 0);
      const received = receiveMessageOnPort(port);
      if (received) take(received.message);
      else Atomics.wait(posted, 0, count, timeoutMs);
    },
  };
}
