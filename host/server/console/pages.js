// Reads a source's pages, and compares them with what an answer cited.

/** @import { Citation, Passage, WikiPage } from "./types.js" */
import { get } from "./api.js";
import { escaped } from "./dom.js";

/** A page by its id, or by a link's target and the path of the page that has the link.
 * @typedef {{source: string, id: string, from?: string, isPath?: boolean}} Address */

/** Gets a `read` event with each page that is read, for the answers that cite it. */
export const readings = new EventTarget();

/** @param {Address} address */
export async function readPage({ source, id, from = "", isPath = false }) {
  /** @type {WikiPage} */
  const page = await get(`console/api/page?${new URLSearchParams({ source, id, from, isPath: String(isPath) })}`);
  readings.dispatchEvent(new CustomEvent("read", { detail: page }));
  return page;
}

/** @param {string} source @param {string} id It may start with the source's. @returns {Address} */
export const addressOf = (source, id) => ({
  source,
  id: id.startsWith(`${source}:`) ? id.slice(source.length + 1) : id,
});

/** @param {number} from @param {?number} to */
export const lineNumbers = (from, to) =>
  to && to !== from ? `lines\u00a0${from}\u2060–\u2060${to}` : `line\u00a0${from}`;

/** @param {Citation} citation */
export function place({ connectionId, path, passages: [first] }) {
  const lines = first?.startLine && lineNumbers(first.startLine, first.endLine);
  return [connectionId, path, first?.place ?? lines].filter(Boolean).join(" · ");
}

/** The lines of `text` that have a passage's words: of several, those nearest to where it was.
 * @param {string} text @param {Passage} passage @param {number} offset @returns {?[number, number]} */
function locate(text, passage, offset) {
  const words = passage.text.replace(/^\s*(…|\.{3})|(…|\.{3})\s*$/g, "").trim();
  if (!words) return null;
  const pattern = new RegExp(words.split(/\s+/).map(escaped).join("\\s+"), "g");
  const ranges = [...text.matchAll(pattern)].slice(0, 200).map((match) => {
    const first = text.slice(0, match.index).split("\n").length;
    return /** @type {[number, number]} */ ([first, first + match[0].split("\n").length - 1]);
  });
  const distance = (/** @type {number[]} */ [first]) => Math.abs(first + offset - (passage.startLine ?? 0));
  return ranges.toSorted((a, b) => distance(a) - distance(b))[0] ?? null;
}

/** Where each cited passage now is in the page's text, and what to add for the file's line numbers.
 * @param {Citation} citation @param {WikiPage} page */
export function compare({ passages, contentHash }, page) {
  const hasHashes = Boolean(contentHash && page.contentHash);
  const isSame = hasHashes && contentHash === page.contentHash;
  let offset = (page.firstLine ?? 1) - 1;
  const found = passages.map((passage) => {
    const { startLine: from, endLine: to } = passage;
    /** @type {?[number, number]} */
    const stated = isSame && from && page.firstLine ? [from - offset, (to ?? from) - offset] : null;
    return { passage, lines: locate(page.text, passage, offset) ?? stated };
  });
  // A source may leave out the front matter without saying how long that is.
  const known = page.firstLine === null && found.find((it) => it.lines && it.passage.startLine);
  if (known) offset = Math.max((known.passage.startLine ?? 1) - (known.lines?.[0] ?? 1), 0);
  const gone = isSame ? [] : found.filter((it) => !it.lines).map((it) => it.passage);
  return { found, gone, offset, hasChanged: hasHashes && !isSame };
}

/** Numbers keep their sign and their point. Scripts without spaces count letter by letter. */
const WORD =
  /(?:(?<![\p{L}\p{N}])[-−+])?\p{N}+(?:[.,:/]\p{N}+)*|[\u0e00-\u0eff\u2e80-\u9fff]|[^\P{L}\u0e00-\u0eff\u2e80-\u9fff]+/gu;

/** Whether the page has these words in a row, whatever marks stand between them.
 * @param {WikiPage} page @param {string} quotation */
export function hasWords(page, quotation) {
  const words = (/** @type {string} */ text) => ` ${text.toLowerCase().match(WORD)?.join(" ") ?? ""} `;
  const shown = words((page.pieces ?? [page.text]).filter((it) => typeof it === "string").join(" "));
  return quotation.split(/…|\.{3}/).every((part) => !words(part).trim() || shown.includes(words(part)));
}
