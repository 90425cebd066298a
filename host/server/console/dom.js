// Makes elements. Strings always become text nodes, never markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {"good" | "warn" | "bad" | "plain"} Tone */

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {string | Partial<HTMLElementTagNameMap[K]>} [properties] A string is its class.
 * @param {Child[]} children
 */
export function h(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, typeof properties === "string" ? properties && { className: properties } : properties);
  fill(element, ...children);
  return element;
}

/** @param {string} tag @param {Record<string, string | number>} attributes @param {(Node | string)[]} children */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/** It ignores the second half of a double click, which was meant for what stood there before.
 * @param {string} text @param {() => unknown} action @param {string} [name] */
export const button = (text, action, name) =>
  h("button", { type: "button", ariaLabel: name ?? null, onclick: (event) => event.detail < 2 && action() }, text);

/** @param {Element} element @param {Child[]} children */
export function fill(element, ...children) {
  element.replaceChildren(...children.flatMap((child) => (child ? [child] : [])));
}

/** Wraps each of these words in a `mark`, wherever it stands in an element's text.
 * @template {Element} T @param {T} element @param {string[]} [words] */
export function markWords(element, words = []) {
  if (!words.length) return element;
  const longestFirst = words.toSorted((a, b) => b.length - a.length);
  // A word in small letters may end a name such as `maxRetry`, but not go on in small letters.
  const choices = longestFirst.map((it) => `${/^\p{Ll}/u.test(it) ? "(?<![\\p{Ll}\\p{Lu}])" : ""}${escaped(it)}`);
  const pattern = new RegExp(`((?:${choices.join("|")})(?:(?<![\\p{Ll}\\p{Lu}])|(?!\\p{Ll})))`, "u");
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  const texts = [];
  while (walker.nextNode()) texts.push(/** @type {Text} */ (walker.currentNode));
  for (const text of texts.filter((it) => !it.parentElement?.closest("math"))) {
    text.replaceWith(...text.data.split(pattern).map((piece, at) => (at % 2 ? h("mark", "", piece) : piece)));
  }
  return element;
}

/** Text as a regular expression that matches it. @param {string} text */
export const escaped = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** @param {Tone} tone @param {string} text */
export const badge = (tone, text) => h("span", `badge ${tone}`, text);

/** @param {Tone} tone @param {Child[]} children */
export const notice = (tone, ...children) =>
  h("p", { className: `notice ${tone}`, role: tone === "bad" ? "alert" : null }, ...children);

/** @param {unknown} error */
export const failure = (error) => notice("bad", plainly(error instanceof Error ? error.message : String(error)));

/** The labels that the console's forms give to the host's keys. @type {Record<string, string>} */
const LABELS = {
  base_url: "Base URL",
  baseUrl: "Base URL",
  api_key: "API key",
  apiKey: "API key",
  model: "Model",
  weight: "Weight",
  max_tokens: "the limit on its reply’s length",
  extra: "any extra fields that its settings have",
  url: "URL",
  host: "Listen address",
  port: "Port",
  bridgeBearerToken: "Host token",
  "server.token": "Host token",
  sourceTimeoutMs: "Source timeout",
  "sources.timeout": "Source timeout",
  runtimeTimeoutMs: "Model timeout",
  "routing.timeout": "Model timeout",
  allowedOrigins: "Allowed web origins",
  allowedSourceOrigins: "Allowed source origins",
  "sources.allowed_origins": "Allowed source origins",
  sourcePolicy: "Source policy",
  "sources.policy": "Source policy",
  "server.allow_public_bind": "Allow other machines",
  "server.allow_insecure_public_bind": "Allow them without a token",
};

/** One of the host's messages, in the page's words. @param {string} message */
export function plainly(message) {
  const labelled = message
    .replace(/ or LLMWIKI_\w+=1/, "")
    .replace("the adapter's `timeout`", "the timeout in Settings")
    .replace(/`([^`]+?)(?: = true)?`/g, (_, name) => (Object.hasOwn(LABELS, name) ? LABELS[name] : `“${name}”`));
  return sentence(/[.?!]$/.test(labelled) ? labelled : `${labelled}.`);
}

/** @param {string} text */
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {string} title @param {string} about @param {Child} [action] */
export const heading = (title, about, action) =>
  h("header", "heading", h("div", "", h("h1", "", title), h("p", "muted", about)), action);

/** @param {?number | undefined} ms */
export function duration(ms) {
  if (ms === null || ms === undefined) return "–";
  if (ms < 1) return "<1 ms";
  return ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`;
}

/** @param {number} number @param {string} noun */
export const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

/** On a narrow screen each row becomes a card. @param {string[]} columns @param {Child[][]} rows */
export function table(columns, rows) {
  /** @param {Child} content @param {number} at */
  const cell = (content, at) => {
    const element = h("td", "", content);
    element.dataset.label = columns[at];
    return element;
  };
  const head = h("tr", "", ...columns.map((name) => h("th", { scope: "col" }, name)));
  const body = rows.map((row) => h("tr", "", ...row.map(cell)));
  return h("table", "data", h("thead", "", head), h("tbody", "", ...body));
}

let fields = 0;

/** @param {string} label @param {HTMLElement} control @param {string} [help] */
export function field(label, control, help) {
  control.id = `field-${++fields}`;
  if (help) control.setAttribute("aria-describedby", `${control.id}-help`);
  const note = help && h("small", { id: `${control.id}-help` }, help);
  return h("div", "field", h("label", { htmlFor: control.id }, label), control, note);
}

/** A form that shows what its action returns or throws.
 * @param {string} verb @param {() => Promise<Child[]>} action @param {Child[]} children */
export function form(verb, action, ...children) {
  const [submit, outcome] = [h("button", "primary", verb), h("div", { className: "stack", role: "status" })];
  const element = h("form", "stack", ...children, h("div", "row", submit), outcome);
  element.addEventListener("submit", async (event) => {
    event.preventDefault();
    // Disabling the button would drop the keyboard's focus.
    if (submit.ariaDisabled) return;
    submit.ariaDisabled = "true";
    fill(outcome);
    fill(outcome, ...(await action().catch((error) => [failure(error)])));
    submit.ariaDisabled = null;
  });
  return element;
}

/** Opens a modal, which is removed once closed. @param {string} kind @param {string} name @param {Child[]} children */
export function modal(kind, name, ...children) {
  const dialog = h("dialog", { className: kind, ariaLabel: name }, ...children);
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** Runs `work` again and again while the page is open and in sight.
 * @param {number} ms @param {AbortSignal} signal @param {() => Promise<void>} work */
export function every(ms, signal, work) {
  setTimeout(async () => {
    if (signal.aborted) return;
    if (!document.hidden) await work();
    every(ms, signal, work);
  }, ms);
}
