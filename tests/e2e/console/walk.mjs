// Walks the console as a new user would.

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
  await see("Works");

  await page.getByText("Advanced settings").click();
  await input("Model timeout").fill("900");
  await input("Host token").fill("dummy-token");
  await button("Save settings").click();
  await see(/After a restart, LLMWIKI_AGENT_BRIDGE_TIMEOUT_MS overrides/);
  await look("settings");
  await button("Sign out").click();
  await see("This host needs a token");
}

async function signIn() {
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
  await reader
    .locator(".marked mark", { hasText: /^ferry$/ })
    .first()
    .waitFor();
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
  await turn.locator(".prose button.cite").first().click();
  await reader.locator(".marked").first().waitFor();
  await page.goBack();
  await reader.waitFor({ state: "detached" });
}

async function runsAndStatus() {
  await go("Runs");
  await see("Cancelled", page.getByRole("row", { name: "And the fares?" }));
  await look("runs");
  await page.getByRole("link", { name: "When does the ferry stop" }).click();
  await see("Quote found");
  assert.equal(await page.locator(".welcome").count(), 0);
  await go("Usage");
  await see("bridge", page.locator(".bars"));
  await page.getByLabel("Measure").selectOption("Tokens");
  await until(
    async () => /^[1-9][\d,]* in all/.test(await page.getByText("in all").innerText()),
    "no tokens are counted",
  );
  await look("usage");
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

await walk(setUp, signIn, citedAnswer, hostileFollowUp, stoppedAnswer, runsAndStatus);
