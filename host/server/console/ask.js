// The Ask page: a conversation, which is a session of stored runs.

/** @import { Page, Run } from "./types.js" */
import { get, getStatus, send } from "./api.js";
import { count, failure, fill, h, notice } from "./dom.js";
import { isLive, turn } from "./turn.js";

/** @type {Page} */
export async function askPage(signal, session) {
  const status = await getStatus();
  /** @type {{runs: Run[]}} */
  const { runs } = session ? await get(`console/api/sessions/${encodeURIComponent(session)}`) : { runs: [] };
  const { hasModel, client } = status;
  const setUp =
    client.administers && h("a", { href: "#/settings" }, status.sources.length ? "Connect a runtime" : "Add a source");
  const welcome = h(
    "div",
    "welcome stack",
    h("h1", "", "Ask your sources"),
    h(
      "p",
      "muted",
      `Answers come from ${count(status.sources.length, "source")}, with citations that you can open and check.`,
    ),
    h("div", "row", ...status.sources.slice(0, 12).map((it) => h("span", "chip", it.name))),
    !status.sources.length
      ? notice("warn", "There is nothing to search yet. ", setUp)
      : !hasModel && notice("plain", "With no model, answers quote the best passages. ", setUp),
  );
  const [thread, problem] = [h("div", "thread"), h("div")];
  const input = h("textarea", { rows: 1, ariaLabel: "Question", placeholder: "Ask a question", autofocus: true });
  const evidenceOnly = h("input", { type: "checkbox" });
  const button = h("button", "primary", "Ask");
  const fresh = h("a", { href: "#/ask", hidden: true }, "New chat");
  const options = h("div", "row", hasModel && h("label", "check", evidenceOnly, "Passages only"), fresh, button);
  const composer = h("form", "composer", problem, input, options);
  /** @type {?Run} */
  let live = null;
  let isSending = false;

  /** @param {Run} run */
  const add = async (run) => {
    const { element, done } = turn(run, signal);
    welcome.remove();
    thread.append(element);
    [fresh.hidden, input.placeholder] = [false, "Ask a follow-up"];
    if (!isLive(run)) return;
    [live, button.textContent] = [run, "Stop"];
    element.scrollIntoView({ block: "start" });
    await done;
    if (live === run) [live, button.textContent] = [null, "Ask"];
  };
  const submit = async () => {
    if (live) return void (await send("POST", `console/api/runs/${live.run_id}/cancel`));
    if (!input.value.trim()) return input.focus();
    /** @type {Run} */
    const run = await send("POST", "console/api/runs", {
      query: input.value,
      session,
      evidenceOnly: evidenceOnly.checked,
    });
    if (signal.aborted) return;
    if (!session) history.pushState(null, "", `#/ask/${encodeURIComponent(run.session_id)}`);
    [session, input.value] = [run.session_id, ""];
    add(run);
  };
  composer.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (isSending) return;
    isSending = true;
    fill(problem);
    await submit().catch((error) => fill(problem, failure(error)));
    isSending = false;
  });
  input.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    if (!live) composer.requestSubmit();
  });
  runs.forEach(add);
  // An agent's session goes on through that agent, not from here.
  return h("div", "ask", welcome, thread, runs.every((run) => run.kind !== "agent") && composer);
}
