// What stands behind an answer: the checks, the pages, the steps and the graph.

/** @import { Checks, Citation, Result, Step, WikiPage } from "./types.js" */
import { badge, count, duration, fill, h, markWords, notice, plainly } from "./dom.js";
import { graph } from "./graph.js";
import { markdown } from "./markdown.js";
import { compare, hasWords, place } from "./pages.js";
import { openCitation } from "./reader.js";

/** @param {Citation[]} citations @param {?number} number
 * @param {number} [turn] Which of that page's anchors in the answer it is. It then opens the passage that it cites. */
export function citationButton(citations, number, turn = -1) {
  const page = citations[(number ?? 0) - 1];
  if (!page) return null;
  const passage = page.passages[page.anchors?.[turn] ?? -1];
  const citation = passage ? { ...page, passages: [passage] } : page;
  const ariaLabel = `Citation ${number}: ${citation.title}`;
  return h(
    "button",
    { className: "cite", ariaLabel, title: citation.title, onclick: () => openCitation(citation) },
    String(number),
  );
}

/** The cited pages as they were last read, by their number; null for one that is gone.
 * @typedef {Map<number, ?WikiPage>} Readings */

/** @param {Citation[]} citations @param {Readings} readings */
export function outdated(citations, readings) {
  const lost = [...readings].filter(([number, page]) => !page || compare(citations[number - 1], page).gone.length);
  const buttons = lost.flatMap(([number]) => [" ", citationButton(citations, number)]);
  return lost.length > 0 && notice("warn", "Cited words have since been changed or removed in", ...buttons);
}

/** @param {Checks} checks @param {Citation[]} citations @param {Readings} readings */
export function verdicts({ quotations, removed, repaired, doubtful }, citations, readings) {
  /** @param {string} text @param {number} number */
  const isGone = (text, number) => {
    const page = readings.get(number);
    return page === null || (page && compare(citations[number - 1], page).gone.length && !hasWords(page, text));
  };
  const notes = [
    removed.length && `Removed ${count(removed.length, "citation")} that pointed nowhere.`,
    repaired && `Repaired the form of ${count(repaired, "citation")}.`,
    doubtful && `Kept as written, since they may be numbers: ${doubtful.join(" ")}.`,
    quotations.length && "A found quotation shows that the words exist, not that they support the claim.",
  ].filter(Boolean);
  if (!notes.length) return null;
  const rows = quotations.map(({ text, citation, found }) =>
    h(
      "li",
      "",
      !found
        ? badge("bad", "Quote not found")
        : isGone(text, citation ?? 0)
          ? badge("warn", "No longer in the page")
          : badge("good", "Quote found"),
      h("span", "", h("q", "", text), " ", citationButton(citations, citation)),
    ),
  );
  return h("div", "verdicts stack", h("ul", "stack", ...rows), h("small", "", notes.join(" ")));
}

/** The words of the best passage, without its headings and its markup. @param {Citation} citation */
function excerpt({ snippet, passages: [best], matches }) {
  const element = h("span", "snippet");
  const written = best ? [best.tableHeader, best.text].filter(Boolean).join("\n") : snippet;
  markdown(written).then((drawn) => {
    for (const part of drawn.querySelectorAll("h3, h4, h5, h6, [hidden], .comment")) part.remove();
    for (const block of drawn.querySelectorAll("p, li, td, pre, br")) block.after(" ");
    fill(element, drawn.textContent?.trim().slice(0, 400) || snippet);
    markWords(element, matches);
  });
  return element;
}

/** @param {Citation[]} citations @param {Set<number>} cited */
function pages(citations, cited) {
  const hasModel = citations.some((it) => it.shown);
  const rows = citations.map((citation, at) => {
    const isCited = cited.has(at + 1);
    const note = isCited
      ? badge("good", "Cited")
      : hasModel && !citation.shown && badge("plain", "Not shown to the model");
    const about = h(
      "span",
      "about",
      h("span", "row", h("strong", "", citation.title), note),
      h("small", "", place(citation)),
      excerpt(citation),
    );
    const button = h("button", { onclick: () => openCitation(citation) }, h("span", "cite", String(at + 1)), about);
    return { isCited, row: h("li", "", button) };
  });
  const [first, rest] = [true, false].map((wanted) => rows.filter((it) => it.isCited === wanted).map((it) => it.row));
  if (!first.length || !rest.length) return h("ul", "found", ...first, ...rest);
  const more = h(
    "details",
    "",
    h("summary", "", `${count(rest.length, "more page")} found`),
    h("ul", "found", ...rest),
  );
  return h("div", "", h("ul", "found", ...first), more);
}

/** @param {Step} step */
function moment({ label, status, detail, latencyMs, route, usage, limitations = [] }) {
  const failed = status === "error";
  const notes = [
    (failed || !route?.chosen) && (failed ? plainly(detail) : detail),
    route?.chosen && `Routed to ${route.chosen}: ${route.reason}`,
    ...(route?.passedOver ?? []).map((it) => `Passed over ${it.name}: ${it.reason}`),
    usage && `${usage.model} · ${usage.inputTokens} tokens in, ${usage.outputTokens} out`,
    ...limitations,
  ];
  const title = h(
    "div",
    "row",
    h("strong", "", label),
    failed && badge("bad", "Failed"),
    latencyMs !== undefined && h("small", "", duration(latencyMs)),
  );
  return h("li", failed ? "failed" : "", title, ...notes.map((note) => note && h("small", "", note)));
}

/** @param {[string, () => HTMLElement][]} entries */
function tabs(entries) {
  const panel = h("div", { role: "tabpanel" });
  /** @param {number} chosen */
  const choose = (chosen) => {
    buttons.forEach((it, at) =>
      Object.assign(it, { ariaSelected: String(at === chosen), tabIndex: at === chosen ? 0 : -1 }),
    );
    panel.ariaLabel = entries[chosen][0];
    fill(panel, entries[chosen][1]());
  };
  /** @type {HTMLButtonElement[]} */
  const buttons = entries.map(([name], at) => {
    const button = h("button", { role: "tab", onclick: () => choose(at) }, name);
    button.addEventListener("keydown", ({ key }) => {
      if (key !== "ArrowLeft" && key !== "ArrowRight") return;
      const next = (at + (key === "ArrowLeft" ? entries.length - 1 : 1)) % entries.length;
      choose(next);
      buttons[next].focus();
    });
    return button;
  });
  choose(0);
  return h("div", "evidence", h("div", { role: "tablist", ariaLabel: "Evidence" }, ...buttons), panel);
}

/** @param {Result} result @param {Set<number>} cited The numbers that the answer uses. */
export function evidence(result, cited) {
  /** @type {[string, () => HTMLElement][]} */
  const entries = [["Steps", () => h("ol", "timeline", ...result.steps.map(moment))]];
  if (result.citations.length) {
    entries.unshift(["Pages", () => pages(result.citations, cited)]);
    entries.push(["Graph", () => graph(result, cited)]);
  }
  return tabs(entries);
}

/** What went wrong, but for the model's failure and the citations' faults, which have places of their own.
 * @param {Result} result */
export const troubles = ({ diagnostics }) =>
  diagnostics
    .filter((it) => it.scope === "source" || it.phase === "evidence")
    .map(({ scope, subject, severity, message, remediation }) => {
      const lead = severity === "error" ? `${subject} could not be searched. ` : `${subject}: `;
      return notice("warn", scope === "source" && h("strong", "", lead), `${plainly(message)} ${plainly(remediation)}`);
    });
