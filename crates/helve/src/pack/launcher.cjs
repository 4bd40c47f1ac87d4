#!/usr/bin/env node
// Runs the binary from this platform's package, as if it had been started itself.
"use strict";

const { spawn } = require("node:child_process");
const { accessSync, constants, readFileSync } = require("node:fs");
const { signals } = require("node:os").constants;
const { join } = require("node:path");
const { isatty } = require("node:tty");

/** @type {{ name: string, bin: object, optionalDependencies: object }} */
const manifest = JSON.parse(readFileSync(join(__dirname, "..", "package.json"), "utf8"));
const [command] = Object.keys(manifest.bin);
const isWindows = process.platform === "win32";

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error(`${command}: ${message}`);
  process.exit(1);
}

/** @returns {string} */
function findBinary() {
  const platform = `${process.platform}-${process.arch}`;
  const own = `${manifest.name}-${platform}`;
  const all = Object.keys(manifest.optionalDependencies);
  if (!all.includes(own)) {
    const others = all.map((name) => name.slice(manifest.name.length + 1)).join(", ");
    fail(`there is no build for ${platform}, only for ${others}.`);
  }
  try {
    return require.resolve(`${own}/bin/${command}${isWindows ? ".exe" : ""}`);
  } catch {
    const libc = process.platform === "linux" ? " A build for glibc is left out on musl." : "";
    return fail(
      `the package ${own} is not installed. Install ${manifest.name} again on this machine, ` +
        `without --omit=optional.${libc}`,
    );
  }
}

/**
 * For where Node cannot give its place to another program.
 * @param {string} binary
 * @param {string[]} args
 */
function runAsChild(binary, args) {
  // A terminal sends these to the child too, which would take a second as "stop at once".
  const typed = isWindows || [0, 1, 2].some(isatty) ? ["SIGINT", "SIGQUIT", "SIGBREAK"] : [];
  /** @type {NodeJS.Signals[]} */
  const passed = ["SIGINT", "SIGQUIT", "SIGBREAK", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2"];
  for (const signal of passed.filter((name) => name in signals)) {
    process.on(signal, () => typed.includes(signal) || child.kill(signal));
  }
  const child = spawn(binary, args, { stdio: "inherit" });
  child.on("error", (error) => fail(`cannot run ${binary}: ${error.message}`));
  child.on("exit", (status, signal) => {
    if (signal) {
      process.removeAllListeners(signal);
      process.kill(process.pid, signal);
    }
    process.exit(signal ? 128 + signals[signal] : status);
  });
}

const binary = findBinary();
const args = process.argv.slice(2);
try {
  accessSync(binary, constants.X_OK);
} catch {
  fail(`${binary} may not be executed. Install ${manifest.name} again.`);
}
if (process.execve && !isWindows) process.execve(binary, [binary, ...args], process.env);
else runAsChild(binary, args);
