// A reader of the manual: one shell, in an empty project with an empty home.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";

const DONE = /\0(\d+)\n$/;
const LISTENING = /listening on http:\/\/(127\.0\.0\.1:\d+)\n/;

export class Reader {
  #scratch = realpathSync(mkdtempSync(join(tmpdir(), "helve-manual-")));
  #printed = "";
  #shell;
  /** What the manual says, and what stands for it here. */
  #standIns;

  project = join(this.#scratch, "garden");

  /**
   * @param {string[]} programs The paths of the programs to put on `PATH`.
   * @param {Record<string, string>} standIns
   */
  constructor(programs, standIns) {
    const [bin, home] = ["bin", "home"].map((name) => join(this.#scratch, name));
    for (const folder of [bin, home, this.project]) mkdirSync(folder);
    this.#standIns = new Map([...Object.entries(standIns), ["/srv/garden", this.project]]);
    for (const program of programs) {
      symlinkSync(program, join(bin, basename(program)));
      this.#standIns.set(`/usr/local/bin/${basename(program)}`, realpathSync(program));
    }
    const env = { HOME: home, PATH: `${bin}:${dirname(process.execPath)}:${process.env.PATH}` };
    this.#shell = spawn("bash", [], { cwd: this.project, env, detached: true });
    this.#shell.stdout.setEncoding("utf8").on("data", (text) => (this.#printed += text));
    this.#shell.stdin.write("exec 2>&1\n");
  }

  /**
   * Puts the stand-ins into text of the manual. An address that has none is refused, so an example
   * can reach only a server that this test started.
   * @param {string} text
   */
  localize(text) {
    const known = [...this.#standIns.keys()];
    for (const [address] of text.matchAll(/https?:\/\/[^\s/"']+/g)) {
      if (!known.some((name) => address.endsWith(name))) {
        throw new Error(`no earlier example of this page serves ${address}`);
      }
    }
    return [...this.#standIns].reduce((all, [name, here]) => all.replaceAll(name, here), text);
  }

  /**
   * Runs a command, and gives all that it printed in the manual's terms. One that ends in `&` is a
   * server: it gets a free port, and is waited for.
   * @param {string} command
   * @returns {Promise<{status: number, printed: string}>}
   */
  async run(command) {
    const port = command.endsWith("&") && command.match(/--http (\d+)/)?.[1];
    const line = this.localize(port ? command.replace(`--http ${port}`, "--http 0") : command);
    this.#printed = "";
    if (port) {
      this.#shell.stdin.write(`${line}\n`);
      const address = (await this.#until(/\n/)).input?.match(LISTENING)?.[1];
      if (address) this.#standIns.set(`127.0.0.1:${port}`, address);
    }
    const rest = port ? "" : `{ ${line}\n} </dev/null; `;
    this.#shell.stdin.write(`${rest}printf '\\0%d\\n' $?\n`);
    const status = Number((await this.#until(DONE))[1]);
    const printed = [...this.#standIns].reduce(
      (all, [name, here]) => all.replaceAll(here, name),
      this.#printed.replace(DONE, ""),
    );
    return { status, printed: printed.trimEnd() };
  }

  /** @param {RegExp} pattern */
  async #until(pattern) {
    for (;;) {
      const match = this.#printed.match(pattern);
      if (match) return match;
      await once(this.#shell.stdout, "data", { signal: AbortSignal.timeout(120_000) });
    }
  }

  /** Ends the shell and its servers, which are one process group. */
  async close() {
    const closed = once(this.#shell, "close");
    if (this.#shell.pid) process.kill(-this.#shell.pid, "SIGKILL");
    await closed;
    rmSync(this.#scratch, { recursive: true });
  }
}
