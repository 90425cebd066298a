// One question and its answer, live or stored.

/** @import { Run } from "./types.js" */
import { follow } from "./api.js";
import { duration, failure, fill, h, markWords, notice } from "./dom.js";
import { citationButton, evidence, troubles, verdicts } from "./evidence.js";
import { markdown } from "./markdown.js";
import { resultOf } from "./types.js";

const REDRAW_MS = 80;

/** @param {Run} run */
export const isLive = (run) => run.status === "queued" || run.status === "running";

/** Shows the text as it comes, and returns the ended run.
 * @param {Run} run @param {HTMLElement} card @param {AbortSignal} signal */
async function stream(run, card, signal) {
  const [draft, progress] = [h("div", "draft"), h("p", { className: "progress", role: "status" }, "Searching…")];
  fill(card, draft, progress);
  let [text, drawn, isDrawing] = ["", "", false];
  const draw = async () => {
    isDrawing = true;
    while (drawn !== text && draft.parentNode) {
      drawn = text;
      fill(draft, await markdown(drawn, { cite: (number) => h("span", "cite", String(number)) }));
      await new Promise((resolve) => setTimeout(resolve, REDRAW_MS));
    }
    isDrawing = false;
  };
  try {
    for await (const event of follow(run.run_id, signal)) {
      if (event.type === "end") return event.run;
      if (event.type === "failure") throw new Error(event.message);
      if (event.type === "progress") progress.textContent = event.message;
      if (event.type === "tool") progress.textContent = `Using ${event.name}`;
      if (event.type === "text") {
        if (!text) progress.textContent = "Writing…";
        text += event.text;
        if (!isDrawing) draw();
      }
    }
    throw new Error("The connection to Pontoon was lost. Reload to see how the run ended.");
  } finally {
    progress.remove();
  }
}

/** @param {Run} run @param {HTMLElement} card */
async function finish(run, card) {
  const result = resultOf(run);
  const citations = result?.citations ?? [];
  /** How many anchors each number has had. @type {Map<number, number>} */
  const turns = new Map();
  /** @param {number} number */
  const cite = (number) => {
    const turn = turns.get(number) ?? 0;
    turns.set(number, turn + 1);
    return citationButton(citations, number, turn);
  };
  const answer = run.answer && (await markdown(run.answer, { cite }));
  const cited = new Set(turns.keys());
  const matches = [...new Set([...cited].flatMap((number) => citations[number - 1]?.matches ?? []))];
  for (const quote of answer ? answer.querySelectorAll(":scope > blockquote") : []) markWords(quote, matches);
  const error = run.error && [run.error.message, run.error.hint].filter(Boolean).join("; ");
  fill(
    card,
    answer,
    run.status === "cancelled" ? notice("plain", "Stopped before the answer was complete.") : error && failure(error),
    ...(result ? troubles(result) : []),
    result?.citationChecks && verdicts(result.citationChecks, citations),
    !error &&
      h("small", "byline", `${run.agent ? `Written by ${run.agent}` : "Answered"} in ${duration(run.elapsed_ms)}`),
    result && evidence(result, cited),
  );
}

/** @param {Run} run @param {AbortSignal} signal @returns {{element: HTMLElement, done: Promise<void>}} */
export function turn(run, signal) {
  const card = h("div", { className: "card stack", ariaBusy: "true" });
  const show = async () => {
    try {
      await finish(isLive(run) ? await stream(run, card, signal) : run, card);
    } catch (error) {
      card.append(failure(error));
    }
    card.ariaBusy = "false";
  };
  return { element: h("article", "turn stack", h("h2", "verbatim", run.prompt), card), done: show() };
}
