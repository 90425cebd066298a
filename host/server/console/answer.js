// An ended answer's text, with its citations and links, and what becomes of the pages that it cites.

/** @import { Readings } from "./evidence.js" */
/** @import { Citation, Link, Run, WikiPage } from "./types.js" */
import { markWords } from "./dom.js";
import { citationButton } from "./evidence.js";
import { draw, markdown, pageLink, parse } from "./markdown.js";
import { addressOf, readings, readPage } from "./pages.js";
import { openLink } from "./reader.js";

/** The citation that an element of an answer belongs to. A model puts it after its words, and the host before a passage.
 * @param {Element} element @param {Run} run @param {Citation[]} citations */
function citationOf(element, run, citations) {
  const buttons = [...(element.closest(".prose")?.querySelectorAll(".cite") ?? [])];
  const before = buttons.filter((it) => element.compareDocumentPosition(it) & Node.DOCUMENT_POSITION_PRECEDING);
  const isQuoted = !run.agent && run.status !== "cancelled";
  const own = isQuoted ? before.at(-1) : (buttons[before.length] ?? before.at(-1));
  return citations[Number(own?.textContent ?? 1) - 1];
}

/** A quoted passage has only the words of its wikilinks. This makes them links again.
 * @param {Element} quote @param {Citation} citation */
async function relink(quote, { connectionId, path, passages }) {
  const written = passages.map((it) => it.text).filter((it) => it.includes("[["));
  const pieces = written.length ? await parse(written.join("\n\n")).catch(() => []) : [];
  pieces.forEach((piece, at) => {
    const [link, label] = [typeof piece === "object" && piece?.link, pieces[at + 1]];
    if (!link || link.isPath || !link.target || typeof label !== "string") return;
    const walker = document.createTreeWalker(quote, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
      const text = /** @type {Text} */ (walker.currentNode);
      if (!text.data.includes(label) || text.parentElement?.closest("a, code, math")) continue;
      const [words, made] = [
        text.splitText(text.data.indexOf(label)),
        pageLink(() => openLink(connectionId, path, link), link.target),
      ];
      words.splitText(label.length);
      words.replaceWith(made);
      return made.append(words);
    }
  });
}

/** The answer, and the numbers that it cites. @param {Run} run @param {Citation[]} citations */
export async function answerOf(run, citations) {
  /** How many anchors each number has had. @type {Map<number, number>} */
  const turns = new Map();
  /** @param {number} number */
  const cite = (number) => {
    const turn = turns.get(number) ?? 0;
    turns.set(number, turn + 1);
    return citationButton(citations, number, turn);
  };
  /** @param {Link} link @param {Element} element */
  const open = (link, element) => {
    const { connectionId, path } = citationOf(element, run, citations) ?? citations[0];
    openLink(connectionId, path, link);
  };
  const answer = run.answer
    ? await markdown(run.answer, { cite, open: citations.length ? open : undefined })
    : draw([]);
  const cited = new Set([...turns.keys()].filter((number) => citations[number - 1]));
  const matches = [...new Set([...cited].flatMap((number) => citations[number - 1].matches ?? []))];
  for (const quote of answer.querySelectorAll(":scope > blockquote")) {
    const citation = citationOf(quote, run, citations);
    if (citation) await relink(quote, citation);
    markWords(quote, matches);
  }
  return { answer, cited };
}

/** Calls `show` whenever more is known of the cited pages. A stored answer reads them once it is in sight.
 * @param {Citation[]} citations @param {Set<number>} cited @param {?Element} stored @param {AbortSignal} signal
 * @param {(known: Readings) => void} show */
export function watchPages(citations, cited, stored, signal, show) {
  /** @type {Readings} */
  const known = new Map();
  const address = (/** @type {number} */ number) =>
    addressOf(citations[number - 1].connectionId, citations[number - 1].id);
  const note = (/** @type {Event} */ event) => {
    const page = /** @type {CustomEvent<WikiPage>} */ (event).detail;
    const number = [...cited].find((it) => address(it).source === page.source && address(it).id === page.id);
    if (number) show(known.set(number, page));
  };
  readings.addEventListener("read", note, { signal });
  const observer = new IntersectionObserver((entries) => {
    if (!entries.some((it) => it.isIntersecting)) return;
    observer.disconnect();
    for (const number of cited) {
      readPage(address(number)).catch((error) => error.cause === "not_found" && show(known.set(number, null)));
    }
  });
  if (stored) observer.observe(stored);
  show(known);
}
