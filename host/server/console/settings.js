// The three steps of setting up, and the advanced settings.

/** @import { Page, Settings, Source } from "./types.js" */
import { get, getStatus, probe, send } from "./api.js";
import { advancedForm, runtimeForm } from "./config.js";
import { badge, count, failure, field, fill, form, h, heading, notice } from "./dom.js";
import { turn } from "./turn.js";

const REGISTRY = "settings/sources.json";

/** @returns {Promise<{sources: Source[]}>} */
const registry = () => get(REGISTRY);

/** Starts from the list as it is now, which another page may have changed.
 * @param {(sources: Source[]) => Source[]} change */
const edit = async (change) => send("PUT", REGISTRY, { sources: change((await registry()).sources) });

/** @param {number} number @param {string} title @param {string} about @param {HTMLElement} state @param {HTMLElement[]} children */
function step(number, title, about, state, ...children) {
  const header = h("header", "", h("span", "ordinal", String(number)), h("h2", "", title), state);
  return h("section", "card stack step", header, h("p", "muted", about), ...children);
}

/** @param {() => Promise<void>} saved */
function sourceForm(saved) {
  const name = h("input", { required: true, placeholder: "Team wiki" });
  const url = h("input", { required: true, type: "url", placeholder: "http://127.0.0.1:8765" });
  const protocol = h("select", "", ...["llmwiki-http", "mcp", "a2a"].map((it) => h("option", "", it)));
  const add = async () => {
    const id =
      name.value
        .toLowerCase()
        .match(/[\p{L}\p{M}\p{N}]+/gu)
        ?.join("-") ?? "source";
    await edit((sources) => [...sources, { id, name: name.value, url: url.value, protocol: protocol.value }]);
    name.value = url.value = "";
    await saved();
    return [notice("good", "Added.")];
  };
  return form(
    "Add source",
    add,
    h("div", "grid three", field("Name", name), field("URL", url), field("Protocol", protocol)),
  );
}

/** @param {Source} source @param {(change: (sources: Source[]) => Source[]) => void} change */
function sourceRow({ id, name, url, protocol, selected }, change) {
  const use = h("input", { type: "checkbox", checked: selected, ariaLabel: `Use ${name}` });
  use.addEventListener("change", () =>
    change((all) => all.map((it) => (it.id === id ? { ...it, selected: use.checked } : it))),
  );
  const remove = h(
    "button",
    { ariaLabel: `Remove ${name}`, onclick: () => change((all) => all.filter((it) => it.id !== id)) },
    "Remove",
  );
  return h(
    "li",
    "",
    h("div", "", h("strong", "", name), h("small", "", url), h("small", "", protocol)),
    h("div", "row", h("label", "check", use, "Use"), remove),
  );
}

/** @param {HTMLElement} state @param {AbortSignal} signal */
function verifyForm(state, signal) {
  const question = h("input", { placeholder: "Something that your sources cover" });
  const verify = async () => {
    const probes = await probe();
    const { adapters = [], sources } = await getStatus();
    const runtimes = adapters.filter((it) => it.kinds.includes("runtime"));
    const checks = [
      ...runtimes.map(({ name, vitals }) => ({
        name: `Runtime ${name}`,
        error: !vitals.healthy && (vitals.last_error ?? "it is down"),
      })),
      ...sources.map(({ id, name }) => ({ name: `Source ${name}`, error: probes[id]?.error })),
      ...(sources.length ? [] : [{ name: "Sources", error: "There are none; add one in step 2." }]),
    ];
    const rows = checks.map(({ name, error }) =>
      h(
        "li",
        "",
        h("div", "", h("strong", "", name), error && h("small", "", error)),
        error ? badge("bad", "Failed") : badge("good", "Answers"),
      ),
    );
    fill(state, checks.some((it) => it.error) ? badge("bad", "Failed") : badge("good", "Reachable"));
    const tried =
      question.value.trim() && turn(await send("POST", "console/api/runs", { query: question.value }), signal);
    return [h("ul", "items", ...rows), tried && tried.element, h("a", { href: "#/ask" }, "Go to Ask")];
  };
  return form("Verify", verify, field("Test question (optional)", question));
}

/** @type {Page} */
export async function settingsPage(signal) {
  /** @type {Settings} */
  const settings = await get("settings.json");
  const [runtimeState, sourceState, verifyState] = [h("span"), h("span"), h("span")];
  const [list, problem] = [h("ul", "items"), h("div")];
  /** @param {(sources: Source[]) => Source[]} how */
  const change = async (how) => {
    const focused = document.activeElement?.ariaLabel;
    fill(problem);
    await edit(how)
      .finally(refresh)
      .catch((error) => fill(problem, failure(error)));
    [...list.querySelectorAll("input")].find((it) => it.ariaLabel === focused)?.focus();
  };
  const refresh = async () => {
    const [{ adapters = [], sources }, registered] = await Promise.all([getStatus(), registry()]);
    const runtimes = adapters.filter((it) => it.kinds.includes("runtime")).length;
    const fixed = sources
      .filter((it) => !it.registered)
      .map(({ name, servedAs }) =>
        h(
          "li",
          "",
          h("div", "", h("strong", "", name), h("small", "", "From a flag, a plugin or pontoon.toml")),
          badge("plain", servedAs ? "Local" : "Remote"),
        ),
      );
    fill(runtimeState, runtimes ? badge("good", "Set") : badge("plain", "Optional"));
    fill(sourceState, sources.length ? badge("good", count(sources.length, "source")) : badge("warn", "None"));
    fill(verifyState);
    fill(list, ...fixed, ...registered.sources.map((it) => sourceRow(it, change)));
  };
  await refresh();
  return h(
    "div",
    "stack wide narrow",
    heading("Settings", "Three steps to a cited answer. Changes apply at once."),
    step(
      1,
      "Connect a runtime",
      "A model writes the answers. Without one, they quote the best passages.",
      runtimeState,
      runtimeForm(settings, refresh),
    ),
    step(
      2,
      "Register sources",
      "Add a knowledge server by its URL. For a folder, start Pontoon with --wiki.",
      sourceState,
      list,
      problem,
      sourceForm(refresh),
    ),
    step(
      3,
      "Verify",
      "Contacts every runtime and source, then asks your question.",
      verifyState,
      verifyForm(verifyState, signal),
    ),
    h("details", "card advanced", h("summary", "", "Advanced settings"), advancedForm(settings, refresh)),
  );
}
