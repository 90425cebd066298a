// Asks a model that refuses, fails, is cut short, misquotes and hangs, in that order.

const QUESTION = "When does the ferry stop for fog?";

async function failures() {
  await page.goto(plan.url);
  await input("Question").fill(QUESTION);
  await button("Ask").dblclick();
  const refused = page.locator(".turn").first();
  const alert = refused.getByRole("alert");
  await see("The model did not answer.", alert);
  assert.equal(await page.locator(".turn").count(), 1);
  assert.ok(await alert.evaluate((it) => it === it.parentElement.firstChild));
  assert.ok(await inSight(alert));
  assert.doesNotMatch(await alert.innerText(), /`|api_key/);
  await see("These are the passages found", refused);
  // The next page has a link with a word of this passage.
  assert.equal(await refused.locator("blockquote").first().getByRole("link").count(), 0);
  await look("model-failed");

  await button("Try again", refused).click();
  const dropped = page.locator(".turn").nth(1);
  await see("The model did not answer.", dropped);
  await until(() => inSight(dropped.getByRole("alert")), "the second failure is out of sight");
  await button("Try again", dropped).click();
  await see("Cut short.", page.locator(".turn").nth(2));

  const misquoted = await ask(QUESTION, 3);
  await see("Quote not found", misquoted);
  assert.doesNotMatch(await misquoted.innerText(), /failed/i);
}

async function waiting() {
  const hung = await ask(QUESTION, 4);
  await see("Waiting for the model", hung);
  await see(/^\d+ s$/, hung);
  assert.ok(await inSight(hung.locator(".progress")));
  await look("waiting");
  await button("Stop").click();
  await see("Stopped before", hung);
  assert.equal(await hung.locator("blockquote").count(), 0);

  const long = await ask(QUESTION, 5);
  await see("Line 60", long);
  await until(() => inSight(long.locator(".progress")), "the end of the answer is out of sight");
  await button("Stop").click();
  await see("Stopped before", long);
}

async function findingRuns() {
  await go("Runs");
  await see("Cancelled");
  assert.equal(await page.getByRole("row").getByText("Failed").count(), 2);
  await page.getByRole("row", { name: "Completed" }).first().getByRole("link").click();
  await see("Quote not found");
  assert.ok(await inSight(page.locator(".turn > h2").nth(3)));

  await go("Runs");
  for (let pages = 0; pages < 2; pages++) {
    const first = await page.locator("tbody a").first().getAttribute("href");
    await button("Older").click();
    await until(async () => (await page.locator("tbody a").first().getAttribute("href")) !== first, "no older runs");
  }
  await see("The oldest, 100% sure");
  await page.getByLabel("Search the runs").fill("0% SURE");
  await until(async () => (await page.locator("tbody tr").count()) === 1, "the search finds other runs");
  await see("The oldest");
}

await walk(failures, waiting, findingRuns);
