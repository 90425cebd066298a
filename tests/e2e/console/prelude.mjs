// What the console's scripts start with. Their argument is a plan, as JSON.
/* oxlint-disable no-unused-vars */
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
context.setDefaultTimeout(60_000);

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
    ["phone-light", PHONE, "light"],
    ["dark", DESKTOP, "dark"],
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

const inSight = (locator) =>
  locator.evaluate((it) => {
    const box = it.getBoundingClientRect();
    return it.contains(
      document.elementFromPoint(box.x + Math.min(box.width / 2, 40), box.y + Math.min(box.height / 2, 8)),
    );
  });

async function until(check, what) {
  for (let tries = 0; !(await check()); tries++) {
    assert.ok(tries < 600, what);
    await page.waitForTimeout(100);
  }
}

async function walk(...parts) {
  try {
    for (const part of parts) await part();
    assert.deepEqual(faults, []);
  } catch (error) {
    console.error(faults, (await page.locator("body").innerText()).slice(0, 4000));
    throw error;
  } finally {
    await browser.close();
  }
}
