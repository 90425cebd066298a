// Makes elements from the pieces into which the host parses Markdown.

import { send } from "./api.js";
import { h } from "./dom.js";

/** @typedef {{tag: string, lines: [number, number], href?: string, number?: number}} Opening */
/** @typedef {{cite?: (number: number) => ?HTMLElement, marked?: [number, number][]}} Options */

const TAGS = /** @type {const} */ ([
  "p",
  "h3",
  "h4",
  "h5",
  "h6",
  "ul",
  "li",
  "blockquote",
  "pre",
  "code",
  "table",
  "tr",
  "td",
  "em",
  "strong",
  "del",
  "br",
  "hr",
]);
const MARKABLE = /^(p|h\d|li|pre|tr)$/;
/** A browser's layout can crash on a deeper tree. */
const DEEPEST = 40;

/** @param {Opening} piece @returns {HTMLElement} */
function element({ tag, href, number }) {
  if (href && /^https?:\/\//.test(href))
    return h("a", { href, title: href, target: "_blank", rel: "noopener noreferrer" });
  if (tag === "ol") return h("ol", { start: number ?? 1 });
  if (tag === "image") return h("span", { className: "image", title: "Images are not loaded" });
  return h(TAGS.find((known) => known === tag) ?? "span");
}

/** Takes the word before a citation along, so that the citation never starts a line.
 * @param {HTMLElement} parent @param {HTMLElement} citation */
function tied(parent, citation) {
  const before = parent.lastChild;
  const word =
    before instanceof Text &&
    before.splitText(before.length - (/\S{0,16} ?$/u.exec(before.data.slice(-40))?.[0].length ?? 0));
  return h("span", "tied", word, citation);
}

/** Text that cannot be parsed, as when the host has gone, is shown as it is.
 * @param {string} text @param {Options} [options] */
export async function markdown(text, { cite, marked = [] } = {}) {
  /** @type {(string | Opening | null)[]} */
  let pieces;
  try {
    pieces = await send("POST", "console/api/markdown", { text });
  } catch {
    return h("div", "prose verbatim", text);
  }
  const root = h("div", "prose");
  /** @type {HTMLElement[]} */
  const open = [];
  for (const piece of pieces) {
    const parent = open.at(-1) ?? root;
    if (piece === null) open.pop();
    else if (typeof piece === "string") parent.append(piece);
    else if (open.length >= DEEPEST) open.push(parent);
    else {
      const citation = piece.tag === "citation" && cite?.(piece.number ?? 0);
      const made = element(piece);
      const [first, last] = piece.lines;
      const range = MARKABLE.test(piece.tag) && marked.find(([from, to]) => first <= to && last >= from);
      if (range) {
        made.classList.add("marked");
        made.dataset.first = String(Math.max(first, range[0]));
      }
      // A citation shows its own number, whatever its link's text says.
      parent.append(citation ? tied(parent, citation) : made);
      open.push(made);
    }
  }
  return root;
}
