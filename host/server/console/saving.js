// The settings as the host last gave them, and forms that show and save them.

/** @import { Child } from "./dom.js" */
/** @import { Settings, Source } from "./types.js" */
import { get, keepToken, send } from "./api.js";
import { field, form, h, notice, plainly } from "./dom.js";

/** @typedef {{runtime?: string, values?: Record<string, unknown>, reset?: string[], sources?: Source[]}} Edit */
/** `read` gives null to take a saved value back, and undefined to leave it.
 * @template T @typedef {{key: string, element: HTMLElement, read: () => unknown, show: (value: T) => void}} Setting */

const ROUTE = "console/api/settings";

/** Gets a `change` event after each save, and a `stale` event if one was refused for that. */
export class Store extends EventTarget {
  /** @type {Promise<unknown>} */
  #queue = Promise.resolve();
  /** What was asked for before a refusal rests on the old settings too. */
  #refusals = 0;

  /** @param {Settings} settings */
  constructor(settings) {
    super();
    this.settings = settings;
  }

  static open = async () => new Store(await get(ROUTE));

  /** Saves take turns, and each starts from what the one before left. It returns the host's warnings.
   * @param {(settings: Settings) => Edit} make */
  save(make) {
    const refusals = this.#refusals;
    const saving = this.#queue.then(async () => {
      if (refusals !== this.#refusals) throw new Error("the settings were changed elsewhere, so nothing was done");
      const edit = make(this.settings);
      /** @type {{settings: Settings, warnings: string[]}} */
      const reply = await this.#send("PUT", ROUTE, edit);
      const token = edit.values?.bridgeBearerToken;
      if (typeof token === "string") keepToken(token);
      this.settings = reply.settings;
      this.dispatchEvent(new Event("change"));
      return reply.warnings.map((it) => notice("warn", plainly(it)));
    });
    this.#queue = saving.catch(() => {});
    return saving;
  }

  /** Tries a runtime as a form shows it.
   * @param {object} request @returns {Promise<{model: string, models: string[], error: ?string}>} */
  trial = (request) => this.#send("POST", "console/api/trial", request);

  /** @template T @param {"POST" | "PUT"} method @param {string} route @param {object} body @returns {Promise<T>} */
  async #send(method, route, body) {
    try {
      return await send(method, route, { ...body, revision: this.settings.saved.revision });
    } catch (error) {
      if (!(error instanceof Error && error.cause === "stale_settings")) throw error;
      this.settings = await get(ROUTE);
      this.#refusals++;
      for (const type of ["stale", "change"]) this.dispatchEvent(new Event(type));
      throw new Error(`${error.message}. It now shows them as they are`, { cause: error });
    }
  }
}

/** @template T @param {string} key @param {string} label @param {(value: T) => string | number | null} pick
 * @param {Partial<HTMLInputElement>} properties @param {string} [help] @returns {Setting<T> & {input: HTMLInputElement}} */
export function text(key, label, pick, properties, help) {
  const input = h("input", { spellcheck: false, autocomplete: "off", ...properties });
  const read = () => (!input.value.trim() ? null : input.type === "number" ? input.valueAsNumber : input.value.trim());
  return { key, input, element: field(label, input, help), read, show: (it) => (input.value = String(pick(it) ?? "")) };
}

/** A secret is never sent back, so an empty field keeps it.
 * @template T @param {string} key @param {string} label @param {(value: T) => boolean} isSet @param {string} [help]
 * @returns {Setting<T> & {input: HTMLInputElement}} */
export function secret(key, label, isSet, help) {
  const input = h("input", { type: "password", autocomplete: "new-password" });
  const clear = h("input", { type: "checkbox" });
  const [element, offer] = [field(label, input, help), h("label", "check", clear, "Remove it")];
  // Whichever was done last counts.
  input.addEventListener("input", () => (clear.checked = false));
  clear.addEventListener("change", () => clear.checked && (input.value = ""));
  element.append(offer);
  return {
    key,
    input,
    element,
    read: () => input.value.trim() || (clear.checked ? "" : undefined),
    show(it) {
      [input.value, clear.checked, offer.hidden] = ["", false, !isSet(it)];
      input.placeholder = isSet(it) ? "Set; type to replace it" : "None";
    },
  };
}

/** A form that sends only what was changed, so that a value from elsewhere is not copied into the saved file.
 * What is typed in it outlasts another form's save, but not one from another tab.
 * @template T @param {Store} store @param {string} verb @param {Setting<T>[]} settings @param {() => T} current
 * @param {{runtime?: string, after?: (before: T, values: Record<string, unknown>) => Child}} [options] */
export function settingsForm(store, verb, settings, current, { runtime, after } = {}) {
  /** @type {string[]} */
  let shown = [];
  const show = () => {
    settings.forEach((it) => it.show(current()));
    shown = settings.map((it) => JSON.stringify(it.read()));
    element.dispatchEvent(new Event("shown"));
  };
  const changes = () =>
    Object.fromEntries(
      settings.filter((it, at) => JSON.stringify(it.read()) !== shown[at]).map((it) => [it.key, it.read()]),
    );
  const save = async () => {
    const [values, before] = [changes(), current()];
    if (!Object.keys(values).length) return [notice("plain", "Nothing has changed.")];
    const reset = Object.keys(values).filter((key) => values[key] === null);
    const warnings = await store.save(() => ({ runtime, values, reset }));
    show();
    return [notice("good", "Saved."), after?.(before, values), ...warnings];
  };
  const element = form(verb, save, h("div", "grid", ...settings.map((it) => it.element)));
  store.addEventListener("stale", show);
  store.addEventListener("change", () => Object.keys(changes()).length || show());
  show();
  return { element, changes };
}
