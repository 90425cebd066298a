// Asks about a PDF, a Word file and a saved web page, and opens each where it is cited.
import assert from "node:assert/strict";
import { chromium } from "playwright-core";

const plan = JSON.parse(process.argv.at(-1));
const browser = await chromium.launch({
  executablePath: plan.chromium,
  args: ["--disable-gpu", "--disable-quic", "--disable-background-networking"],
});
const page = await browser.newPage({ viewport: { width: 1040, height: 600 }, reducedMotion: "reduce" });
page.setDefaultTimeout(60_000);
const reader = page.getByRole("dialog");

for (const [question, place, words] of [
  ["When is the lifeboat drill?", "manual.pdf · page 3", "drill is on Mondays"],
  ["What is the deposit for a yacht?", 'lease.docx · section "Notice"', "Yacht"],
  ["Where do guests tie up?", 'saved/moorings.html · section "Buoys"', "yellow buoy"],
]) {
  await page.goto("about:blank");
  await page.goto(plan.url);
  await page.getByLabel("Question", { exact: true }).fill(question);
  await page.keyboard.press("Enter");
  // The list of sources opens a file with all of its passages marked.
  await page.locator("button", { hasText: place }).last().click();
  await reader.getByText(place).waitFor();
  const marked = reader.locator(".marked", { hasText: words }).last();
  await marked.waitFor();
  const [box, body] = [await marked.boundingBox(), await reader.locator(".body").boundingBox()];
  if (place.includes("pdf")) {
    assert.ok(box.y >= body.y && box.y + box.height <= body.y + body.height, "the cited page is out of sight");
    assert.equal(await marked.evaluate((it) => it.previousElementSibling.textContent), "Page 3");
    assert.match(await reader.innerText(), /with \*fresh\* water/);
    await page.screenshot({ path: `${plan.screenshots}/document.png` });
  }
}
await browser.close();
