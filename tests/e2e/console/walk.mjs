// Walks the console in Chromium as a new user would. Its argument is a plan, as JSON.
import assert from "node:assert/strict";
import { chromium } from "playwright-core";

const plan = JSON.parse(process.argv.at(-1));
const [DESKTOP, PHONE] = [
  { width: 1040, height: 780 },
  { width: 375, height: 740 },
];
const browser = await chromium.launch({
  executablePath: plan.chromium,
  args: ["--disable-gpu", "--disable-quic", "--disable-background-networking"],
});
const context = await browser.newContext({ viewport: DESKTOP, reducedMotion: "reduce", locale: "en-GB" });
const page = await context.newPage();
page.setDefaultTimeout(60_000);

// A breach of the content security policy counts too: it is the second defence, not the first.
const faults = [];
context.on("request", (it) => it.url().startsWith(`${plan.url}/`) || faults.push(`requested ${it.url()}`));
page.on("pageerror", (error) => faults.push(error.stack));
await context.exposeFunction("ran", (what) => faults.push(`ran ${what}`));
await context.addInitScript(() =>
  addEventListener("securitypolicyviolation", (it) => window.ran(it.violatedDirective)),
);

const see = (text, within = page) => within.getByText(text).first().waitFor();
const button = (name, within = page) => within.getByRole("button", { name, exact: true });
const input = (name) => page.getByLabel(name, { exact: true });
const go = (name) => page.getByRole("navigation").getByRole("link", { name }).click();
const reader = page.getByRole("dialog");

async function look(name, fullPage = true) {
  const planted =
    ":is(main, dialog) :is(script, img, iframe, style, [onerror], [onload], a:not([href^='http'], [href^='#/']))";
  assert.equal(await page.locator(planted).count(), 0, `${name} has planted markup`);
  for (const [variant, viewport, colorScheme] of [
    ["phone-dark", PHONE, "dark"],
    ["light", DESKTOP, "light"],
  ]) {
    await page.setViewportSize(viewport);
    await page.emulateMedia({ colorScheme });
    await page.evaluate(() => scrollTo(0, 0));
    const [width, height] = await page.evaluate(() => [
      document.documentElement.scrollWidth,
      document.documentElement.scrollHeight,
    ]);
    // In a window as tall as the page, the sticky question box hides nothing.
    if (fullPage) await page.setViewportSize({ ...viewport, height });
    await page.screenshot({ path: `${plan.screenshots}/${name}-${variant}.png` });
    await page.setViewportSize(viewport);
    assert.ok(width <= viewport.width, `${name} is ${width} wide on a screen of ${viewport.width}`);
  }
}

async function ask(question, number) {
  await input("Question").fill(question);
  await page.keyboard.press("Enter");
  return page.locator(".turn").nth(number);
}

async function setUp() {
  await page.goto(`${plan.url}/settings`);
  await input("Base URL").fill(plan.model);
  await input("Model").fill("mock");
  await input("API key").fill("dummy-model-key");
  await button("Save runtime").click();
  await see("Saved.");
  await input("Name").fill("Tide tables");
  await input("URL").fill(plan.remote);
  await button("Add source").click();
  await see("2 sources");
  await button("Verify").click();
  await see("Reachable");

  await page.getByText("Advanced settings").click();
  await input("Timeout in milliseconds").fill("900000");
  await input("Host token").fill("dummy-token");
  await button("Save settings").click();
  await see(/After a restart, LLMWIKI_AGENT_BRIDGE_TIMEOUT_MS overrides/);
  await look("settings");
}

async function signIn() {
  await page.evaluate(() => sessionStorage.clear());
  await page.goto(`${plan.url}/`);
  await input("Token").fill("wrong");
  await page.keyboard.press("Enter");
  await see("not one of this host’s tokens");
  await look("sign-in");
  await input("Token").fill("dummy-token");
  await page.keyboard.press("Enter");
  await see("Ask your sources");
  await look("welcome");
}

