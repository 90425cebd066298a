// Uses the console through the proxy, as a reader and then as an administrator.
import assert from "node:assert/strict";
import { chromium } from "playwright-core";

const plan = JSON.parse(process.argv.at(-1));
const browser = await chromium.launch({
  executablePath: plan.chromium,
  args: [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--no-proxy-server",
    `--host-resolver-rules=MAP ${new URL(plan.url).host} 127.0.0.1:${plan.port}, MAP * ~NOTFOUND`,
  ],
});
const page = await browser.newPage({ ignoreHTTPSErrors: true, viewport: { width: 375, height: 740 } });
page.setDefaultTimeout(60_000);
const faults = [];
page.on("pageerror", (error) => faults.push(error.stack));

const button = (name) => page.getByRole("button", { name, exact: true });
const links = page.getByRole("navigation").getByRole("link");

async function signIn(token) {
  await page.getByLabel("Token", { exact: true }).fill(token);
  await button("Sign in").click();
  await page.getByText("Ask your sources").waitFor();
}

try {
  await page.goto(plan.url);
  await signIn(plan.reader);
  assert.deepEqual(await links.allTextContents(), ["Ask", "Runs"]);
  assert.deepEqual(await page.locator(".welcome .chip").allTextContents(), ["deck"]);
  await page.getByLabel("Question", { exact: true }).fill("lantern");
  await button("Ask").click();
  await page.locator(".prose").getByRole("button", { name: "Citation 1: Lantern" }).first().click();
  await page.getByRole("dialog").getByText("mizzen").first().waitFor();
  await page.keyboard.press("Escape");
  assert.doesNotMatch(await page.content(), /doubloons|strongroom/);

  await button("Sign out").click();
  await signIn(plan.administrator);
  await links.getByText("Runs").click();
  await page.getByText("Nothing has run yet").waitFor();
  await links.getByText("Settings").click();
  await page.getByText("strongroom").first().waitFor();
  await page.screenshot({ path: `${plan.screenshots}/signed-in-phone.png` });
  assert.deepEqual(faults, []);
} finally {
  await browser.close();
}
