// The page of recent runs.

/** @import { Page, Run } from "./types.js" */
import { get } from "./api.js";
import { badge, duration, every, failure, fill, h, heading, sentence, table } from "./dom.js";
import { isLive } from "./turn.js";

/** @type {Record<string, import("./dom.js").Tone>} */
const TONES = { completed: "good", failed: "bad", interrupted: "warn" };
const WHEN = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });

/** @param {Run} run */
const row = (run) => [
  h("a", { className: "snippet", href: `#/ask/${encodeURIComponent(run.session_id)}` }, run.prompt.slice(0, 300)),
  badge(TONES[run.status] ?? "plain", sentence(run.status)),
  run.agent || "–",
  isLive(run) ? "–" : duration(run.elapsed_ms),
  WHEN.format(run.created_ms),
];

/** @type {Page} */
export async function runsPage(signal) {
  const [list, problem] = [h("div", "card flush"), h("div")];
  let shown = "";
  const refresh = async () => {
    /** @type {{runs: Run[]}} */
    const { runs } = await get("console/api/runs");
    fill(problem);
    // Redrawing would take the keyboard's focus away.
    const latest = runs.map((run) => run.run_id + run.status).join();
    if (shown === latest && list.firstChild) return;
    shown = latest;
    const empty = h("p", "empty", "Nothing has run yet. ", h("a", { href: "#/ask" }, "Ask a question"));
    fill(list, runs.length ? table(["Question", "State", "Written by", "Took", "Started"], runs.map(row)) : empty);
  };
  await refresh();
  every(3000, signal, () => refresh().catch((error) => fill(problem, failure(error))));
  return h(
    "div",
    "stack",
    heading("Recent runs", "Open one to read its conversation, or to go on with it."),
    problem,
    list,
  );
}
