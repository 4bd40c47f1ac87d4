// Where things are in this checkout.

import { join, resolve } from "node:path";

/** The root of the repository. */
export const root = resolve(import.meta.dirname, "../..");

/** The interpreter of the virtual environment that `./test` makes. */
export const python = join(root, "interop/.venv/bin/python");

/**
 * The `skip` option of a test that needs something from outside the repository. Under `CI=true` it
 * is never skipped, and so fails.
 * @param {unknown} isPresent
 * @param {string} reason
 */
export const skipUnless = (isPresent, reason) => !isPresent && process.env.CI !== "true" && reason;
