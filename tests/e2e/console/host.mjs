// Watches plugins and agents as the operator.
import { writeFileSync } from "node:fs";

async function agents() {
  await page.goto(`${plan.url}/#/runs`);
  await input("Token").fill("dummy-token");
  await page.keyboard.press("Enter");
  await see("1 file, unapplied");
  await page.getByRole("link", { name: "echo 6" }).click();
  await see("+6", page.locator(".diff .good"));
  await see("pontoon runs apply");
  await look("agent");
  await go("Runs");
  await page.getByRole("row", { name: "Running" }).getByRole("cell", { name: "a", exact: true }).waitFor();
  await page.getByRole("link", { name: "sleep" }).click();
  await see("a works in");
  await button("Stop").click();
  await see("Stopped before");
  await see("+half", page.locator(".diff"));
}

async function plugins() {
  await go("Status");
  await see(`put its file in ${plan.folder}`);
  const item = (name) => page.locator(".plugins li", { has: page.getByText(name, { exact: true }) });
  await see("Unconfined", item("open"));
  await see("Tools: ping", item("open"));
  await see(/Permissions: .*example\.org/, item("shut"));
  writeFileSync(`${plan.folder}/open.py`, "from pontoon_plugin import Plugin\n\nnot Python at all\n");
  await see("line 3", item("open"));
  await see(/Version .* still serves/, item("open"));
  await look("plugins");
}

await walk(agents, plugins);
