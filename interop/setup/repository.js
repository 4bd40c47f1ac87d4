// Where things are in this checkout.

import { join, resolve } from "node:path";

/** The root of the repository. */
export const root = resolve(import.meta.dirname, "../..");

/** The interpreter of the virtual environment that `./test` makes. */
export const python = join(root, "interop/.venv/bin/python");
