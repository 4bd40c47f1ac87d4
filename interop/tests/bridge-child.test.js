// The life of the bridge's child: its start, its failures and its end.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { program } from "../setup/programs.js";
import { scratchFolder } from "../setup/scratch.js";
import { until } from "../setup/waits.js";
import { ai, hosts, omp, pi } from "./bridge/stand-ins.js";

const fixture = program("parity_fixture");
const command = [fixture];

/** The fixture behind a script, which notes each command and runs `onServe` first for `serve`. */
function wrapped(t, onServe = ":") {
  const cwd = scratchFolder();
  const script = `echo "$1" >> log; if [ "$1" = serve ]; then ${onServe}; fi; exec "$0" "$@"`;
  const commands = () => readFileSync(join(cwd, "log"), "utf8").trim().split("\n");
  return { command: ["sh", "-c", script, fixture], cwd, commands };
}

/** An orphan stays a zombie where nothing reaps it. */
function isRunning(pid) {
  try {
    process.kill(Number(pid), 0);
    return !existsSync("/proc") || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

for (const start of hosts) {
  test(`${start.name}: the child starts on first use, and again after a crash`, async (t) => {
    const options = wrapped(t, "echo a banner");
    const host = await start(t, options);
    assert.deepEqual(options.commands(), ["list"]);
    const [first, same] = await Promise.all([host.call("pid"), host.call("pid")]);
    assert.equal(first.text, same.text);

    const { isError, text, error } = await host.call("crash");
    assert.deepEqual([isError, error.code, error.ran], [true, "unavailable", "maybe"]);
    assert.match(text, /^unavailable: crash may have run, .* exited with status 70/);
    assert.deepEqual(options.commands(), ["list", "serve"], "the call is not repeated");

    const second = await host.call("pid");
    assert.notEqual(second.text, first.text);
    assert.ok(isRunning(second.text));
    await host.close();
    assert.ok(!isRunning(second.text));
    assert.equal((await host.call("pid")).isError, false);
  });

  test(`${start.name}: an abort cancels that call alone`, async (t) => {
    const host = await start(t, { command });
    const marker = join(scratchFolder(), "marker");
    const pid = (await host.call("pid")).text;
    const abort = new AbortController();
    const how = { signal: abort.signal, onProgress: () => abort.abort() };
    await assert.rejects(host.call("slow", { marker }, how), { name: "AbortError" });
    await until(() => existsSync(marker));
    await assert.rejects(host.call("crash", {}, how), { name: "AbortError" });
    assert.equal((await host.call("pid")).text, pid);
  });

  test(`${start.name}: a child that cannot start says why, and the tool has not run`, async (t) => {
    const host = await start(t, wrapped(t, "echo no database >&2; exit 3"));
    assert.equal(
      (await host.call("pid")).text,
      "unavailable: pid was not run; its program, sh, exited with status 3.\nno database",
    );
  });

  test(`${start.name}: a program that cannot list fails at once, with the cause`, async (t) => {
    await assert.rejects(start(t, { command: "helve --read-only" }), /array of strings/);
    await assert.rejects(start(t, { command: [`${fixture}; true`] }), /was not found/);
    await assert.rejects(start(t, { command: [fixture, "--nope"] }), /status 2.*--nope/s);
    await assert.rejects(start(t, { command: ["true"] }), /no Helve program/);
    await assert.rejects(start(t, { command, maxMessageBytes: 99 }), /over 99 bytes/);
  });

  for (const ending of ["", "process.kill(process.pid, 'SIGKILL')"]) {
    const name = `${start.name}: no child outlives a host that ${ending ? "is killed" : "is done"}`;
    test(name, { timeout: 120_000 }, async (t) => {
      const folder = scratchFolder();
      writeFileSync(
        join(folder, "host.mjs"),
        `import { writeFileSync } from "node:fs";
        import * as hosts from ${JSON.stringify(import.meta.resolve("./bridge/stand-ins.js"))};
        const host = await hosts.${start.name}({ after() {} }, ${JSON.stringify({ command })});
        writeFileSync("pid", (await host.call("pid")).text);
        ${ending}`,
      );
      const options = { cwd: folder, stdio: ["ignore", "ignore", "inherit"], signal: t.signal };
      const exit = await once(spawn(process.execPath, ["host.mjs"], options), "exit");
      assert.deepEqual(exit, ending ? [null, "SIGKILL"] : [0, null]);
      const pid = readFileSync(join(folder, "pid"), "utf8");
      assert.match(pid, /^\d+$/);
      await until(() => !isRunning(pid));
    });
  }
}

test("a line without end is cut off", async (t) => {
  const host = await pi(t, { ...wrapped(t, "exec cat /dev/zero"), maxMessageBytes: 100_000 });
  assert.match((await host.call("pid")).text, /over 100000 bytes \(maxMessageBytes\)/);
});

test("a child that never answers is given up", async (t) => {
  // Listing has the same limit, so it is long enough for a loaded machine.
  const options = { ...wrapped(t, "cat > /dev/null; exit"), timeoutMs: 5000 };
  const [waiting, blocking] = [await ai(t, options), await pi(t, options)];
  for (const { text } of await Promise.all([waiting.call("pid"), blocking.call("pid")])) {
    assert.match(text, /^unavailable: pid was not run; .* did not answer within 5000 ms/);
  }
});

test("a crash is seen though another process holds the pipes", async (t) => {
  const options = wrapped(t, "(while [ -e log ]; do sleep 0.2; done) & :");
  const host = await omp(t, options);
  assert.match((await host.call("crash")).text, /exited with status 70/);
});

test("closing cancels a running call, and so does a reader that stops", async (t) => {
  const host = await ai(t, { command });
  const [closed, left] = ["closed", "left"].map((name) => join(scratchFolder(), name));
  const reader = host.tools.slow.execute({ marker: left });
  await reader.next();
  await reader.return();
  await until(() => existsSync(left));

  const { error } = await host.call("slow", { marker: closed }, { onProgress: host.close });
  assert.equal(error.ran, "maybe");
  await until(() => existsSync(closed));
});

test("an abort ends the wait for an answer, and the tool does not run", async (t) => {
  const abort = new AbortController();
  const host = await ai(t, { command, ask: () => new Promise(() => abort.abort()) });
  const call = host.call("fell", { tree: "oak" }, { signal: abort.signal });
  await assert.rejects(call, { name: "AbortError" });
});

test("variables are added to the host's", async (t) => {
  const host = await ai(t, { command, env: { PARITY_GATE_CODE: "sesame" } });
  assert.equal((await host.call("unlock")).text, "open");
});
