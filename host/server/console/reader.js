// Shows a page beside the conversation. Each page is an entry in the browser's history.

/** @import { Address } from "./pages.js" */
/** @import { Citation, Link, WikiPage } from "./types.js" */
import { button, count, failure, fill, h, markWords, modal, notice } from "./dom.js";
import { draw, partNamed } from "./markdown.js";
import { addressOf, compare, lineNumbers, place, readPage } from "./pages.js";

/** `depth` counts the pages since the reader was opened.
 * @typedef {{address: Address, citation?: Citation, fragment?: string, depth: number, scroll?: number}} Visit */

const MOST_EMBEDS = 12;

/** @type {?HTMLDialogElement} */
let dialog = null;

/** @returns {Visit | undefined} */
const current = () => history.state?.visit;

/** @param {Address} address @param {{citation?: Citation, fragment?: string}} [more] */
export function openPage(address, more = {}) {
  const [from, scroll] = [current(), dialog?.querySelector(".body")?.scrollTop];
  if (from) history.replaceState({ visit: { ...from, scroll } }, "");
  history.pushState({ visit: { address, ...more, depth: (from?.depth ?? 0) + 1 } }, "");
  restoreReader();
}

/** @param {Citation} citation */
export const openCitation = (citation) => openPage(addressOf(citation.connectionId, citation.id), { citation });

/** @param {string} source @param {string} from The path of the page that has the link. @param {Link} link */
export const openLink = (source, from, { target, fragment, isPath }) =>
  openPage({ source, id: target, from, isPath }, { fragment });

/** Opens, changes or closes the reader, as the history's entry says. */
export function restoreReader() {
  const visit = current();
  if (!visit) return dialog?.close();
  if (!dialog) {
    const own = (dialog = modal("reader", "Page"));
    own.addEventListener("click", (event) => event.target === own && own.close());
    own.addEventListener("close", () => {
      dialog = null;
      const depth = current()?.depth;
      if (depth) history.go(-depth);
    });
  }
  show(dialog, visit);
}
addEventListener("popstate", restoreReader);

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

/** Puts a page, or one of its sections, after the link that embeds it. Its own embeds stay links.
 * @param {WikiPage} page @param {Link} link @param {HTMLElement} element */
async function embed({ source, path }, { target, fragment }, element) {
  const inner = await readPage({ source, id: target, from: path }).catch(() => null);
  if (!inner?.pieces) return;
  const view = draw(inner.pieces, { open: (link) => openLink(source, inner.path, link) });
  const start = fragment ? partNamed(view, fragment) : undefined;
  if (fragment && !start) return;
  if (start) {
    const section = [start];
    const goesOn = (/** @type {Element} */ it) => !/^H\d$/.test(it.tagName) || it.tagName > start.tagName;
    const first = /^H\d$/.test(start.tagName) ? start.nextElementSibling : null;
    for (let next = first; next && goesOn(next); next = next.nextElementSibling) section.push(next);
    fill(view, ...section);
  }
  view.classList.add("embedded");
  element.after(view);
}

/** @param {{text: string}[]} passages */
const oldWords = (passages) => passages.map((it) => h("blockquote", "verbatim", it.text));

/** What has become of the cited passages. @param {ReturnType<typeof compare>} comparison */
function changes({ found, gone, offset, hasChanged }) {
  const moves = found.flatMap(({ passage: { startLine: from, place }, lines }) =>
    hasChanged && from && lines && !place && lines[0] + offset !== from
      ? [` The passage from ${lineNumbers(from, null)} is now at ${lineNumbers(lines[0] + offset, null)}.`]
      : [],
  );
  const change = hasChanged ? "This page has changed since the answer. " : "";
  if (!gone.length) return hasChanged ? [notice("plain", change, "The cited words are the same.", ...moves)] : [];
  const lost = `${count(gone.length, "cited passage")} of ${found.length} ${gone.length > 1 ? "are" : "is"} no longer in it.`;
  return [notice("warn", change, ...moves, " ", lost, " The answer saw these words:"), ...oldWords(gone)];
}

/** @param {HTMLDialogElement} dialog @param {Visit} visit */
async function show(dialog, { address, citation, fragment, depth, scroll }) {
  const [title, notes] = [h("div"), h("div", "notes stack")];
  const body = h("div", { className: "body", tabIndex: 0 }, h("p", "muted", "Opening the page…"));
  const actions = h("div", "row", depth > 1 && button("Back", () => history.back()));
  const close = actions.appendChild(button("Close", () => dialog.close()));
  /** @param {string} name @param {string} where @param {string} [url] */
  const head = (name, where, url = "") => {
    const original = h("a", { href: url, target: "_blank", rel: "noopener noreferrer" }, "Open the original");
    fill(title, h("h2", "", name), h("small", "", where), /^https?:\/\//.test(url) && original);
    dialog.ariaLabel = name;
  };
  head(citation?.title ?? address.id, citation ? place(citation) : address.source, citation?.url);
  fill(dialog, h("header", "", title, actions), notes, body);
  close.focus();
  let page;
  try {
    page = await readPage(address);
  } catch (error) {
    const cited = citation?.passages ?? [];
    return fill(
      body,
      failure(error),
      cited.length > 0 && h("p", "muted", "The answer saw these words:"),
      ...oldWords(cited),
    );
  }

  const { source, path, text, pieces, losses } = page;
  const comparison = citation && compare(citation, page);
  const offset = comparison?.offset ?? (page.firstLine ?? 1) - 1;
  const marked = comparison?.found.flatMap((it) => (it.lines ? [it.lines] : [])) ?? [];
  const first = comparison?.found.find((it) => it.lines);
  const lines = first?.lines && (first.passage.place ?? lineNumbers(first.lines[0] + offset, first.lines[1] + offset));
  head(page.title || path, [source, path, lines].filter(Boolean).join(" · "), page.url || citation?.url);
  fill(
    notes,
    ...(comparison ? changes(comparison) : []),
    losses && notice("warn", `This file was read only in part: ${losses}.`),
  );

  let embeds = 0;
  const drawn = pieces
    ? draw(pieces, {
        marked,
        open: (link) => openLink(source, path, link),
        embed: (link, element) => ++embeds <= MOST_EMBEDS && embed(page, link, element),
      })
    : verbatim(text, marked);
  const views = [drawn, numbered(text, marked, offset)];
  for (const block of views.flatMap((view) => [...view.querySelectorAll(".marked:not(.marked *)")])) {
    markWords(block, citation?.matches);
  }
  const present = () => {
    fill(body, views[0]);
    // The header names the best passage, which need not be the first in the page.
    const blocks = [...body.querySelectorAll(".marked:not(:has(.marked))")];
    const named = blocks.find((it) => Number(it.getAttribute("data-first")) >= marked[0][0]);
    if (fragment) partNamed(body, fragment)?.scrollIntoView({ block: "start" });
    else named?.scrollIntoView({ block: named.clientHeight > body.clientHeight / 2 ? "start" : "center" });
  };
  const toggle = h("button", "", "Show lines");
  toggle.addEventListener("click", () => {
    views.reverse();
    toggle.textContent = views[0] === drawn ? "Show lines" : "Show page";
    present();
  });
  close.before(toggle);
  present();
  if (scroll !== undefined) body.scrollTop = scroll;
}
