// The form for the host's token, timeouts, policies and address.

/** @import { Setting, Store } from "./saving.js" */
/** @import { Settings } from "./types.js" */
import { field, fill, h, notice } from "./dom.js";
import { secret, settingsForm, text } from "./saving.js";

/** @param {"allowedOrigins" | "allowedSourceOrigins"} key @param {string} label @param {string} help @returns {Setting<Settings>} */
function list(key, label, help) {
  const input = h("textarea", { rows: 2, spellcheck: false });
  const read = () => input.value.split(/[\s,]+/).filter(Boolean);
  return { key, element: field(label, input, help), read, show: (it) => (input.value = it[key].join("\n")) };
}

/** @param {"sourcePolicy" | "runtimeProfile"} key @param {string} label @param {string[]} names @param {string} help
 * @returns {Setting<Settings>} */
function choice(key, label, names, help) {
  const input = h("select", "", ...names.map((name) => h("option", "", name)));
  return { key, element: field(label, input, help), read: () => input.value, show: (it) => (input.value = it[key]) };
}

/** @param {"allowPublicBind" | "allowInsecurePublicBind"} key @param {string} label @returns {Setting<Settings>} */
function flag(key, label) {
  const input = h("input", { type: "checkbox" });
  return {
    key,
    element: h("label", "check", input, label),
    read: () => input.checked,
    show: (it) => (input.checked = it[key]),
  };
}

/** @param {"sourceTimeoutMs" | "runtimeTimeoutMs"} key @param {string} label @param {string} help @returns {Setting<Settings>} */
function seconds(key, label, help) {
  const number = { type: "number", required: true, min: "0.001", step: "any" };
  const setting = text(key, label, (/** @type {Settings} */ it) => it[key] / 1000, number, help);
  return { ...setting, read: () => Math.round(setting.input.valueAsNumber * 1000) };
}

/** It shows what is saved for the next start, over what is in use.
 * @param {"host" | "port"} key @param {string} label @param {"savedHost" | "savedPort"} saved
 * @param {Partial<HTMLInputElement>} properties @returns {Setting<Settings>} */
function atStart(key, label, saved, properties) {
  const setting = text(key, label, (/** @type {Settings} */ it) => it.saved[saved], properties, " ");
  /** @param {Settings} it */
  const show = (it) => {
    setting.show(it);
    setting.input.placeholder = String(it[key]);
    const help =
      it.saved[saved] === null ? "A new one applies after a restart." : "Empty the field to take the saved one back.";
    setting.element.querySelector("small")?.replaceChildren(`${it[key]} is in use. ${help}`);
  };
  return { ...setting, show };
}

/** @returns {Setting<Settings>} */
function token() {
  const setting = secret("bridgeBearerToken", "Host token", (/** @type {Settings} */ it) => it.hasToken);
  const help = setting.input.insertAdjacentElement("afterend", h("small")) ?? h("small");
  /** @param {Settings} it */
  const show = (it) => {
    setting.show(it);
    const origin = it.saved.tokenOrigin;
    fill(
      help,
      origin
        ? `It is set by ${origin}, so a removal here lasts only until a restart.`
        : "Every client must then send it.",
    );
  };
  return { ...setting, show };
}

/** @param {Store} store */
export function advancedForm(store) {
  const settings = [
    token(),
    choice(
      "runtimeProfile",
      "Runtime profile",
      ["hermes", "deepagents", "generic"],
      "Only changes the names that clients see.",
    ),
    seconds("sourceTimeoutMs", "Source timeout", "In seconds."),
    seconds("runtimeTimeoutMs", "Model timeout", "In seconds. It holds for tools too."),
    choice(
      "sourcePolicy",
      "Source policy",
      ["private-http", "allowlist", "public-https"],
      "Where registered sources may be.",
    ),
    list("allowedSourceOrigins", "Allowed source origins", "One a line. Allowed under any policy."),
    atStart("host", "Listen address", "savedHost", {}),
    atStart("port", "Port", "savedPort", { type: "number", min: "0", max: "65535" }),
    flag("allowPublicBind", "Allow other machines"),
    flag("allowInsecurePublicBind", "Allow them without a token"),
    list("allowedOrigins", "Allowed web origins", "One a line. Pages that may call this host."),
  ];
  /** @param {Settings} _ @param {Record<string, unknown>} values */
  const after = (_, values) =>
    ("host" in values || "port" in values) && notice("plain", "The address and the port change when Pontoon restarts.");
  return settingsForm(store, "Save settings", settings, () => store.settings, { after }).element;
}
