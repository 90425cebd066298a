// Opens a cited page at the cited lines.

/** @import { Citation, Passage } from "./types.js" */
import { get, getStatus, send } from "./api.js";
import { escaped, failure, fill, h, markWords, modal, notice } from "./dom.js";
import { markdown } from "./markdown.js";

/** @param {Citation} citation */
export function place({ connectionId, path, passages: [first] }) {
  const [from, to] = [first?.startLine, first?.endLine];
  const lines = from && (to && to !== from ? `lines\u00a0${from}\u2060–\u2060${to}` : `line\u00a0${from}`);
  return [connectionId, path, first?.place ?? lines].filter(Boolean).join(" · ");
}

/** `format` is "text" for a document, such as a PDF, whose `#` and `*` are not markup.
 * @param {Citation} citation @returns {Promise<{text: string, format?: string, losses?: string}>} */
async function read({ id, connectionId }) {
  const name = (await getStatus()).sources.find((it) => it.id === connectionId)?.servedAs;
  if (name) {
    const pageId = id.startsWith(`${connectionId}:`) ? id.slice(connectionId.length + 1) : id;
    /** @type {{text?: string, reason?: string, format?: string, losses?: string}} */
    const page = await get(`sources/${encodeURIComponent(name)}/read/${encodeURIComponent(pageId)}`);
    if (page.text === undefined) throw new Error(`the page is ${page.reason ?? "missing"}`);
    return { ...page, text: page.text };
  }
  const params = { name: "llmwiki_read", arguments: { sourceId: connectionId, pageId: id } };
  /** @type {{error?: {message: string}, result?: {isError?: boolean, content: {text: string}[]}}} */
  const { error, result } = await send("POST", "mcp", { jsonrpc: "2.0", id: 1, method: "tools/call", params });
  const text = result?.content[0]?.text ?? "";
  if (error || result?.isError) throw new Error(error?.message ?? text);
  return { text };
}

/** Finds a passage by its words: a page's text lacks its front matter, and may have been edited since.
 * @param {string} text @param {Passage} passage @returns {?[number, number]} */
function locate(text, passage) {
  const words = passage.text
    .replace(/^\s*(…|\.{3})|(…|\.{3})\s*$/g, "")
    .trim()
    .split(/\s+/);
  const pattern = words.map(escaped).join("\\s+");
  if (!pattern) return null;
  const ranges = [...text.matchAll(new RegExp(pattern, "g"))].slice(0, 50).map((match) => {
    const first = text.slice(0, match.index).split("\n").length;
    return /** @type {[number, number]} */ ([first, first + match[0].split("\n").length - 1]);
  });
  return ranges.findLast(([first]) => first <= (passage.startLine ?? 0)) ?? ranges[0] ?? null;
}

/** @param {string} text @param {[number, number][]} marked @param {number} offset */
function numbered(text, marked, offset) {
  const lines = h("div", "lines");
  text
    .trimEnd()
    .split(/\r?\n/)
    .forEach((line, at) => {
      const isMarked = marked.some(([from, to]) => from <= at + 1 && at < to);
      const row = h("div", isMarked ? "marked" : "", h("span", "", line));
      Object.assign(row.dataset, { line: at + 1 + offset, first: at + 1 });
      lines.append(row);
    });
  return lines;
}

/** A document's text as it is, with a heading for each page.
 * @param {string} text @param {[number, number][]} marked */
function verbatim(text, marked) {
  const view = h("div", "prose");
  /** @type {?HTMLElement} */
  let block = null;
  text.split("\n").forEach((line, at) => {
    const isMarked = marked.some(([from, to]) => from <= at + 1 && at < to);
    if (!line.trim()) block = null;
    else if (!block && /^# Page \d+$/.test(line)) view.append(h("h3", "", line.slice(2)));
    else if (block?.matches(".marked") === isMarked) block.append(`\n${line}`);
    else {
      block = view.appendChild(h("p", isMarked ? "verbatim marked" : "verbatim", line));
      block.dataset.first = String(at + 1);
    }
  });
  view.normalize();
  return view;
}

/** @param {Citation} citation */
export async function openPage(citation) {
  const body = h("div", { className: "body", tabIndex: 0 }, h("p", "muted", "Opening the page…"));
  const toggle = h("button", { hidden: true }, "Show lines");
  const close = h("button", { autofocus: true, onclick: () => dialog.close() }, "Close");
  const original =
    /^https?:\/\//.test(citation.url ?? "") &&
    h("a", { href: citation.url, target: "_blank", rel: "noopener noreferrer" }, "Open the original");
  const title = h("div", "", h("h2", "", citation.title), h("small", "", place(citation)), original);
  const dialog = modal("reader", citation.title, h("header", "", title, h("div", "row", toggle, close)), body);
  dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());
  const cited = () => citation.passages.map((it) => h("blockquote", "verbatim marked", it.text));
  try {
    const { text, format, losses } = await read(citation);
    const ranges = citation.passages.map((passage) => locate(text, passage));
    const marked = ranges.filter((range) => range !== null);
    const known = citation.passages.findIndex((passage, at) => passage.startLine && ranges[at]);
    const offset = (citation.passages[known]?.startLine ?? 1) - (ranges[known]?.[0] ?? 1);
    const page = format === "text" ? verbatim(text, marked) : await markdown(text, { marked });
    const views = [page, numbered(text, marked, Math.max(offset, 0))];
    for (const block of views.flatMap((view) => [...view.querySelectorAll(".marked:not(.marked *)")])) {
      markWords(block, citation.matches);
    }
    const lost = !marked.length && citation.passages.length > 0;
    const warning = lost ? [notice("warn", "These cited words are not in the page as it reads now."), ...cited()] : [];
    if (losses) warning.push(notice("warn", `This file was read only in part: ${losses}.`));
    const show = () => {
      fill(body, ...warning, views[0]);
      // The header names the first passage, which need not be the first in the page.
      const blocks = [...body.querySelectorAll(".marked")];
      const named = blocks.find((it) => Number(it.getAttribute("data-first")) >= (marked[0]?.[0] ?? 0));
      (named ?? blocks.at(-1))?.scrollIntoView({ block: "center" });
    };
    toggle.hidden = false;
    toggle.addEventListener("click", () => {
      views.reverse();
      toggle.textContent = views[0].matches(".lines") ? "Show page" : "Show lines";
      show();
    });
    show();
  } catch (error) {
    fill(body, failure(error), ...cited());
  }
}
