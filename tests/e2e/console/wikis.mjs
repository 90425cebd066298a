// Draws every page of some real wikis, and looks for their tables' cells in what is drawn.
import { readFileSync, writeFileSync } from "node:fs";

async function everyPage() {
  await page.goto(plan.url);
  const { formulas, undrawn, cells, lost } = await page.evaluate(
    async (pages) => {
      const [{ readPage }, { draw }] = await Promise.all([
        import("./console/pages.js"),
        import("./console/markdown.js"),
      ]);
      const report = { formulas: 0, undrawn: [], cells: 0, lost: [] };
      for (const address of pages) {
        const { text, pieces } = await readPage(address);
        const view = draw(pieces, { open() {} });
        report.formulas += view.querySelectorAll("math").length;
        report.undrawn.push(...[...view.querySelectorAll(".tex")].map((it) => it.textContent));
        if (/[\ue000\ue001]/.test(view.textContent) && !/[\ue000\ue001]/.test(text))
          report.lost.push(`${address.id}: a placeholder`);
        // A cell with no markup must be there letter for letter.
        const rows = text.split("\n").filter((it) => /^\s*\|.*\|\s*$/.test(it));
        const plain = (row) => row.replace(/\[\[.*?\]\]|`.*?`|\$.*?\$|\[.*?\]\(.*?\)|\\\|/g, "*").split("|");
        const shown = view.textContent;
        for (const cell of rows.flatMap(plain).map((it) => it.trim())) {
          if (!/[\p{L}\p{N}]/u.test(cell) || /[[\]$`<*_\\&~%]/.test(cell)) continue;
          report.cells++;
          if (!shown.includes(cell)) report.lost.push(`${address.id}: ${cell}`);
        }
      }
      return report;
    },
    JSON.parse(readFileSync(plan.pages, "utf8")),
  );
  writeFileSync(`${plan.screenshots}/wikis.json`, JSON.stringify({ formulas, cells, undrawn }, null, 1));
  assert.deepEqual(lost, []);
  assert.ok(
    cells > 0 && undrawn.length <= formulas / 100,
    `${undrawn.length} formulas are not drawn: ${undrawn.slice(0, 9)}`,
  );
}

async function mathsAndTables() {
  await page.evaluate(async (address) => (await import("./console/reader.js")).openPage(address), plan.sample);
  await reader
    .locator("math[display=block]")
    .first()
    .evaluate((it) => it.scrollIntoView({ block: "start" }));
  await look("real-maths", false);
  await reader
    .locator("table")
    .first()
    .evaluate((it) => it.scrollIntoView({ block: "start" }));
  await look("real-table", false);
}

await walk(everyPage, ...(plan.sample ? [mathsAndTables] : []));
