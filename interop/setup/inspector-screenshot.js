// Makes docs/inspector.png. After `./test interop`: node interop/setup/inspector-screenshot.js

import { join } from "node:path";

import { inspect, launchChromium } from "./inspector.js";
import { program } from "./programs.js";
import { root } from "./repository.js";

const mcpServers = {
  tracker: { command: program("tracker"), args: ["serve"], trustHints: true },
  repo: { commands: join(root, "crates/helve/examples/git.toml") },
};
const words = [program("helve"), "--config", "mcp.json", "self", "inspect", "--no-open"];
const inspector = await inspect(words, { "mcp.json": { mcpServers } });
const browser = await launchChromium();
try {
  const page = await browser.newPage({
    viewport: { width: 1240, height: 730 },
    deviceScaleFactor: 1.25,
  });
  await page.goto(inspector.url);
  await page.getByText("git_log").waitFor();
  await page.getByRole("link", { name: /Open an issue/ }).click();
  const issue = { title: "Sharpen the shears", labels: ["spring", "shed"] };
  await page.getByLabel("JSON", { exact: true }).fill(JSON.stringify(issue, null, 2));
  await page.getByRole("button", { name: "Run", exact: true }).click();
  await page.getByRole("tab", { name: "Text" }).waitFor();
  await page.mouse.move(0, 0);
  await page.screenshot({ path: join(root, "docs/inspector.png") });
} finally {
  await browser.close();
  await inspector.stop();
}
