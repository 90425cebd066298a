// The Ask page: a conversation, which is a session of stored runs.

/** @import { Page, Run, Status } from "./types.js" */
import { get, getStatus, send } from "./api.js";
import { count, failure, fill, h, notice } from "./dom.js";
import { turn } from "./turn.js";
import { isLive } from "./types.js";

/** @param {Status} status */
function welcome({ sources, hasModel, client }) {
  const setUp =
    client.administers && h("a", { href: "#/settings" }, sources.length ? "Connect a runtime" : "Add a source");
  return h(
    "div",
    "welcome stack",
    h("h1", "", "Ask your sources"),
    h(
      "p",
      "muted",
      `Answers come from ${count(sources.length, "source")}, with citations that you can open and check.`,
    ),
    h("div", "row", ...sources.slice(0, 12).map((it) => h("span", "chip", it.name))),
    !sources.length
      ? notice("warn", "There is nothing to search yet. ", setUp)
      : !hasModel && notice("plain", "With no model, answers quote the best passages. ", setUp),
  );
}

/** Keeps the end of a growing answer in sight, until the user scrolls. Then it shows a failure, which comes first.
 * @param {HTMLElement} element @param {Promise<?Run>} done */
async function keepInSight(element, done) {
  const following = new AbortController();
  const observer = new ResizeObserver(() => element.scrollIntoView({ block: "end" }));
  following.signal.addEventListener("abort", () => observer.disconnect());
  for (const type of ["wheel", "touchmove", "mousedown"]) {
    addEventListener(type, (event) => /** @type {UIEvent} */ (event).detail < 2 && following.abort(), following);
  }
  observer.observe(element);
  const ended = await done;
  if (!following.signal.aborted || ended?.status === "failed") element.scrollIntoView({ block: "start" });
  following.abort();
}

/** @type {Page} */
export async function askPage(signal, session, chosen) {
  const status = await getStatus();
  /** @type {{runs: Run[]}} */
  const { runs } = session ? await get(`console/api/sessions/${encodeURIComponent(session)}`) : { runs: [] };
  if (!status.client.mayAsk && !runs.length) {
    return h("div", "narrow", notice("plain", "Your token may not ask questions. One with the scope “ask” may."));
  }
  const [thread, problem, greeting] = [h("div", "thread"), h("div"), runs.length ? null : welcome(status)];
  const input = h("textarea", { rows: 1, ariaLabel: "Question", placeholder: "Ask a question", autofocus: true });
  const evidenceOnly = h("input", { type: "checkbox" });
  const submit = h("button", "primary", "Ask");
  const fresh = h("a", { href: "#/ask", hidden: true }, "New chat");
  const options = h("div", "row", status.hasModel && h("label", "check", evidenceOnly, "Passages only"), fresh, submit);
  const composer = h("form", "composer", problem, input, options);
  /** The questions that are being sent or answered. */
  let pending = 0;
  const busy = (/** @type {number} */ change) => {
    pending += change;
    submit.ariaDisabled = pending ? "true" : null;
  };

  /** @param {Run} run */
  const add = (run) => {
    const shown = turn(run, { signal, sources: status.sources.map((it) => it.name), retry: (it) => ask(it.prompt) });
    greeting?.remove();
    thread.append(shown.element);
    [fresh.hidden, input.placeholder] = [false, "Ask a follow-up"];
    if (isLive(run)) {
      busy(1);
      shown.done.then(() => busy(-1));
    }
    return shown;
  };
  /** @param {string} query @returns {Promise<boolean>} Whether it was sent. */
  const ask = async (query) => {
    if (pending) return false;
    busy(1);
    fill(problem);
    try {
      /** @type {Run} */
      const run = await send("POST", "console/api/runs", { query, session, evidenceOnly: evidenceOnly.checked });
      if (signal.aborted) return true;
      if (!session) history.pushState(null, "", `#/ask/${encodeURIComponent(run.session_id)}`);
      session = run.session_id;
      // The host's clock may differ from this one.
      const { element, done } = add({ ...run, created_ms: Date.now() });
      keepInSight(element, done);
      return true;
    } catch (error) {
      fill(problem, failure(error));
      return false;
    } finally {
      busy(-1);
    }
  };
  composer.addEventListener("submit", async (event) => {
    event.preventDefault();
    const query = input.value;
    if (!query.trim()) input.focus();
    else if ((await ask(query)) && input.value === query) input.value = "";
  });
  input.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    composer.requestSubmit();
  });

  const turns = runs.map(add);
  // Until the stored answers are drawn, it is not known where the chosen one is.
  await Promise.all(turns.filter((_, at) => !isLive(runs[at])).map((it) => it.done));
  const at = runs.findIndex((run) => run.run_id === chosen);
  // An agent's session goes on through that agent, not from here.
  const page = h("div", "ask", greeting, thread, runs.every((run) => run.kind !== "agent") && composer);
  page.addEventListener("shown", () => {
    const [run, shown] = [runs.at(at), turns.at(at)];
    if (run && shown && isLive(run)) keepInSight(shown.element, shown.done);
    else shown?.element.scrollIntoView({ block: "start" });
  });
  return page;
}
