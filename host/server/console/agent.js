// What an agent's run did: its steps and its changes.

/** @import { Changes, Run, ToolUse } from "./types.js" */
import { badge, count, h, notice, plainly, sentence } from "./dom.js";

/** @param {ToolUse} tool */
export const step = ({ name, detail }) => h("li", "", h("strong", "", name), h("small", "", detail));

/** @param {string} patch */
function diff(patch) {
  let isInHunk = false;
  const line = (/** @type {string} */ text) => {
    isInHunk = text.startsWith("@@") || (isInHunk && !text.startsWith("diff "));
    const tone = !isInHunk || text.startsWith("@@") ? "plain" : { "+": "good", "-": "bad" }[text[0]];
    return h("div", tone ?? "", text || " ");
  };
  return h("pre", { className: "diff", tabIndex: 0 }, ...patch.trimEnd().split("\n").map(line));
}

/** @param {Changes} changes @param {string} id */
function changed({ status, file_count: files, diff: patch, abridged }, id) {
  if (status === "none") return h("small", "", "No file was changed.");
  const state = badge(status === "unapplied" ? "warn" : "plain", sentence(status));
  return h(
    "div",
    "stack",
    h("div", "row", h("strong", "", `${count(files, "file")} changed`), state),
    patch && diff(patch),
    abridged && h("small", "", `This is a part. For all of it, run: pontoon runs diff ${id}`),
    status === "unapplied" && h("small", "", `To finish it, run: pontoon runs apply ${id}`),
  );
}

/** @param {Run} run */
export const work = ({ run_id: id, tools = [], changes, warnings }) => [
  ...warnings.map((it) => notice("warn", plainly(it))),
  tools.length > 0 &&
    h("details", "", h("summary", "", count(tools.length, "step")), h("ol", "timeline", ...tools.map(step))),
  changes && changed(changes, id),
];
