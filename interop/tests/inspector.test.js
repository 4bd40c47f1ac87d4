// The inspector's page, in Chromium, against the real programs.
//
// Every test also fails for an error in the console, a breach of the content security policy, a
// request to another origin, or a control with no name on the page where it ends.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, it } from "node:test";
import { promisify } from "node:util";

import { chromiumPath, inspect, launchChromium } from "../setup/inspector.js";
import { program } from "../setup/programs.js";
import { root, skipUnless } from "../setup/repository.js";
import { scratchFolder } from "../setup/scratch.js";
import { until } from "../setup/waits.js";

const MARKUP = `<img src=x onerror=alert(1) class=injected></pre><script>alert(1)</script>`;
const INSPECT = ["self", "inspect", "--no-open"];

const mcpServers = {
  odd: {
    command: process.execPath,
    args: [join(root, "interop/peers/inspector-server.js"), MARKUP],
    env: { DOOR: "sesame-4711-door" },
  },
  broken: {
    command: process.execPath,
    args: ["-e", `console.error("${MARKUP}"); process.exit(3)`],
  },
};

function largeApi() {
  const parameters = [{ name: "page", in: "query", schema: { type: "integer" } }];
  const paths = Array.from({ length: 1234 }, (_, n) => {
    const get = {
      operationId: `list_bed_${n}`,
      summary: `List the plants of bed ${n}.`,
      parameters,
    };
    return [`/beds/${n}`, { get: { ...get, responses: { 200: { description: "The plants." } } } }];
  });
  const info = { title: "Garden", version: "1" };
  return {
    openapi: "3.1.0",
    info,
    servers: [{ url: "http://127.0.0.1" }],
    paths: Object.fromEntries(paths),
  };
}

const exact = { exact: true };
const button = (page, name) => page.getByRole("button", { name, exact: true });
const field = (page, name) => page.getByLabel(name, exact);
const tab = (page, name) => page.getByRole("tab", { name });
const result = (page) => page.getByRole("region", { name: "Result" });
const listed = (page) => page.getByRole("navigation", { name: /^List of/ }).locator("a");
const see = (within, text) => within.getByText(text).first().waitFor();
const typedJson = async (page) => JSON.parse(await field(page, "JSON").inputValue());
const clipboard = (page) => page.evaluate(() => navigator.clipboard.readText());
const focusedText = (page) => page.evaluate(() => document.activeElement.textContent);

const go = (page, view) => page.getByRole("navigation", { name: "Views" }).getByText(view).click();

/** Opens the item of the list whose name ends so. */
async function choose(page, name) {
  await listed(page)
    .filter({ has: page.getByText(new RegExp(`(^|_)${name}$`)) })
    .click();
  await page.getByRole("heading", { level: 1, name }).waitFor();
}

async function run(page, name, args) {
  await choose(page, name);
  if (args) await field(page, "JSON").fill(JSON.stringify(args));
  await button(page, "Run").click();
}

/** The text that a screen reader gives with a control. */
const described = (control) =>
  control.evaluate((it) =>
    it.ariaDescribedByElements.map(({ textContent }) => textContent).join(" "),
  );

/** The controls to which Chromium's accessibility tree gives no name. */
async function unnamed(page) {
  const session = await page.context().newCDPSession(page);
  const { nodes } = await session.send("Accessibility.getFullAXTree");
  const roles = /^(button|link|textbox|searchbox|combobox|tab|dialog|image|progressbar)$/;
  return nodes
    .filter(({ ignored, role, name }) => !ignored && roles.test(role.value) && !name.value)
    .map(({ role }) => role.value);
}

