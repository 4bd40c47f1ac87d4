// The worker of thread.js. It takes lines for the child, or `null` to stop it.

import { workerData } from "node:worker_threads";

import { startChild } from "./child.js";
import { fault } from "./program.js";

/** @import { MessagePort } from "node:worker_threads" */
/** @import { Report } from "./child.js" */
/** @import { Program } from "./program.js" */

/** @type {{program: Program, port: MessagePort, posted: Int32Array}} */
const { program, port, posted } = workerData;

/** @param {Report} report */
function post(report) {
  port.postMessage(report);
  Atomics.add(posted, 0, 1);
  Atomics.notify(posted, 0);
}

try {
  const child = startChild(program, post);
  port.on("message", (line) => (line === null ? child.stop() : child.send(line)));
} catch (error) {
  // A blocked thread would not see this worker fail.
  post({ ended: fault(program, /** @type {Error} */ (error)), stderr: "" });
}
