// Helve replicas behind the system's nginx, with the configuration that is shipped.

import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { chmod, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";

import { root } from "./repository.js";
import { until } from "./waits.js";

const folders = [...(process.env.PATH ?? "").split(":"), "/usr/sbin"];
/** The path of nginx, if it is installed. */
export const nginx = folders.map((folder) => join(folder, "nginx")).find(existsSync);

/** @param {number} port */
const isHealthy = (port) =>
  fetch(`http://127.0.0.1:${port}/health`, { headers: { connection: "close" } }).then(
    (response) => response.ok,
    () => false,
  );

/**
 * Free ports below the range that the kernel hands out, so none is taken while a replica is down.
 * @param {number} count
 */
export async function freePorts(count) {
  const ports = [];
  for (let port = 20_000 + Math.floor(Math.random() * 10_000); ports.length < count; port++) {
    const probe = createServer().listen(port, "127.0.0.1");
    if (await once(probe, "listening").catch(() => false)) ports.push(port);
    await new Promise((done) => probe.close(done));
  }
  return ports;
}

/** Up to three replicas of one program, and nginx in front of them. */
export class Cluster {
  /** @type {import("node:child_process").ChildProcess[]} */
  replicas = [];
  /** @type {import("node:child_process").ChildProcess | undefined} */
  proxy;
  /** @type {number[]} */
  ports = [];
  port = 0;
  folder = "";

  /**
   * @param {string} program
   * @param {NodeJS.ProcessEnv} env
   * @param {{count?: number, shared?: string[], serve?: string[]}} [choices] How many replicas,
   *   and their options before and after `serve`.
   */
  constructor(program, env, choices) {
    this.choices = { count: 3, shared: [], serve: [], ...choices };
    this.program = program;
    this.env = env;
  }

  get url() {
    return `http://127.0.0.1:${this.port}`;
  }

  async start() {
    this.folder = await mkdtemp(join(tmpdir(), "helve-nginx-"));
    await chmod(this.folder, 0o755);
    [this.port, ...this.ports] = await freePorts(1 + this.choices.count);
    await Promise.all(this.ports.map((_, index) => this.startReplica(index)));
    await this.configure();
    this.proxy = spawn(nginx ?? "nginx", this.options(), { env: {}, stdio: "inherit" });
    await until(() => isHealthy(this.port), "nginx is up");
  }

  /** @param {number} index */
  async startReplica(index) {
    const audit = ["--audit-log", join(this.folder, `audit-${index}`)];
    const serve = ["serve", "--http", String(this.ports[index]), "--sessionless"];
    /** @type {import("node:child_process").StdioOptions} */
    const stdio = ["ignore", "ignore", "ignore"];
    const line = [...audit, ...this.choices.shared, ...serve, ...this.choices.serve];
    this.replicas[index] = spawn(this.program, line, { env: this.env, stdio });
    await until(() => isHealthy(this.ports[index]), "the replica is up");
  }

  /**
   * Sends SIGTERM, and gives the exit status.
   * @param {number} index
   */
  async stopReplica(index) {
    const exited = once(this.replicas[index], "exit");
    this.replicas[index].kill("SIGTERM");
    return (await exited)[0];
  }

  /**
   * The lines of a replica's audit log.
   * @param {number} index
   * @returns {Promise<{tool: string, code: string}[]>}
   */
  async audit(index) {
    const log = await readFile(join(this.folder, `audit-${index}`), "utf8");
    return log
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  }

  /**
   * Reloads nginx with one replica marked down, or with none, and waits until that holds.
   * @param {number} [down]
   */
  async reload(down) {
    const workers = async () => {
      const pid = this.proxy?.pid;
      return (await readFile(`/proc/${pid}/task/${pid}/children`, "utf8")).trim().split(" ");
    };
    const before = await workers();
    await this.configure(down);
    await promisify(execFile)(nginx ?? "nginx", [...this.options(), "-s", "reload"], { env: {} });
    // An old worker that is shutting down takes no new request, and still finishes its own.
    const isRetired = (/** @type {string} */ pid) =>
      readFile(`/proc/${pid}/cmdline`, "utf8").then(
        (title) => title === "" || title.includes("shutting down"),
        () => true,
      );
    await until(
      async () => (await Promise.all(before.map(isRetired))).every(Boolean),
      "nginx has reloaded",
    );
  }

  /** @param {number} [down] */
  async configure(down) {
    let shipped = await readFile(join(root, "deploy/nginx.conf"), "utf8");
    shipped = shipped.replace(":8080;", `:${this.port};`);
    this.ports.forEach((port, index) => {
      shipped = shipped.replace(`:${8001 + index} `, `:${port} ${index === down ? "down " : ""}`);
    });
    shipped = shipped.replace(/server 127\.0\.0\.1:800\d .*/g, "");
    const scratch = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(
      (kind) => `${kind}_temp_path ${kind};`,
    );
    const http = `http { access_log off; ${scratch.join(" ")}\n${shipped}}`;
    await writeFile(
      join(this.folder, "nginx.conf"),
      `daemon off; pid pid; error_log stderr crit; events {}\n${http}\n`,
    );
  }

  options() {
    return ["-p", this.folder, "-c", "nginx.conf", "-e", "stderr"];
  }

  async stop() {
    for (const child of [this.proxy, ...this.replicas]) {
      if (!child || child.exitCode !== null || child.signalCode !== null) continue;
      const exited = once(child, "exit");
      child.kill(child === this.proxy ? "SIGTERM" : "SIGKILL");
      await exited;
    }
    await rm(this.folder, { recursive: true, force: true });
  }
}
