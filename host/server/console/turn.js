// One question and its answer, or one task and an agent's work, live or stored.

/** @import { Readings } from "./evidence.js" */
/** @import { Citation, Link, Run, WikiPage } from "./types.js" */
import { step, work } from "./agent.js";
import { follow, send } from "./api.js";
import { button, duration, failure, fill, h, markWords, notice, plainly } from "./dom.js";
import { citationButton, evidence, outdated, troubles, verdicts } from "./evidence.js";
import { draw, markdown, pageLink, parse } from "./markdown.js";
import { addressOf, readings, readPage } from "./pages.js";
import { openLink } from "./reader.js";
import { isLive, resultOf } from "./types.js";

/** `sources` are the names of those that a question goes to.
 * @typedef {{signal: AbortSignal, sources?: string[], retry?: (run: Run) => unknown}} Setting */

const REDRAW_MS = 80;

/** Says what a run is waiting for, and since when. @param {Run} run */
function progressLine(run) {
  const [message, clock, problem] = [h("span", { role: "status" }), h("span"), h("div")];
  const stop = () => send("POST", `console/api/runs/${run.run_id}/cancel`).catch((it) => fill(problem, failure(it)));
  const element = h("div", "stack", h("div", "progress", message, clock, button("Stop", stop)), problem);
  let since = Date.now();
  const tick = () => {
    const seconds = Math.floor((Date.now() - since) / 1000);
    clock.textContent = seconds > 0 ? `${seconds} s` : "";
  };
  const timer = setInterval(tick, 500);
  /** @param {string} text */
  const say = (text) => {
    if (message.textContent !== text) message.textContent = text;
    since = Date.now();
    tick();
  };
  return { element, say, end: () => (clearInterval(timer), element.remove()) };
}

/** Shows the text as it comes, and returns the ended run.
 * @param {Run} run @param {HTMLElement} card @param {Setting} setting */
async function stream(run, card, { signal, sources = [] }) {
  const [by, steps, draft, progress] = [h("small"), h("ol", "timeline"), h("div", "draft"), progressLine(run)];
  fill(card, by, steps, draft, progress.element);
  let [text, drawn, isDrawing] = ["", "", false];
  let waited = run.kind === "ask" ? sources : [];
  const searching = () => `Searching ${waited.join(", ")}`;
  const redraw = async () => {
    isDrawing = true;
    while (drawn !== text && draft.parentNode) {
      drawn = text;
      fill(draft, await markdown(drawn, { cite: (number) => h("span", "cite", String(number)) }));
      await new Promise((resolve) => setTimeout(resolve, REDRAW_MS));
    }
    isDrawing = false;
  };
  progress.say(waited.length ? searching() : "Starting");
  try {
    for await (const event of follow(run.run_id, signal)) {
      if (event.type === "end") return event.run;
      if (event.type === "failure") throw new Error(event.message);
      if (event.type === "agent") by.textContent = `${event.name} works in ${run.workspace}`;
      if (event.type === "progress") {
        const isSearch = event.message.startsWith("Searched ");
        waited = waited.filter((name) => !event.message.startsWith(`Searched ${name}:`));
        progress.say(isSearch && waited.length ? searching() : event.message);
      }
      if (event.type === "tool") {
        steps.append(step(event));
        progress.say(`Using ${event.name}`);
      }
      if (event.type === "text") {
        progress.say("Writing");
        text += event.text;
        if (!isDrawing) redraw();
      }
    }
    throw new Error("The connection to Pontoon was lost. Reload to see how the run ended.");
  } finally {
    progress.end();
  }
}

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
async function answerOf(run, citations) {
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
function watchPages(citations, cited, stored, signal, show) {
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

/** Why a run has no whole answer. @param {Run} run @param {Setting["retry"]} retry */
function shortfall(run, retry) {
  const result = resultOf(run);
  const again =
    retry &&
    run.kind === "ask" &&
    h(
      "div",
      "",
      button("Try again", () => retry(run)),
    );
  if (run.status === "cancelled") return [notice("plain", "Stopped before it was complete.")];
  if (!run.error) return [];
  const cause = plainly([run.error.message, run.error.hint].filter(Boolean).join("; "));
  const isModels = result?.diagnostics.some((it) => it.scope === "runtime" && it.severity === "error");
  const standIn =
    isModels && result?.answer && h("h3", "muted", "No answer was written. These are the passages found:");
  return [notice("bad", isModels && h("strong", "", "The model did not answer. "), cause), again, standIn];
}

/** @param {Run} run @param {HTMLElement} card @param {boolean} isStored @param {Setting} setting */
async function finish(run, card, isStored, { signal, retry }) {
  const result = resultOf(run);
  const citations = result?.citations ?? [];
  const { answer, cited } = await answerOf(run, citations);
  const isCut = result?.diagnostics.some((it) => it.phase === "runtime");
  const [age, checks] = [h("div"), h("div")];
  watchPages(citations, cited, isStored ? card : null, signal, (known) => {
    fill(age, outdated(citations, known));
    fill(checks, result?.citationChecks && verdicts(result.citationChecks, citations, known));
  });
  const { input_tokens: read, output_tokens: written } = run.usage;
  const byline =
    run.kind === "agent"
      ? `${run.agent || "No agent"} in ${run.workspace} · ${duration(run.elapsed_ms)} · ${read} tokens in, ${written} out`
      : !run.error && `${run.agent ? `Written by ${run.agent}` : "Answered"} in ${duration(run.elapsed_ms)}`;
  fill(
    card,
    ...shortfall(run, retry),
    age,
    answer,
    isCut && notice("warn", h("strong", "", "Cut short. "), "The model reached its length limit, so this is not all."),
    ...(result ? troubles(result) : []),
    ...(run.kind === "agent" ? work(run) : []),
    checks,
    byline && h("small", "byline", byline),
    result && evidence(result, cited),
  );
}

/** `done` gives the ended run, or null if that is not known.
 * @param {Run} run @param {Setting} setting @returns {{element: HTMLElement, done: Promise<?Run>}} */
export function turn(run, setting) {
  const card = h("div", { className: "card stack", ariaBusy: "true" });
  const show = async () => {
    try {
      const ended = isLive(run) ? await stream(run, card, setting) : run;
      await finish(ended, card, !isLive(run), setting);
      return ended;
    } catch (error) {
      card.append(failure(error));
      return null;
    } finally {
      card.ariaBusy = "false";
    }
  };
  return { element: h("article", "turn stack", h("h2", "verbatim", run.prompt), card), done: show() };
}