async function citedAnswer() {
  const turn = await ask("When does the ferry stop for fog?", 0);
  await see("Quote found", turn);
  await look("ask");
  const citation = turn.locator(".prose").getByRole("button", { name: "Citation 1: Fog" }).first();
  await citation.press("Enter");
  await see("cannot see the white post", reader.locator(".marked"));
  await reader.locator(".marked mark", { hasText: /^ferry$/ }).first().waitFor();
  await look("page", false);
  await button("Show lines").click();
  const line = reader.locator(".lines .marked", { hasText: "cannot see the white post" });
  assert.equal(await line.getAttribute("data-line"), String(plan.line));
  await page.keyboard.press("Escape");
  await reader.waitFor({ state: "detached" });
  assert.ok(await citation.evaluate((it) => it === document.activeElement));

  await turn.getByRole("tab", { name: "Pages" }).press("ArrowRight");
  await see(/Routed to bridge: \w/, turn);
  await look("steps");
  await page.keyboard.press("ArrowRight");
  await see("Fog", turn.locator(".graph .page.cited > text"));
  assert.ok((await turn.locator(".graph path").count()) > 0);
  await turn.getByRole("heading").first().click();
  await look("graph");
  // The picture is laid out for the screen on which it is opened.
  await page.setViewportSize(PHONE);
  await turn.getByRole("tab", { name: "Graph" }).click();
  await turn.locator(".graph").screenshot({ path: `${plan.screenshots}/graph-narrow.png` });
  await page.setViewportSize(DESKTOP);
}

async function hostileFollowUp() {
  const turn = await ask("What of the graffiti <img src=x onerror=ran('question')>?", 1);
  await see("Quote not found", turn);
  await see("Removed 1 citation", turn);
  await see("<script>ran('script')</script>", turn.locator(".prose"));
  const links = await turn.locator(".prose a").evaluateAll((all) => all.map((it) => it.href));
  assert.deepEqual(links, [`${plan.trap}/link`]);
  await turn.locator(".prose").getByText("a script link").click();
  await look("hostile-answer");
  // The same page is in the local wiki and in the remote one.
  for (const source of ["ferry", "tide-tables"]) {
    await turn.locator("details").evaluateAll((all) => all.forEach((it) => (it.open = true)));
    await turn.locator(".found button", { hasText: `${source} · graffiti.md` }).click();
    await see("<script>ran('script')</script>", reader.locator(".prose"));
    await reader.locator(".prose .marked").first().waitFor();
    await look(`hostile-page-${source}`, false);
    await button("Close").click();
  }
  await turn.getByRole("tab", { name: "Graph" }).click();
  await see("Graffiti <img", turn.locator(".graph .page > text"));
}

// The model goes on for minutes, so any text that is seen was streamed.
async function stoppedAnswer() {
  const turn = await ask("And the fares?", 2);
  await see("Slowly", turn.locator(".draft"));
  await page.reload();
  await see("Slowly", turn.locator(".draft"));
  await button("Stop").click();
  await see("Stopped before", turn);
}

async function runsAndStatus() {
  await go("Runs");
  await see("Cancelled", page.getByRole("row", { name: "And the fares?" }));
  await look("runs");
  await page.getByRole("link", { name: "When does the ferry stop" }).click();
  await see("Quote found");
  await go("Status");
  await see("Healthy", page.getByRole("row", { name: "Tide tables" }));
  await see("100", page.getByRole("row", { name: "bridge openai" }));
  await look("status");
  process.kill(plan.remotePid, "SIGKILL");
  const down = page.getByRole("row", { name: "Tide tables" }).getByText("Down", { exact: true });
  await button("Check now").click();
  await down.waitFor();
  await look("status-down");
}

try {
  for (const part of [setUp, signIn, citedAnswer, hostileFollowUp, stoppedAnswer, runsAndStatus]) await part();
  assert.deepEqual(faults, []);
} catch (error) {
  console.error(faults, await page.locator("body").innerText());
  throw error;
} finally {
  await browser.close();
}