describe("the inspector", { skip: skipUnless(chromiumPath, "chromium is not installed") }, () => {
  let browser, context, tracker, conformance, gateway;
  const started = [];
  async function start(words, files, variables) {
    const inspector = await inspect(words, files, variables);
    started.push(inspector);
    return inspector;
  }
  const startGateway = (...options) =>
    start(
      [program("helve"), "--config", "mcp.json", "--result-limit", "0", ...options, ...INSPECT],
      {
        "mcp.json": { mcpServers },
      },
    );
  before(async () => {
    [browser, tracker, conformance, gateway] = await Promise.all([
      launchChromium(),
      start([program("tracker"), ...INSPECT]),
      start([program("conformance"), ...INSPECT]),
      startGateway(),
    ]);
    context = await browser.newContext({ permissions: ["clipboard-read", "clipboard-write"] });
    context.setDefaultTimeout(120_000);
  });
  after(() => Promise.all([browser?.close(), ...started.map(({ stop }) => stop())]));

  /** Runs `steps` on a new page. Only console errors that match `expected` may occur. */
  async function visit({ url }, steps, expected = /^$/) {
    const page = await context.newPage();
    const faults = [];
    page.on(
      "console",
      (it) => it.type() === "error" && !expected.test(it.text()) && faults.push(it.text()),
    );
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on("dialog", (dialog) => faults.push("a script ran") && dialog.dismiss());
    page.on(
      "request",
      (it) => it.url().startsWith(`${new URL(url).origin}/`) || faults.push(it.url()),
    );
    await page.addInitScript(() =>
      addEventListener("securitypolicyviolation", (it) => console.error(it.violatedDirective)),
    );
    try {
      await page.goto(url);
      await steps(page);
      assert.deepEqual(await unnamed(page), []);
      assert.equal(await page.locator(".injected, body script").count(), 0);
      assert.deepEqual(faults, []);
    } finally {
      await page.close();
    }
  }

  it("lists tools by source, with each one's state and error", () =>
    visit(gateway, async (page) => {
      const source = (name) =>
        page.locator("section").filter({ has: page.getByRole("heading", { name }) });
      await see(source("odd ready"), "Plan a journey.");
      await see(source("broken"), MARKUP);
      await page.getByRole("heading", { name: "broken failed" }).waitFor();
      await page.getByRole("searchbox").fill("no such thing");
      await see(page, "No tool matches.");
    }));

  it("shows what a model is told about a tool, and keeps the view across a reload", () =>
    visit(gateway, async (page) => {
      await choose(page, "plan_trip");
      assert.doesNotMatch(page.url(), /token/);
      await see(page.getByRole("article"), /about \d+ tokens/);
      await tab(page, "Definition").click();
      await see(page.getByRole("tabpanel"), '"inputSchema"');
      await page.keyboard.press("ArrowRight");
      await see(page.getByRole("listitem"), "--strict");
      await tab(page, "Providers").click();
      await page.getByRole("combobox", { name: "Provider" }).selectOption("anthropic");
      await page.reload();
      await see(page.getByRole("tabpanel"), '"input_schema"');
    }));

  it("fills the form from an example", () =>
    visit(tracker, async (page) => {
      await choose(page, "find");
      await page.getByRole("button", { name: /^accepts/ }).click();
      assert.equal(await field(page, "label").inputValue(), "spring");
      await button(page, "Check").click();
      await see(page, "The arguments are valid.");
      await page.getByRole("button", { name: /^rejects/ }).click();
      assert.deepEqual(await typedJson(page), { limit: 0 });
    }));

  it("makes arguments of every kind from the form, and leaves out what is not filled in", () =>
    visit(gateway, async (page) => {
      await choose(page, "plan_trip");
      assert.deepEqual(await typedJson(page), {});
      await field(page, "title").fill("Coast");
      await field(page, "pace").selectOption("brisk");
      await field(page, "insured").selectOption("false");
      await button(page, "Send null for note").click();
      for (const town of ["Ayr", "Oban"]) {
        await button(page, "Add item to stops").click();
        await page.keyboard.type(town);
      }
      await button(page, "Remove this item of stops").first().click();
      await button(page, "Add entry to budget").click();
      await page.keyboard.type("__proto__");
      await field(page, "budget value").fill("12.5");
      await field(page, "travel").selectOption("bike");
      await field(page, "gears").fill("3");
      for (const name of ["detour", "next"]) {
        await button(page, `Add ${name}`).click();
        await page.keyboard.type(name);
      }
      assert.deepEqual(await typedJson(page), {
        title: "Coast",
        pace: "brisk",
        note: null,
        insured: false,
        stops: [{ town: "Oban" }],
        budget: { ["__proto__"]: 12.5 },
        travel: { by: "bike", gears: 3 },
        detour: { via: "detour", next: { via: "next" } },
      });
      await field(page, "booking").fill("9007199254740993");
      await page.keyboard.press("Control+Enter");
      await see(result(page), '"booking":9007199254740993');
    }));

  it("follows the JSON view, and loses nothing that the form has no field for", () =>
    visit(gateway, async (page) => {
      await choose(page, "plan_trip");
      const odd = { note: "", stops: [], pace: "wild", insured: "a\r\nb", extra: [{ a: null }] };
      const args = { ...odd, title: "a\r\nb", travel: { by: "bike", gears: 7 }, detour: {} };
      await field(page, "JSON").fill(JSON.stringify(args));
      assert.equal(await field(page, "gears").inputValue(), "7");
      await field(page, "booking").fill("1");
      assert.deepEqual(await typedJson(page), { ...args, booking: 1 });
      await field(page, "JSON").fill("{");
      assert.match(await described(field(page, "JSON")), /not JSON/);
      assert.equal(await field(page, "booking").inputValue(), "1");
    }));

  it("puts the pipeline's errors at their fields", () =>
    visit(gateway, async (page) => {
      await run(page, "plan_trip", {
        title: "x",
        stops: [{ town: "Ayr" }, { nights: 0 }],
        budget: { "a b": "c" },
      });
      await see(result(page), "invalid_input");
      assert.match(await described(field(page, "title")), /at least 3 characters/);
      assert.match(await described(field(page, "town").last()), /required but missing/);
      assert.match(await described(field(page, "nights").last()), /at least 1/);
      assert.match(await described(field(page, "budget value")), /must be a number/);
      assert.equal(await page.locator("[aria-invalid]").count(), 4);
      assert.equal(await page.locator(":focus").getAttribute("aria-label"), "title");
    }));

  it("shows text, images and logs", () =>
    visit(conformance, async (page) => {
      await run(page, "test_multiple_content_types");
      await until(() =>
        result(page)
          .getByRole("img")
          .evaluate((image) => image.naturalWidth),
      );
      await run(page, "test_tool_with_logging");
      await see(field(page, "log"), /^info /);
    }));

  it("shows progress while a call runs, cancels it, and is still asked questions", () =>
    visit(gateway, async (page) => {
      await run(page, "endless");
      await see(result(page), `1 of 4 · ${MARKUP}`);
      assert.equal(await page.getByRole("progressbar").evaluate((bar) => bar.position), 0.25);
      await button(page, "Cancel").click();
      await see(result(page), "aborted");
      await run(page, "marked");
      const decline = button(page, "Decline");
      await decline.waitFor();
      // The second half of a double click is no answer.
      const sent = await decline.evaluate((it) => {
        const [real, urls] = [window.fetch, []];
        window.fetch = (url, options) => urls.push(url) && real(url, options);
        it.dispatchEvent(new MouseEvent("click", { bubbles: true, cancelable: true, detail: 2 }));
        window.fetch = real;
        return urls;
      });
      assert.deepEqual(sent, []);
      await decline.click();
      await result(page).getByText("ok", exact).waitFor();
    }));

  it("keeps a tuple's values in their places, and refuses a key that is given twice", () =>
    visit(gateway, async (page) => {
      await choose(page, "pairs");
      await field(page, "JSON").fill(
        JSON.stringify({ pair: ["a", "b"], labels: { x: "1", y: "2" } }),
      );
      await field(page, "pair item").first().fill("");
      assert.deepEqual((await typedJson(page)).pair, [null, "b"]);
      await button(page, "Remove this item of pair").click();
      assert.equal((await typedJson(page)).pair, undefined);
      const key = field(page, "labels key").last();
      await key.fill("x");
      assert.match(await described(key), /"x" is given twice/);
      await button(page, "Run").click();
      assert.equal(await page.locator(":focus").getAttribute("aria-label"), "labels key");
      await key.fill("z");
      await button(page, "Run").click();
      await see(result(page), '"labels":{"x":"1","z":"2"}');
    }));

  it("shows no secret of a call or its job, and sends no mask in a secret's place", async () =>
    visit(
      await startGateway("--background", "*sign_in", "--background-after", "0"),
      async (page) => {
        const answers = [];
        page.on("response", (it) =>
          it.text().then(
            (text) => answers.push(text),
            () => {},
          ),
        );
        await run(page, "sign_in", { secrets: { db: "sesame-given" } });
        await see(result(page), '"seen":"[redacted] [redacted]"');
        await page.getByRole("link", { name: "Open its job" }).click();
        await see(page.getByRole("article"), '"access_token":"[redacted]"');
        await go(page, "Calls");
        await page.getByRole("row").getByRole("link").click();
        await button(page, "Run again").click();
        await page.getByRole("img", { name: /^Durations of the last 2 calls/ }).waitFor();
        await see(result(page), '"seen":"[redacted] [redacted]"');

        await button(page, "Copy as test example").click();
        await until(async () => (await clipboard(page)).startsWith("<replace each"));
        await button(page, "Copy as shell command").click();
        await until(async () => (await clipboard(page)).includes(" call "));
        const copied = promisify(execFile)("sh", ["-c", await clipboard(page)]);
        await assert.rejects(copied, { stdout: "", stderr: /^Replace each \[redacted\].*\n$/ });
        await button(page, "Edit in the form").click();
        await button(page, "Run").click();
        await see(page, "Nothing was sent.");
        assert.match(await described(field(page, "secrets")), /in place of a secret/);
        assert.doesNotMatch(answers.join(), /sesame/);
        assert.match(answers.join(), /trying \[redacted\]/);
      },
    ));

  it("signs in once with the code that the browser is given", async () => {
    const BROWSER = join(scratchFolder(), "browser");
    writeFileSync(BROWSER, `#!/bin/sh\necho "$1" > new && mv new opened\n`, { mode: 0o755 });
    const { cwd } = await start([program("words"), "self", "inspect"], {}, { BROWSER });
    await until(() => existsSync(join(cwd, "opened")));
    const url = readFileSync(join(cwd, "opened"), "utf8").trim();
    assert.match(url, /#code=/);
    await visit({ url }, async (page) => {
      await see(page, "Choose a tool");
      assert.doesNotMatch(page.url(), /code/);
    });
    await visit({ url }, (page) => see(page, "This page needs its token"), /^Failed to load/);
  });

  it("shows a huge result a piece at a time, and copies all of it", () =>
    visit(gateway, async (page) => {
      await run(page, "huge");
      const shown = async () => (await field(page, "text").textContent()).length;
      const first = await shown();
      assert.ok(first < 100_000, `${first} characters`);
      await page.getByRole("button", { name: /^Show more/ }).click();
      assert.ok((await shown()) > first);
      await button(page, "Copy text").click();
      await see(page, "Copied.");
      assert.equal(
        await page.evaluate(async () => (await navigator.clipboard.readText()).length),
        5_000_008,
      );
    }));

  it("asks for approval in a dialog, where Enter alone says no", () =>
    visit(tracker, async (page) => {
      await run(page, "open", { title: "Oil the hinge" });
      await see(result(page), "ok");
      await run(page, "delete", { id: 1 });
      await see(page.getByRole("dialog"), "Oil the hinge");
      assert.deepEqual(await unnamed(page), []);
      await page.keyboard.press("Enter");
      await see(result(page), "denied");
      await button(page, "Run").click();
      await button(page, "Allow").click();
      await result(page).getByText("ok", exact).waitFor();
    }));

  it("asks a tool's question as a form", () =>
    visit(conformance, async (page) => {
      await run(page, "test_elicitation", { message: "Who is there?" });
      await see(page.getByRole("dialog"), "Who is there?");
      await page.keyboard.type("gardener");
      await field(page, "email").fill("gardener@example.com");
      await button(page, "Send").click();
      await see(result(page), "gardener@example.com");
    }));

  it("reads a resource from its template, and gets a prompt", () =>
    visit(conformance, async (page) => {
      await go(page, "Resources");
      await listed(page).filter({ hasText: "{id}" }).click();
      await field(page, "id").fill("a b");
      await button(page, "Read").click();
      await see(result(page), "test://template/a%20b/data");
      await go(page, "Prompts");
      await choose(page, "test_prompt_with_arguments");
      await field(page, "arg1").fill("spade");
      await field(page, "arg2").fill("rake");
      await button(page, "Get").click();
      await see(result(page), /spade.*rake/);
    }));

  it("opens a job, cancels it, and answers another's question", () =>
    visit(conformance, async (page) => {
      await run(page, "slow_compute", { seconds: 600 });
      await page.getByRole("link", { name: "Open its job" }).click();
      await button(page, "Cancel job").click();
      await see(page.getByRole("article"), "cancelled");
      await go(page, "Tools");
      await run(page, "confirm_delete", { filename: "weeds" });
      await page.getByRole("link", { name: "Open its job" }).click();
      await button(page, "Answer").click();
      await field(page, "confirm").selectOption("true");
      await button(page, "Send").click();
      await see(page.getByRole("article"), "Would delete weeds.");
    }));

  it("lists an agent's calls live, charts them, runs one again and copies it", async () => {
    const served = await start([program("tracker"), "serve", "--inspect"]);
    const send = (message) =>
      served.input.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
    await visit(served, async (page) => {
      await go(page, "Calls");
      await see(page, "No calls yet");
      const clientInfo = { name: "agent", version: "1" };
      send({
        id: 0,
        method: "initialize",
        params: { protocolVersion: "2025-11-25", capabilities: {}, clientInfo },
      });
      send({ method: "notifications/initialized" });
      const title = `it's $(false) ${MARKUP}`;
      send({ id: 1, method: "tools/call", params: { name: "open", arguments: { title } } });
      send({ id: 2, method: "tools/call", params: { name: MARKUP } });
      await page
        .getByRole("img", { name: "Durations of the last 2 calls, with 1 error" })
        .waitFor();
      await see(page.getByRole("row"), "unknown_tool");
      const row = page.getByRole("row", { name: /\d:\d\d open / });
      assert.doesNotMatch(await row.textContent(), /inspector/);
      await row.getByRole("link").click();
      await see(field(page, "arguments"), title);

      await button(page, "Copy as test example").click();
      await until(async () => (await clipboard(page)).includes("accepts"));
      await button(page, "Copy as shell command").click();
      await until(async () => !(await clipboard(page)).includes("accepts"));
      const env = { PATH: `${join(program("tracker"), "..")}:${process.env.PATH}` };
      await promisify(execFile)("sh", ["-c", await clipboard(page)], { cwd: served.cwd, env });

      await button(page, "Run again").click();
      await page.getByRole("row", { name: /open inspector ok/ }).waitFor();
      await button(page, "Edit in the form").click();
      assert.equal(await field(page, "title").inputValue(), title);
      await run(page, "find");
      await tab(page, "Data").click();
      const issues = JSON.parse(await field(page, "data").textContent());
      assert.deepEqual(
        issues.map((issue) => issue.title),
        [title, title, title],
      );
    });
  });

  it("keeps whatever a server says as text", () =>
    visit(gateway, async (page) => {
      async function isText(within) {
        await see(within, MARKUP);
        assert.equal(
          await page.locator(".injected, body script, a[href^='javascript']").count(),
          0,
        );
      }
      await choose(page, "marked");
      await field(page, MARKUP).selectOption(MARKUP);
      assert.deepEqual(await typedJson(page), { [MARKUP]: MARKUP });
      await button(page, "Run").click();
      await isText(page.getByRole("dialog"));
      await page.keyboard.press("Escape");
      await isText(result(page));
      for (const name of ["Data", "Raw", "Definition", "Providers"]) {
        await tab(page, name).click();
        await isText(page.getByRole("tabpanel").last());
      }
      await go(page, "Resources");
      await listed(page).click();
      await isText(result(page));
      await go(page, "Prompts");
      await choose(page, "marked");
      await button(page, "Get").click();
      await isText(result(page));
    }));

  it("finds one of 1,234 tools with the keyboard alone", async () => {
    const api = await start([program("helve"), "--openapi", "api.json", ...INSPECT], {
      "api.json": largeApi(),
    });
    await visit(api, async (page) => {
      await see(page, "list_bed_1233");
      assert.equal(await page.getByText(/^list_bed_\d+$/).count(), 1234);
      await page.keyboard.type("/plants 123");
      await see(page, /^6 of [\d,]+ tools$/);
      for (const key of ["ArrowDown", "ArrowDown"]) await page.keyboard.press(key);
      assert.match(await focusedText(page), /^list_bed_1123/);
      await page.keyboard.press("Enter");
      await page.getByRole("heading", { level: 1, name: "list_bed_1123" }).waitFor();
      await page.keyboard.press("Tab");
      assert.equal(await focusedText(page), "Try it");
    });
  });

  it("fits a narrow window, in light and dark", () =>
    visit(gateway, async (page) => {
      await page.setViewportSize({ width: 360, height: 700 });
      const overflowing = () =>
        page.evaluate(
          () =>
            [...document.querySelectorAll("html, .pane, nav")].filter(
              (it) => it.scrollWidth > it.clientWidth,
            ).length,
        );
      await run(page, "plan_trip", { title: "x", stops: [{}], budget: { a: 1 } });
      await see(result(page), "invalid_input");
      assert.equal(await overflowing(), 0);
      await page.getByRole("link", { name: "All tools" }).click();
      await page.getByRole("searchbox").waitFor();
      await go(page, "Calls");
      await page.getByRole("table").waitFor();
      assert.equal(await overflowing(), 0);

      const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
      const light = await background();
      await page.emulateMedia({ colorScheme: "dark" });
      assert.notEqual(await background(), light);
      await field(page, "Theme").selectOption("Light");
      assert.equal(await background(), light);
    }));

  it("says when the token is wrong, a tool is unknown, or the program has stopped", async () => {
    const words = await start([program("words"), ...INSPECT]);
    const steps = async (page) => {
      await see(page, "This page needs its token");
      await page.goto(words.url);
      await see(page, "Choose a tool");
      await page.goto(new URL("#/tools?name=repaet", words.url).href);
      await see(page.getByRole("alert"), "repaet");
      await go(page, "Prompts");
      await see(page, "No prompts");
      await words.stop();
      await see(page, "Disconnected");
    };
    await visit({ url: `${words.url}0` }, steps, /^Failed to load resource/);
  });
});
