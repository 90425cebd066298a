// Asks about a PDF, a Word file and a saved web page, and opens each where it is cited.

async function opensThere(question, place, words) {
  await page.goto("about:blank");
  await page.goto(plan.url);
  await ask(question, 0);
  // The list of sources opens a file with all of its passages marked.
  await page.locator("button", { hasText: place }).last().click();
  const marked = reader.locator(".marked", { hasText: words }).last();
  await marked.waitFor();
  await see(place, reader);
  return marked;
}

await walk(async () => {
  const marked = await opensThere("When is the lifeboat drill?", "manual.pdf · page 3", "drill is on Mondays");
  assert.ok(await inSight(marked), "the cited page is out of sight");
  assert.equal(await marked.evaluate((it) => it.previousElementSibling.textContent), "Page 3");
  assert.match(await reader.innerText(), /with \*fresh\* water/);
  await look("document", false);
  await opensThere("What is the deposit for a yacht?", 'lease.docx · section "Notice"', "Yacht");
  await opensThere("Where do guests tie up?", 'saved/moorings.html · section "Buoys"', "yellow buoy");
});
