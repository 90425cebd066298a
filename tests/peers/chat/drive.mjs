// Asks a question in llmwiki-chat, opens a cited page, and prints what a person would have seen.
// Its one argument is JSON: {chromium, question, sourceName, pageWords, visits: [{bridge, mode, source}]}.
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { extname } from "node:path";

import { chromium } from "playwright-core";

const plan = JSON.parse(process.argv.at(-1));
const types = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css" };

const site = createServer(async (request, response) => {
  const path = new URL(request.url, "http://site").pathname.replace(/^\/$/, "/index.html");
  const file = await readFile(`llmwiki-chat/dist${path}`).catch(() => null);
  response.writeHead(file ? 200 : 404, { "content-type": types[extname(path)] ?? "text/plain" }).end(file);
});
await new Promise((listening) => site.listen(0, "127.0.0.1", listening));
const origin = `http://127.0.0.1:${site.address().port}`;

// Without a stored address for each, the app would call its default ports.
function storage(bridge, source) {
  const agents = ["a2a", "mcp"].map((mode) => ({
    id: `bridge-${mode}`,
    name: nameOf(mode),
    protocol: `bridge-${mode}`,
    url: bridge,
    selected: false,
  }));
  const connections = [{ id: "local-demo", name: "Direct", protocol: "llmwiki-http", url: source, selected: false }];
  return Object.entries({
    "llmwiki-chat:knowledge-source-connections:v1": { version: 1, connections },
    "llmwiki-chat:agent-runtime-connections:v1": { version: 1, agents },
  }).map(([name, value]) => ({ name, value: JSON.stringify(value) }));
}

function nameOf(mode) {
  return `Local Agent Bridge (${mode.toUpperCase()})`;
}

async function visit(browser, { bridge, mode, source }) {
  const context = await browser.newContext({
    storageState: { cookies: [], origins: [{ origin, localStorage: storage(bridge, source) }] },
    reducedMotion: "reduce",
  });
  context.setDefaultTimeout(60_000);
  const seen = { calls: [], strays: [] };
  context.on("request", (request) => {
    if (![origin, bridge].includes(new URL(request.url()).origin)) seen.strays.push(request.url());
    if (request.method() !== "POST") return;
    const path = new URL(request.url()).pathname;
    seen.calls.push(path === "/mcp" ? (request.postDataJSON().params?.name ?? path) : path);
  });
  const page = await context.newPage();
  const button = (name, within = page) => within.getByRole("button", { name }).first();
  try {
    await page.goto(origin);
    await button("Configure Agent Runtime").click();
    await button(`Use ${nameOf(mode)} runtime`).click();
    await page.getByRole("checkbox", { name: plan.sourceName, checked: true }).waitFor();
    await page.locator("#query").fill(plan.question);
    await page.locator("form.composer button[type=submit]").click();

    const citations = page.getByLabel("Citations", { exact: true });
    const inline = button(/^Citation \d+: /);
    await inline.waitFor();
    seen.answer = await inline.locator("xpath=ancestor::p").innerText();
    seen.citations = await citations.getByRole("button").allInnerTexts();
    await inline.click();
    const details = (name) => page.locator("#details-panel").getByRole("article", { name });
    seen.evidence = await details("Citation evidence").innerText();
    await details("Selected page markdown").getByText(plan.pageWords).waitFor();
    seen.page = await details("Selected page markdown").innerText();
    return seen;
  } catch (error) {
    console.error(mode, JSON.stringify(seen), await page.locator("body").ariaSnapshot());
    throw error;
  } finally {
    await context.close();
  }
}

// Any other address ends at our own site, as its proxy. To intercept requests instead would make
// Playwright answer the CORS preflights, which are Pontoon's to get right.
const direct = [origin, ...plan.visits.map(({ bridge }) => bridge)].map((url) => new URL(url).host);
const fence = [`--proxy-server=${origin}`, `--proxy-bypass-list=<-loopback>;${direct.join(";")}`];
const browser = await chromium.launch({ executablePath: plan.chromium, args: ["--disable-gpu", "--disable-quic", ...fence] });
try {
  for (const each of plan.visits) console.log(JSON.stringify(await visit(browser, each)));
} finally {
  await browser.close();
  site.close();
}
