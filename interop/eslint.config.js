import js from "@eslint/js";
import globals from "globals";

const page = "crates/helve/inspector/**";

export default [
  js.configs.recommended,
  { ignores: [page], languageOptions: { globals: globals.node } },
  { files: [page, "interop/**/inspector*.js"], languageOptions: { globals: globals.browser } },
];
