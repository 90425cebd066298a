// Changes the settings clumsily, and from two tabs.
import { execFileSync } from "node:child_process";
import { createServer } from "node:http";

const runtime = (name, tab = page) => tab.getByRole("region", { name: `Runtime ${name}` });
const within = (form, name) => form.getByLabel(name, { exact: true });
const step = (name) => page.locator(".step", { hasText: name });
const saved = () => page.evaluate(async () => (await import("./console/api.js")).get("console/api/settings"));
const first = runtime("bridge");

async function signIn(token, tab = page) {
  await within(tab, "Token").fill(token);
  await tab.keyboard.press("Enter");
  await tab.getByRole("dialog").waitFor({ state: "detached" });
}

async function verify(verdict) {
  await button("Verify").click();
  const state = step("Has each model").locator("header .badge");
  await until(async () => !(await button("Verify").getAttribute("aria-disabled")), "Verify does not end");
  assert.equal(await state.innerText(), verdict, await step("Has each model").innerText());
  assert.doesNotMatch(await step("Has each model").innerText(), /`|base_url|api_key/);
}

async function save(form = first, verb = "Save runtime") {
  await button(verb, form).click();
  await until(async () => !(await button(verb, form).getAttribute("aria-disabled")), "the save does not end");
}

async function verifying() {
  await page.goto(`${plan.url}/settings`);
  await signIn("dummy-token");
  await within(first, "Base URL").fill(plan.model);
  await within(first, "API key").fill("dummy-model-key");
  await within(first, "Model").focus();
  await see("The server offers 2 models");
  assert.deepEqual(await first.locator("option").evaluateAll((all) => all.map((it) => it.value)), ["mock", "other"]);
  await within(first, "Model").fill("mcok");
  await verify("Failed");
  await within(first, "Model").fill("mock");
  await verify("Works, not saved");
  await save();
  await verify("Works");
  for (const key of ["wrong", "ключ\u0007"]) {
    await within(first, "API key").fill(key);
    await verify("Failed");
  }
  await within(first, "API key").fill("");
  await input("Test question (optional)").fill("When does the ferry stop for fog?");
  await verify("Failed");
  await see("The model did not answer.");
  await look("verify-failed");
  await input("Test question (optional)").fill("");

  const keys = [];
  const site = createServer((request, reply) => {
    keys.push(request.headers.authorization);
    reply.writeHead(200, { "content-type": "text/html" }).end("<!doctype html><title>Welcome</title>");
  });
  await new Promise((resolve) => site.listen(0, "127.0.0.1", resolve).unref());
  for (const address of [`http://127.0.0.1:${site.address().port}`, plan.elsewhere]) {
    await within(first, "Base URL").fill(address);
    assert.match(await within(first, "API key").getAttribute("placeholder"), /needs its key again/);
    await verify(address === plan.elsewhere ? "Works, not saved" : "Failed");
  }
  site.closeAllConnections();
  assert.deepEqual([...new Set(keys)], [undefined]);
  await save();
  await see("The old key was cleared");
  assert.equal(await within(first, "API key").getAttribute("placeholder"), "None");
}

async function editWhileVerifying() {
  await page.route("**/console/api/trial", () => {}, { times: 1 });
  await button("Verify").click();
  await see(/Waiting, \d+ s/);
  await within(first, "Weight").fill("7");
  await see("changed meanwhile");
  assert.equal(await step("Has each model").locator("header .badge").count(), 0);
  await page.reload();
}

async function severalRuntimes() {
  await button("Add a runtime").click();
  const second = runtime("model-2");
  for (const [name, value] of [
    ["Base URL", plan.model],
    ["API key", "dummy-model-key"],
    ["Model", "other"],
    ["Weight", "300"],
  ]) {
    await within(second, name).fill(value);
  }
  await save(second);
  await page.reload();
  assert.equal(await within(second, "Weight").inputValue(), "300");
  await verify("Works");
  await look("runtimes");
  page.once("dialog", (it) => it.accept());
  await button("Remove model-2").click();
  await second.waitFor({ state: "detached" });
  assert.deepEqual(
    (await saved()).runtimes.map((it) => it.name),
    ["bridge"],
  );
}

async function staleTab() {
  const other = await context.newPage();
  await other.goto(`${plan.url}/settings`);
  await signIn("dummy-token", other);
  await within(runtime("bridge", other), "API key").fill("for-the-old-address");
  await within(first, "Base URL").fill(plan.model);
  await save();
  await button("Save runtime", other).click();
  await see("changed elsewhere", other);
  assert.equal(await within(runtime("bridge", other), "Base URL").inputValue(), plan.model);
  assert.equal(await within(runtime("bridge", other), "API key").inputValue(), "");
  assert.equal((await saved()).runtimes[0].hasKey, false);
  await other.close();
}

async function sources() {
  const state = async () => (await saved()).sources.map((it) => `${it.name} ${it.selected}`).join();
  for (const name of ["A", "B", "C"]) {
    await input("Name").fill(name);
    await input("URL").fill(`${plan.url}/sources/ferry`);
    await save(page, "Add source");
  }
  await page.evaluate(() => ["A", "B"].forEach((it) => document.querySelector(`[aria-label="Use ${it}"]`).click()));
  await until(async () => (await state()) === "A false,B false,C true", "one click undid the other");
  await button("Remove A").dblclick({ delay: 150 });
  await see("A was removed");
  assert.equal(await state(), "B false,C true");
  await button("Put back A").click();
  await button("Edit A").click();
  assert.equal(await state(), "A false,B false,C true");
  await page.locator(".items").getByLabel("URL").fill(`${plan.url}/sources/other`);
  await input("Use B").check();
  await until(async () => (await state()).includes("B true"), "B is not in use");
  await button("Save source").click();
  await see("/sources/other");
}

async function advanced() {
  const open = async () => {
    await page.reload();
    await page.getByText("Advanced settings").click();
  };
  const form = page.locator(".advanced");
  await open();
  assert.deepEqual(
    [await input("Source timeout").inputValue(), await input("Model timeout").inputValue()],
    ["7", "90"],
  );
  await input("Port").fill("8123");
  await save(form, "Save settings");
  await open();
  assert.equal(await input("Port").inputValue(), "8123");
  await input("Port").fill("");
  await form.getByLabel("Remove it").check();
  await input("Host token").fill("dummy-second-token");
  await save(form, "Save settings");
  const { hasToken, saved: kept } = await saved();
  assert.deepEqual([hasToken, kept.savedPort], [true, null]);
  await form.getByLabel("Remove it").check();
  await save(form, "Save settings");
  await see(/After a restart, .*pontoon.toml.* overrides the saved Host token/);
}

async function namedTokens() {
  await page.evaluate(() => sessionStorage.clear());
  await page.goto(plan.url);
  await signIn(plan.admin);
  await see("3 sources");
  await go("Ask");
  await see("Your token may not ask");
  await go("Status");
  await see("Healthy", page.getByRole("row", { name: "C llmwiki-http" }));
  execFileSync(plan.pontoon, ["token", "revoke", "keeper"]);
  await see("Your token no longer works");
  await see("unknown or revoked");
  await look("revoked", false);
}

await walk(verifying, editWhileVerifying, severalRuntimes, staleTab, sources, advanced, namedTokens);
