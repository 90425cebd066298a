// One question and its answer, or one task and an agent's work, live or stored.

/** @import { Run } from "./types.js" */
import { step, work } from "./agent.js";
import { answerOf, watchPages } from "./answer.js";
import { follow, send } from "./api.js";
import { button, duration, failure, fill, h, notice, plainly } from "./dom.js";
import { evidence, outdated, troubles, verdicts } from "./evidence.js";
import { markdown } from "./markdown.js";
import { isLive, resultOf } from "./types.js";

/** `sources` are the names of those that a question goes to.
 * @typedef {{signal: AbortSignal, sources?: string[], retry?: (run: Run) => unknown}} Setting */

const REDRAW_MS = 80;

/** Says what a run is waiting for, and how long it has taken. @param {Run} run */
function progressLine(run) {
  const [message, clock, problem] = [h("span", { role: "status" }), h("span"), h("div")];
  const stop = () => send("POST", `console/api/runs/${run.run_id}/cancel`).catch((it) => fill(problem, failure(it)));
  const element = h("div", "stack", h("div", "progress", message, clock, button("Stop", stop)), problem);
  const tick = () => {
    const seconds = Math.floor((Date.now() - run.created_ms) / 1000);
    clock.textContent = seconds > 0 ? `${seconds} s` : "";
  };
  const timer = setInterval(tick, 500);
  /** @param {string} text */
  const say = (text) => {
    if (message.textContent !== text) message.textContent = text;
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
