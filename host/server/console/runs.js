// The page of stored runs.

/** @import { Page, Run } from "./types.js" */
import { get, getStatus } from "./api.js";
import { badge, button, count, duration, every, failure, fill, h, heading, sentence, table } from "./dom.js";
import { isLive } from "./types.js";

/** @typedef {{runs: Run[], next: ?number, hasTerminals: boolean}} Listing */

/** @type {Record<string, import("./dom.js").Tone>} */
const TONES = { completed: "good", failed: "bad", interrupted: "warn" };
const WHEN = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });
const COLUMNS = ["Question or task", "State", "Written by", "Took", "Started"];

/** @param {Run} run */
const row = (run) => [
  h(
    "div",
    "",
    h(
      "a",
      { className: "snippet", href: `#/ask/${encodeURIComponent(run.session_id)}/${run.run_id}` },
      run.prompt.slice(0, 300),
    ),
    run.kind === "agent" &&
      h(
        "small",
        "",
        "Agent",
        run.changes?.file_count ? ` · ${count(run.changes.file_count, "file")}, ${run.changes.status}` : "",
      ),
  ),
  badge(TONES[run.status] ?? "plain", sentence(run.status)),
  run.agent || "–",
  isLive(run) ? "–" : duration(run.elapsed_ms),
  WHEN.format(run.created_ms),
];

/** @type {Page} */
export async function runsPage(signal) {
  const { client } = await getStatus();
  const [list, problem, paging, note] = [h("div", "card flush"), h("div"), h("div", "row"), h("small")];
  const search = h("input", {
    type: "search",
    ariaLabel: "Search the runs",
    placeholder: "Search questions and tasks",
  });
  /** Where each page after the first starts, up to the one that is shown. @type {number[]} */
  let starts = [];
  let [shown, asked] = ["", 0];
  const refresh = async () => {
    const query = new URLSearchParams({
      text: search.value.trim(),
      ...(starts.length && { before: String(starts.at(-1)) }),
    });
    const own = ++asked;
    /** @type {Listing} */
    const listing = await get(`console/api/runs?${query}`);
    const [{ runs, next, hasTerminals }, latest] = [listing, query + JSON.stringify(listing)];
    fill(problem);
    // Redrawing would take the keyboard's focus away.
    if (own !== asked || shown === latest) return;
    shown = latest;
    const none = search.value.trim()
      ? ["No run has these words."]
      : ["Nothing has run yet. ", h("a", { href: "#/ask" }, "Ask a question")];
    fill(list, runs.length ? table(COLUMNS, runs.map(row)) : h("p", "empty", ...none));
    fill(
      paging,
      starts.length > 0 && button("Newer", () => turnTo(starts.slice(0, -1))),
      next !== null && button("Older", () => turnTo([...starts, next])),
    );
    fill(
      note,
      client.administers &&
        !hasTerminals &&
        "Agents’ runs from a terminal are listed on a host that has a token and server.agents.",
    );
  };
  const update = () => refresh().catch((error) => fill(problem, failure(error)));
  /** @param {number[]} pages */
  const turnTo = async (pages) => {
    starts = pages;
    await update();
    scrollTo(0, 0);
  };
  search.addEventListener("input", () => turnTo([]));
  await refresh();
  every(3000, signal, update);
  const about = "Open one to read its conversation, or to go on with it.";
  return h("div", "stack", heading("Runs", about), h("div", "field", search), problem, list, paging, note);
}
