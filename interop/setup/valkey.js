// A Valkey server on loopback.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";

import { freePorts } from "./nginx.js";
import { root } from "./repository.js";
import { scratchFolder } from "./scratch.js";

const folders = [...(process.env.PATH ?? "").split(":"), join(root, "interop/.valkey/bin")];
/** The path of the server, if it is installed. */
export const valkey = folders.map((folder) => join(folder, "valkey-server")).find(existsSync);

export class Valkey {
  folder = scratchFolder("helve-valkey-");
  port = 0;
  /** @type {import("node:child_process").ChildProcess | undefined} */
  child;

  get url() {
    return `redis://127.0.0.1:${this.port}`;
  }

  /**
   * Starts it, or starts it again on the same port with what `SAVE` has saved.
   * @param {(port: string) => string[]} [listen] The options that say how it listens.
   */
  async start(listen = (port) => ["--port", port]) {
    this.port ||= (await freePorts(1))[0];
    const options = ["--bind", "127.0.0.1", "--save", "", ...listen(String(this.port))];
    const child = spawn(valkey ?? "valkey-server", options, { cwd: this.folder, env: {} });
    this.child = child;
    let log = "";
    await new Promise((resolve, reject) => {
      child.stdout.on("data", (chunk) => (log += chunk).includes("Ready to accept") && resolve(0));
      child.on("error", reject).on("exit", () => reject(new Error(`Valkey exited: ${log}`)));
    });
  }

  /**
   * The lines of a command's answer.
   * @param {string[]} command
   */
  run(...command) {
    const cli = join(dirname(valkey ?? ""), "valkey-cli");
    const line = ["-h", "127.0.0.1", "-p", String(this.port), ...command];
    return execFileSync(cli, line, { encoding: "utf8" }).trim().split("\n");
  }

  async kill() {
    if (!this.child?.pid || this.child.exitCode !== null || this.child.signalCode !== null) return;
    const exited = once(this.child, "exit");
    this.child.kill("SIGKILL");
    await exited;
  }
}
