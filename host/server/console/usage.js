// Charts of what the host has been used for, by day, caller and adapter.

/** @import { Page, UsageLine } from "./types.js" */
import { get } from "./api.js";
import { every, failure, field, fill, h, heading, notice } from "./dom.js";

/** @typedef {{sinceMs: number, day: UsageLine[], caller: UsageLine[], adapter: UsageLine[]}} Report */
/** @typedef {{of: (line: UsageLine) => number, format: Intl.NumberFormat}} Measure */

const DAY_MS = 86_400_000;
const WHOLE = new Intl.NumberFormat();
const DOLLARS = new Intl.NumberFormat(undefined, { style: "currency", currency: "USD", maximumFractionDigits: 4 });
const DATE = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", timeZone: "UTC" });

/** @type {Record<string, Measure>} */
const MEASURES = {
  Calls: { of: (it) => it.calls, format: WHOLE },
  Failures: { of: (it) => it.failures, format: WHOLE },
  Tokens: { of: (it) => it.input_tokens + it.output_tokens, format: WHOLE },
  Cost: { of: (it) => it.cost_usd, format: DOLLARS },
};

/** @param {number} value @param {number} most */
function bar(value, most) {
  const element = h("span", "bar");
  element.style.setProperty("--share", String(most && value / most));
  return element;
}

/** @param {string} title @param {HTMLElement[]} children */
const card = (title, ...children) => h("section", "card stack", h("h2", "", title), ...children);

/** @param {Report} report @param {number} length @param {Measure} measure */
function byDay({ sinceMs, day }, length, { of, format }) {
  const days = Array.from({ length }, (_, at) => {
    const date = new Date(sinceMs + at * DAY_MS);
    const line = day.find((it) => date.toISOString().startsWith(it.name));
    return { name: DATE.format(date), value: line ? of(line) : 0 };
  });
  const [most, total] = [Math.max(...days.map((it) => it.value)), days.reduce((sum, it) => sum + it.value, 0)];
  const columns = days.map(({ name, value }) => {
    const title = `${name}: ${format.format(value)}`;
    return h("li", { title, ariaLabel: title }, bar(value, most));
  });
  return card(
    "By day",
    h("small", "", `${format.format(total)} in all, and ${format.format(most)} on the busiest day. Days are in UTC.`),
    h("ol", "columns", ...columns),
    h("div", "axis", h("small", "", days[0].name), h("small", "", days[length - 1].name)),
  );
}

/** @param {string} title @param {UsageLine[]} lines @param {Measure} measure */
function ranking(title, lines, { of, format }) {
  const sorted = lines.toSorted((a, b) => of(b) - of(a));
  const rows = sorted.map((it) =>
    h("li", "", h("span", "", it.name), h("span", "", format.format(of(it))), bar(of(it), of(sorted[0]))),
  );
  return card(title, h("ol", "bars", ...rows));
}

/** @type {Page} */
export async function usagePage(signal) {
  const [body, problem] = [h("div", "stack"), h("div")];
  const measure = h("select", "", ...Object.keys(MEASURES).map((name) => h("option", "", name)));
  const periods = [7, 30, 90].map((days) =>
    h("option", { value: String(days), selected: days === 30 }, `${days} days`),
  );
  const period = h("select", "", ...periods);
  const refresh = async () => {
    const days = period.value;
    /** @type {Report} */
    const report = await get(`console/api/usage?days=${days}`);
    if (days !== period.value) return;
    const chosen = MEASURES[measure.value];
    const lacksPrices = measure.value === "Cost" && report.day.some((it) => it.unpriced_calls);
    fill(problem);
    if (!report.day.length) return fill(body, h("p", "card empty", "Nothing was used in this time."));
    fill(
      body,
      lacksPrices && notice("warn", "Some calls have no known price, and are not counted here."),
      byDay(report, Number(days), chosen),
      h("div", "grid", ranking("By caller", report.caller, chosen), ranking("By adapter", report.adapter, chosen)),
    );
  };
  const update = () => refresh().catch((error) => fill(problem, failure(error)));
  const choices = h("div", { className: "row", onchange: update }, field("Measure", measure), field("Period", period));
  await refresh();
  every(5000, signal, update);
  return h("div", "stack", heading("Usage", "Calls to models, agents and tools."), choices, problem, body);
}
