// The three steps of setting up, and the advanced settings.

/** @import { Page } from "./types.js" */
import { advancedForm } from "./advanced.js";
import { getStatus, probe, send } from "./api.js";
import { badge, count, field, fill, form, h, heading, notice, plainly } from "./dom.js";
import { runtimeForms } from "./runtimes.js";
import { Store } from "./saving.js";
import { sourceList } from "./sources.js";
import { turn } from "./turn.js";

/** @typedef {ReturnType<typeof runtimeForms>["forms"]} Forms */

/** @param {number} number @param {string} title @param {string} about @param {HTMLElement} state @param {HTMLElement} body */
function step(number, title, about, state, body) {
  const header = h("header", "", h("span", "ordinal", String(number)), h("h2", "", title), state);
  return h("section", "card stack step", header, h("p", "muted", about), body);
}

/** A row that says what is being waited for, and then how it went. `error` gives the cause of a failure.
 * @param {string} name @param {Promise<{model?: string, error?: ?string}>} outcome */
function check(name, outcome) {
  const [about, state, began] = [h("small"), h("span", "", badge("plain", "Waiting")), Date.now()];
  const timer = setInterval(
    () => fill(state, badge("plain", `Waiting, ${Math.round((Date.now() - began) / 1000)} s`)),
    1000,
  );
  const error = outcome
    .catch((cause) => ({ model: "", error: String(cause.message) }))
    .then(({ model, error }) => {
      clearInterval(timer);
      fill(about, error ? plainly(error) : model);
      fill(state, error ? badge("bad", "Failed") : badge("good", "Answers"));
      return error;
    });
  return { row: h("li", "", h("div", "", h("strong", "", name), about), state), error };
}

/** Has each model write a few words, and contacts each source. @param {Store} store @param {Forms} forms */
async function checkAll(store, forms) {
  const shown = [...forms.values()].filter((it) => !it.isEmpty()).map((it) => it.request());
  const requests = [...store.settings.fixedRuntimes.map(({ name }) => ({ name })), ...shown];
  const { sources } = await getStatus();
  const probing = sources.length ? probe() : null;
  return [
    ...requests.map((it) => check(`Runtime ${it.name}`, store.trial(it))),
    ...(probing
      ? sources.map(({ id, name }) =>
          check(
            `Source ${name}`,
            probing.then((it) => it[id] ?? {}),
          ),
        )
      : [check("Sources", Promise.resolve({ error: "There are none; add one in step 2." }))]),
  ];
}

/** @param {Store} store @param {ReturnType<typeof runtimeForms>} runtimes @param {HTMLElement} state @param {AbortSignal} signal */
function verifyForm(store, { element, forms }, state, signal) {
  const question = h("input", { placeholder: "Something that your sources cover" });
  const results = h("div", "stack");
  let current = new AbortController();
  // A verdict is about what the forms showed when it began.
  const discard = () => {
    current.abort();
    fill(state);
    fill(results);
  };
  /** @param {AbortSignal} own */
  const judge = async (own) => {
    const [isDirty, query] = [[...forms.values()].some((it) => it.isDirty()), question.value.trim()];
    const checks = await checkAll(store, forms);
    if (own.aborted) return null;
    const unsaved = `Step 1 is not saved yet${query ? ", so your question is not asked" : ""}.`;
    fill(results, h("ul", "items", ...checks.map((it) => it.row)), isDirty && notice("warn", unsaved));
    const errors = await Promise.all(checks.map((it) => it.error));
    const asked =
      query && !isDirty && !own.aborted && turn(await send("POST", "console/api/runs", { query }), { signal });
    if (asked) results.append(asked.element);
    const isAnswered = !asked || (await asked.done)?.status === "completed";
    if (!isAnswered || errors.some(Boolean)) return badge("bad", "Failed");
    if (!isDirty && !own.aborted) results.append(h("a", { href: "#/ask" }, "Go to Ask"));
    return isDirty ? badge("warn", "Works, not saved") : badge("good", "Works");
  };
  const verify = async () => {
    discard();
    const own = (current = new AbortController()).signal;
    const discarded = new Promise((resolve) => own.addEventListener("abort", resolve));
    const verdict = await Promise.race([judge(own), discarded.then(() => null)]);
    fill(state, !own.aborted && verdict);
    return own.aborted ? [notice("plain", "The settings were changed meanwhile. Verify them again.")] : [];
  };
  store.addEventListener("change", discard);
  element.addEventListener("input", discard);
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
  };
  store.addEventListener("change", draw);
  draw();
  const runtimes = runtimeForms(store);
  return h(
    "div",
    "stack wide narrow",
    heading("Settings", "Three steps to a cited answer. Changes apply at once."),
    step(
      1,
      "Connect a runtime",
      "A model writes the answers. Without one, they quote the best passages.",
      runtimeState,
      runtimes.element,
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
      verifyForm(store, runtimes, verifyState, signal),
    ),
    h("details", "card advanced", h("summary", "", "Advanced settings"), advancedForm(store)),
  );
}
