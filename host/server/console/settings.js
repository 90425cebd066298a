// The three steps of setting up, and the advanced settings.

/** @import { Page } from "./types.js" */
import { advancedForm } from "./advanced.js";
import { getStatus, probe, send } from "./api.js";
import { badge, count, field, fill, form, h, heading, notice, plainly } from "./dom.js";
import { runtimeForms, trial } from "./runtimes.js";
import { Store } from "./saving.js";
import { sourceList } from "./sources.js";
import { turn } from "./turn.js";

/** @typedef {ReturnType<typeof runtimeForms>["forms"]} Forms */

/** @param {number} number @param {string} title @param {string} about @param {HTMLElement} state @param {HTMLElement} body */
function step(number, title, about, state, body) {
  const header = h("header", "", h("span", "ordinal", String(number)), h("h2", "", title), state);
  return h("section", "card stack step", header, h("p", "muted", about), body);
}

/** Has each model write a few words, and contacts each source. @param {Store} store @param {Forms} forms */
async function checkAll(store, forms) {
  const shown = [...forms.values()].filter((it) => !it.isEmpty()).map((it) => it.request());
  const requests = [...store.settings.fixedRuntimes.map(({ name }) => ({ name })), ...shown];
  const [trials, probes, { sources }] = await Promise.all([Promise.all(requests.map(trial)), probe(), getStatus()]);
  return [
    ...trials.map(({ model, error }, at) => ({ name: `Runtime ${requests[at].name}`, about: model, error })),
    ...sources.map(({ id, name }) => ({ name: `Source ${name}`, about: "", error: probes[id]?.error })),
    ...(sources.length ? [] : [{ name: "Sources", about: "", error: "There are none; add one in step 2." }]),
  ];
}

/** @param {Store} store @param {Forms} forms @param {HTMLElement} state @param {AbortSignal} signal */
function verifyForm(store, forms, state, signal) {
  const question = h("input", { placeholder: "Something that your sources cover" });
  const results = h("div", "stack");
  const verify = async () => {
    fill(results);
    fill(state, badge("plain", "Checking"));
    let verdict = badge("bad", "Failed");
    try {
      const isDirty = [...forms.values()].some((it) => it.isDirty());
      const checks = await checkAll(store, forms);
      const rows = checks.map(({ name, about, error }) =>
        h(
          "li",
          "",
          h("div", "", h("strong", "", name), h("small", "", error ? plainly(error) : about)),
          error ? badge("bad", "Failed") : badge("good", "Answers"),
        ),
      );
      const query = question.value.trim();
      const unsaved = `Step 1 is not saved yet${query ? ", so your question was not asked" : ""}.`;
      fill(results, h("ul", "items", ...rows), isDirty && notice("warn", unsaved));
      const asked = query && !isDirty && turn(await send("POST", "console/api/runs", { query }), { signal });
      if (asked) results.append(asked.element);
      const isAnswered = !asked || (await asked.done)?.status === "completed";
      if (!isAnswered || checks.some((it) => it.error)) return [];
      verdict = isDirty ? badge("warn", "Works, not saved") : badge("good", "Works");
      results.append(h("a", { href: "#/ask" }, "Go to Ask"));
      return [];
    } finally {
      fill(state, verdict);
    }
  };
  store.addEventListener("change", () => fill(results));
  return h("div", "stack", form("Verify", verify, field("Test question (optional)", question)), results);
}

/** @type {Page} */
export async function settingsPage(signal) {
  const store = await Store.open();
  const [runtimeState, sourceState, verifyState] = [h("span"), h("span"), h("span")];
  const draw = () => {
    const { runtimes, fixedRuntimes, sources, fixedSources } = store.settings;
    const [models, used] = [
      runtimes.length + fixedRuntimes.length,
      sources.filter((it) => it.selected).length + fixedSources.length,
    ];
    fill(runtimeState, models ? badge("plain", count(models, "runtime")) : badge("plain", "Optional"));
    fill(sourceState, used ? badge("plain", count(used, "source")) : badge("warn", "None"));
    fill(verifyState);
  };
  store.addEventListener("change", draw);
  draw();
  const { element: runtimes, forms } = runtimeForms(store);
  // A verdict is about what the forms showed then.
  runtimes.addEventListener("input", () => fill(verifyState));
  return h(
    "div",
    "stack wide narrow",
    heading("Settings", "Three steps to a cited answer. Changes apply at once."),
    step(
      1,
      "Connect a runtime",
      "A model writes the answers. Without one, they quote the best passages.",
      runtimeState,
      runtimes,
    ),
    step(
      2,
      "Register sources",
      "Add a knowledge server by its URL. For a folder, start Pontoon with --wiki.",
      sourceState,
      sourceList(store),
    ),
    step(
      3,
      "Verify",
      "Has each model write a few words, contacts each source, then asks your question.",
      verifyState,
      verifyForm(store, forms, verifyState, signal),
    ),
    h("details", "card advanced", h("summary", "", "Advanced settings"), advancedForm(store)),
  );
}
