// Reads pages with every kind of markup, follows their links, and changes one that is cited.
import { readFileSync, writeFileSync } from "node:fs";

const title = (name) => reader.getByRole("heading", { name, level: 2 }).waitFor();
const edit = (change) => writeFileSync(plan.file, change(readFileSync(plan.file, "utf8")));

async function markupAndLinks() {
  await page.goto(plan.url);
  await page.getByLabel("Passages only").check();
  const turn = await ask("What is the momentum update?", 0);
  // The same name is in another folder too.
  await turn.locator(".prose").getByRole("link", { name: "the step" }).click();
  await see("The nearer step", reader);
  await page.goBack();
  await reader.waitFor({ state: "detached" });

  await turn.locator(".prose .cite").first().click();
  await title("Momentum");
  assert.equal(await reader.locator("math").first().locator("msub").count(), 2);
  assert.deepEqual(await reader.locator(".body h3, .body h4").allInnerTexts(), ["Momentum", "Notes", "Tuning"]);
  assert.deepEqual(await reader.locator("tr").last().locator("td").allInnerTexts(), ["its rate", "fast", "extra"]);
  await see("Warning", reader.locator(".callout.warn"));
  await see("To do", reader.locator(".comment"));
  await see("From a paper", reader.locator(".footnote"));
  await see("重要：", reader.locator("strong"));
  await see("Start small", reader.locator(".embedded"));
  assert.doesNotMatch(await reader.innerText(), /\*\*|%%|\[\[|\[\^|\[!|\$|not embedded/);
  await look("markup", false);

  await reader.getByRole("link", { name: "its rate" }).click();
  await title("Rate");
  await reader.getByRole("link", { name: "nothing" }).click();
  await see("has no page “../gone.md”", reader);
  await button("Back").click();
  await title("Rate");
  await page.reload();
  await title("Rate");
  await page.goBack();
  await title("Momentum");
  await page.keyboard.press("Escape");
  await reader.waitFor({ state: "detached" });

  await turn.getByRole("tab", { name: "Graph" }).click();
  await turn.locator(".graph").getByRole("button", { name: "Rate" }).locator("text").last().click();
  await title("Rate");
  await button("Close").click();
  await reader.waitFor({ state: "detached" });
}

async function changedPage() {
  await page.getByRole("link", { name: "New chat" }).click();
  await see("Ask your sources");
  const turn = await ask("When is the harbour gate locked?", 0);
  await see("Quote found", turn);
  const open = async (words) => {
    await until(async () => {
      await turn.locator(".found button", { hasText: "gate.md" }).click();
      await reader.locator(".prose").waitFor();
      if (await reader.getByText(words).count()) return true;
      await button("Close").click();
      await reader.waitFor({ state: "detached" });
    }, `the reader never said ${words}`);
  };

  edit((text) => text.replace("# Gate\n", `${"New words above.\n\n".repeat(40)}# Gate\n`));
  await open("The cited words are the same");
  await button("Show lines").click();
  const lines = readFileSync(plan.file, "utf8").split("\n");
  const [, first] = /lines?\s(\d+)/.exec(await reader.locator("header small").innerText());
  const row = reader.locator(`.marked[data-line="${first}"]`);
  assert.equal(await row.innerText(), lines[first - 1]);
  assert.ok(await inSight(row));
  await button("Close").click();
  await reader.waitFor({ state: "detached" });
  await see("Quote found", turn);

  edit((text) => text.replace("locked at 10", "locked at 1.0"));
  await open("1 cited passage of 2 is no longer in it");
  await see("locked at 10", reader.locator(".notes blockquote"));
  assert.ok(await inSight(reader.locator(".marked", { hasText: "on Sundays" })));
  await look("changed-page", false);
  await button("Close").click();
  await see("No longer in the page", turn);
  await page.reload();
  await see("No longer in the page", turn);
  await see("Cited words have since been changed", turn);
}

await walk(markupAndLinks, changedPage);
