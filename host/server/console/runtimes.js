// The forms for the runtimes that write the answers.

/** @import { Store } from "./saving.js" */
/** @import { Runtime } from "./types.js" */
import { button, count, failure, fill, h, notice, plainly } from "./dom.js";
import { secret, settingsForm, text } from "./saving.js";

const FIRST = "bridge";

/** @param {Store} store @param {string} name @param {() => void} drop Takes the form off the page. */
function runtimeForm(store, name, drop) {
  const saved = () => store.settings.runtimes.find((it) => it.name === name);
  /** @returns {Runtime} */
  const current = () => saved() ?? { name, baseUrl: "", model: "", hasKey: false, weight: null, problem: null };
  const address = { type: "url", required: true, placeholder: "http://127.0.0.1:11434/v1" };
  const url = text(
    "baseUrl",
    "Base URL",
    (/** @type {Runtime} */ it) => it.baseUrl,
    address,
    "Any OpenAI-compatible server, such as Ollama.",
  );
  const key = secret("apiKey", "API key", (/** @type {Runtime} */ it) => it.hasKey);
  const model = text(
    "model",
    "Model",
    (/** @type {Runtime} */ it) => it.model,
    { placeholder: "llama3.2" },
    "As that server names it.",
  );
  const share = { type: "number", min: "0", placeholder: "100" };
  const weight = text(
    "weight",
    "Weight",
    (/** @type {Runtime} */ it) => it.weight,
    share,
    "The highest that works is asked first.",
  );
  const isMoved = () => url.input.value.trim().replace(/\/+$/, "") !== current().baseUrl;
  /** @param {Runtime} before @param {Record<string, unknown>} values */
  const after = (before, values) =>
    before.hasKey &&
    !current().hasKey &&
    values.apiKey === undefined &&
    notice(
      "warn",
      "The old key was cleared, since it was for the old address. Enter the key for this one, if it needs one.",
    );
  const { element, changes } = settingsForm(store, "Save runtime", [url, key, model, weight], current, {
    runtime: name,
    after,
  });

  /** What the form shows. A new address goes without the stored key. */
  const request = () => ({
    name,
    baseUrl: isMoved() ? url.input.value.trim() : undefined,
    model: model.input.value.trim(),
    apiKey: key.read(),
  });
  const [problem, choices] = [h("div"), h("datalist", { id: `models-of-${name}` })];
  const update = () => {
    const placeholder = isMoved() ? "The new address needs its key again" : "Set; type to replace it";
    if (current().hasKey) key.input.placeholder = placeholder;
    const trouble = current().problem;
    fill(problem, trouble && failure(trouble));
  };
  url.input.addEventListener("input", update);
  element.addEventListener("shown", update);
  update();

  model.input.setAttribute("list", choices.id);
  model.input.addEventListener("focus", async () => {
    if (!url.input.checkValidity()) return;
    const listing = await store.trial({ ...request(), onlyModels: true }).catch((it) => fill(problem, failure(it)));
    if (!listing) return;
    const { models } = listing;
    fill(choices, ...models.map((it) => h("option", { value: it })));
    const offer = models.length ? `The server offers ${count(models.length, "model")}.` : "The server lists no models.";
    model.element.querySelector("small")?.replaceChildren(offer);
  });

  const remove = button(
    "Remove",
    async () => {
      if (saved() && !confirm(`Remove the runtime ${name}${current().hasKey ? " and its key" : ""}?`)) return;
      try {
        const reset = ["baseUrl", "model", "apiKey", "weight"];
        if (saved()) await store.save(() => ({ runtime: name, reset }));
        if (saved()) fill(problem, notice("warn", plainly("it is also set where Pontoon starts; remove it there")));
        else drop();
      } catch (error) {
        fill(problem, failure(error));
      }
    },
    `Remove ${name}`,
  );
  const header = h("header", "", h("h3", "", name), remove);
  return {
    element: h(
      "section",
      { className: "runtime stack", ariaLabel: `Runtime ${name}` },
      header,
      problem,
      element,
      choices,
    ),
    request,
    isEmpty: () => !saved() && !url.input.value.trim(),
    isDirty: () => Object.keys(changes()).length > 0,
  };
}

/** @param {Store} store */
export function runtimeForms(store) {
  /** @type {Map<string, ReturnType<typeof runtimeForm>>} */
  const forms = new Map();
  const [fixed, list] = [h("ul", "items"), h("div", "stack")];
  /** @param {string} name */
  const add = (name) => {
    const drop = () => forms.get(name)?.element.remove() ?? forms.delete(name);
    const made = runtimeForm(store, name, drop);
    forms.set(name, made);
    return list.appendChild(made.element);
  };
  const draw = () => {
    const { runtimes, fixedRuntimes } = store.settings;
    for (const { name } of runtimes) if (!forms.has(name)) add(name);
    const rows = fixedRuntimes.map(({ name, model, weight }) => {
      const about = [model, `weight ${weight}`, "set where Pontoon starts"].filter(Boolean).join(" · ");
      return h("li", "", h("div", "", h("strong", "", name), h("small", "", about)));
    });
    fill(fixed, ...rows);
  };
  const another = () => {
    const isTaken = (/** @type {string} */ name) =>
      forms.has(name) || store.settings.fixedRuntimes.some((it) => it.name === name);
    let [name, number] = [FIRST, 1];
    while (isTaken(name)) name = `model-${++number}`;
    return add(name);
  };
  store.addEventListener("change", draw);
  draw();
  if (!forms.size && !store.settings.fixedRuntimes.length) another();
  const more = button("Add a runtime", () => another().querySelector("input")?.focus());
  return { element: h("div", "stack", fixed, list, h("div", "", more)), forms };
}
