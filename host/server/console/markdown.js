// Makes elements from the pieces into which the host parses Markdown.

/** @import { Link, Opening, Pieces } from "./types.js" */
import { send } from "./api.js";
import { h, sentence } from "./dom.js";

/**
 * @typedef {object} Options
 * @property {(number: number) => ?HTMLElement} [cite]
 * @property {(link: Link, element: HTMLElement) => void} [open] Follows a link to another page.
 * @property {(link: Link, element: HTMLElement) => void} [embed] Is given each link that embeds a page.
 * @property {[number, number][]} [marked] Lines.
 */

const TAGS = /^(p|h[3-6]|ul|li|blockquote|pre|code|table|tr|td|em|strong|del|br|hr)$/;
const MATHML = /^m[a-z]+$/;
const MARKABLE = /^(p|h\d|li|pre|tr)$/;
/** A browser's layout can crash on a deeper tree. */
const DEEPEST = 40;

/** A link that runs an action, and has no address.
 * @param {(element: HTMLElement) => void} action @param {string} [title] */
export function pageLink(action, title = "") {
  const link = h("a", { href: "#/", className: "page-link", title });
  link.addEventListener("click", (event) => {
    event.preventDefault();
    action(link);
  });
  return link;
}

/** The heading or the block that follows a link's `#`. @param {Element} root @param {string} fragment */
export function partNamed(root, fragment) {
  const key = (/** @type {string} */ text) => text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
  const name = fragment.split("#").at(-1) ?? "";
  return name.startsWith("^")
    ? [...root.querySelectorAll("p, li")].find((it) => it.textContent?.trimEnd().endsWith(name))
    : [...root.querySelectorAll("h3, h4, h5, h6")].find((it) => key(it.textContent ?? "") === key(name));
}

/** @param {Opening} piece */
function mathml({ tag, attributes = {} }) {
  const made = document.createElementNS("http://www.w3.org/1998/Math/MathML", tag);
  for (const [name, value] of Object.entries(attributes)) {
    // The content security policy forbids the attribute, but not the property.
    if (name === "style") made.style.cssText = value;
    else made.setAttribute(name, value);
  }
  return made;
}

/** @param {Opening} piece @param {HTMLElement} root @param {Options} options @returns {HTMLElement | MathMLElement} */
function element(piece, root, { open }) {
  const { tag, href, number, name, link } = piece;
  const goTo = (/** @type {Element | undefined} */ part) => part?.scrollIntoView({ block: "center" });
  if (href && /^https?:\/\//.test(href))
    return h("a", { href, title: href, target: "_blank", rel: "noopener noreferrer" });
  if (link && !link.target) return pageLink(() => goTo(partNamed(root, link.fragment)));
  if (link && open) return pageLink((it) => open(link, it), link.target);
  if (MATHML.test(tag)) return mathml(piece);
  if (TAGS.test(tag)) return document.createElement(tag);
  switch (tag) {
    case "ol":
      return h("ol", { start: number ?? 1 });
    case "image":
      return h("span", { className: tag, title: "Images are not loaded" });
    case "tex":
      return h("code", { className: tag, title: "This formula cannot be drawn" });
    case "comment":
      return h("span", { className: tag, title: "A comment in the page" });
    case "aside":
      return h("span", tag);
    case "id":
      return h("span", { hidden: true });
    case "callout":
      return h("strong", "kind");
    case "footnote":
      return h("div", { className: tag, title: name }, h("sup", "", name));
    case "reference": {
      const note = () => [...root.querySelectorAll(".footnote")].find((it) => it.getAttribute("title") === name);
      return Object.assign(
        pageLink(() => goTo(note())),
        { className: "page-link reference" },
      );
    }
    default:
      return h("span");
  }
}

/** Takes the word before a citation along, so that the citation never starts a line.
 * @param {Element} parent @param {HTMLElement} citation */
function tied(parent, citation) {
  const before = parent.lastChild;
  const word =
    before instanceof Text &&
    before.splitText(before.length - (/\S{0,16} ?$/u.exec(before.data.slice(-40))?.[0].length ?? 0));
  return h("span", "tied", word, citation);
}

/** @param {Pieces} pieces @param {Options} [options] */
export function draw(pieces, options = {}) {
  const root = h("div", "prose");
  /** @type {Element[]} */
  const open = [];
  for (const piece of pieces) {
    const parent = open.at(-1) ?? root;
    if (piece === null) open.pop();
    else if (typeof piece === "string") parent.append(piece);
    else if (open.length >= DEEPEST) open.push(parent);
    else {
      const citation = piece.tag === "citation" && options.cite?.(piece.number ?? 0);
      const made = element(piece, root, options);
      const [first, last] = piece.lines;
      const range = MARKABLE.test(piece.tag) && options.marked?.find(([from, to]) => first <= to && last >= from);
      if (range) {
        made.classList.add("marked");
        made.dataset.first = String(Math.max(first, range[0]));
      }
      // A citation shows its own number, whatever its link's text says.
      parent.append(citation ? tied(parent, citation) : made);
      open.push(made);
      if (piece.tag === "embed" && piece.link?.target && made instanceof HTMLElement) options.embed?.(piece.link, made);
    }
  }
  for (const kind of root.querySelectorAll(".kind")) {
    kind.textContent = sentence(kind.textContent?.toLowerCase() ?? "");
    const isWarning = /^(Warning|Caution|Attention|Danger|Error|Failure|Bug)$/.test(kind.textContent);
    kind.closest("blockquote")?.classList.add("callout", ...(isWarning ? ["warn"] : []));
  }
  root.normalize();
  return root;
}

/** @param {string} text @returns {Promise<Pieces>} */
export const parse = (text) => send("POST", "console/api/markdown", { text });

/** Text that cannot be parsed, as when the host has gone, is shown as it is.
 * @param {string} text @param {Options} [options] */
export const markdown = (text, options) =>
  parse(text).then(
    (pieces) => draw(pieces, options),
    () => h("div", "prose verbatim", text),
  );
