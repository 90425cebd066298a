// The forms that save the bridge's keys: the runtime, and the advanced settings.

/** @import { Settings } from "./types.js" */
import { keepToken, send } from "./api.js";
import { field, form, h, notice, sentence } from "./dom.js";

/** @typedef {{key: string, element: HTMLElement, read: () => unknown, forget?: () => void}} Setting */

/** @param {string} key @param {string} label @param {Partial<HTMLInputElement>} properties @param {string} [help] @returns {Setting} */
function text(key, label, properties, help) {
  const input = h("input", { spellcheck: false, autocomplete: "off", ...properties });
  return {
    key,
    element: field(label, input, help),
    read: () => (input.type === "number" ? input.valueAsNumber : input.value.trim()),
  };
}

/** A secret is never sent back, so an empty field keeps it.
 * @param {string} key @param {string} label @param {boolean} isSet @param {string} help @returns {Setting} */
function secret(key, label, isSet, help) {
  const input = h("input", { type: "password", autocomplete: "new-password" });
  const clear = h("input", { type: "checkbox" });
  const [element, offer] = [field(label, input, help), h("label", "check", clear, "Remove it")];
  const read = () => (clear.checked ? "" : input.value.trim() || undefined);
  const forget = () => {
    if (read() !== undefined) isSet = read() !== "";
    [input.value, clear.checked, offer.hidden] = ["", false, !isSet];
    input.placeholder = isSet ? "Set; type to replace it" : "None";
  };
  element.append(offer);
  forget();
  return { key, element, read, forget };
}

/** @param {string} key @param {string} label @param {string[]} values @param {string} help @returns {Setting} */
function list(key, label, values, help) {
  const input = h("textarea", { rows: 2, spellcheck: false, value: values.join("\n") });
  return { key, element: field(label, input, help), read: () => input.value.split(/[\s,]+/).filter(Boolean) };
}

/** @param {string} key @param {string} label @param {string} value @param {string[]} names @param {string} help @returns {Setting} */
function choice(key, label, value, names, help) {
  const input = h("select", "", ...names.map((name) => h("option", { selected: name === value }, name)));
  return { key, element: field(label, input, help), read: () => input.value };
}

/** @param {string} key @param {string} label @param {boolean} checked @returns {Setting} */
function flag(key, label, checked) {
  const input = h("input", { type: "checkbox", checked });
  return { key, element: h("label", "check", input, label), read: () => input.checked };
}

/** Sends only what was changed, so that a value from elsewhere is not copied into the saved file.
 * @param {string} verb @param {Setting[]} settings @param {() => Promise<void>} saved */
function settingsForm(verb, settings, saved) {
  const snapshot = () => settings.map((it) => JSON.stringify(it.read()));
  let before = snapshot();
  const save = async () => {
    const now = snapshot();
    const patch = Object.fromEntries(
      settings.filter((_, at) => now[at] !== before[at]).map((it) => [it.key, it.read()]),
    );
    if (!Object.keys(patch).length) return [notice("plain", "Nothing has changed.")];
    /** @type {{warnings: string[], restartRequired: string[]}} */
    const { warnings, restartRequired } = await send("PUT", "settings/config.json", patch);
    if (typeof patch.bridgeBearerToken === "string") keepToken(patch.bridgeBearerToken);
    settings.forEach((it) => it.forget?.());
    before = snapshot();
    await saved();
    const restart = restartRequired.length ? ` Restart Pontoon to use the new ${restartRequired.join(" and ")}.` : "";
    return [
      notice("good", `Saved.${restart}`),
      ...warnings.map((it) => notice("warn", `${sentence(it.replaceAll("`", ""))}.`)),
    ];
  };
  return form(verb, save, h("div", "grid", ...settings.map((it) => it.element)));
}

/** @param {Settings} settings @param {() => Promise<void>} saved */
export function runtimeForm({ runtimeConnection: it }, saved) {
  /** @param {string} source */
  const warning = (source) => (source === "env" ? " A variable sets this, and wins again after a restart." : "");
  const url = { type: "url", value: it.baseUrl, placeholder: "http://127.0.0.1:11434/v1" };
  return settingsForm(
    "Save runtime",
    [
      text("baseUrl", "Base URL", url, `Any OpenAI-compatible server, such as Ollama.${warning(it.baseUrlSource)}`),
      text(
        "model",
        "Model",
        { value: it.baseUrl && it.model, placeholder: "llama3.2" },
        `As that server names it.${warning(it.modelSource)}`,
      ),
      secret("apiKey", "API key", it.apiKeyConfigured, "A new base URL needs its key again."),
    ],
    saved,
  );
}

/** @param {Settings} settings @param {() => Promise<void>} saved */
export function advancedForm({ runtime, runtimeConnection, bridgeAuth, network, sourcePolicy }, saved) {
  /** @param {number} value @param {string} min */
  const number = (value, min) => ({ type: "number", required: true, min, value: String(value) });
  return settingsForm(
    "Save settings",
    [
      secret("bridgeBearerToken", "Host token", bridgeAuth.bearerTokenConfigured, "Every client must then send it."),
      text(
        "requestTimeoutMs",
        "Timeout in milliseconds",
        number(runtimeConnection.requestTimeoutMs, "1"),
        "For sources and runtimes.",
      ),
      choice(
        "sourcePolicy",
        "Source policy",
        sourcePolicy.policy,
        ["private-http", "allowlist", "public-https"],
        "Where registered sources may be.",
      ),
      choice(
        "runtimeProfile",
        "Runtime profile",
        runtime.profile,
        ["hermes", "deepagents", "generic"],
        "Only changes the names that clients see.",
      ),
      list(
        "allowedSourceOrigins",
        "Allowed source origins",
        sourcePolicy.allowedSourceOrigins,
        "One a line. Allowed under any policy.",
      ),
      list(
        "allowedOrigins",
        "Allowed web origins",
        network.allowedOrigins,
        "One a line. Pages that may call this host.",
      ),
      text("host", "Listen address", { value: network.host, required: true }, "Applies after a restart."),
      text("port", "Port", number(network.port, "0"), "Applies after a restart."),
      flag("allowPublicBind", "Allow other machines", network.allowPublicBind),
      flag("allowInsecurePublicBind", "Allow them without a token", network.allowInsecurePublicBind),
    ],
    saved,
  );
}
