// Calls the host. Paths are relative, so the console also works under a proxy's prefix.

import { field, form, h, modal, notice, sentence } from "./dom.js";

const TOKEN = "pontoon-token";

/** The one prompt that all refused requests wait for. @type {?Promise<void>} */
let signingIn = null;

/** Kept until the tab closes. @param {string} token */
export function keepToken(token) {
  sessionStorage.setItem(TOKEN, token.trim());
  dispatchEvent(new Event("token"));
}

export const hasToken = () => Boolean(sessionStorage.getItem(TOKEN));

export function signOut() {
  sessionStorage.removeItem(TOKEN);
  // The address may name a session, which the next token cannot open.
  location.assign(".");
}

/** A header holds bytes, not letters. @param {?string} token @returns {Record<string, string>} */
const bearing = (token) =>
  token ? { authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(token))}` } : {};

/** @param {string} why What the host said of the token that it was sent. @returns {Promise<void>} */
function signIn(why) {
  const lapse = /revoked|expired/.test(why) ? `${sentence(why)}.` : "The host’s token has been changed.";
  const wasSignedIn = hasToken();
  const input = h("input", { type: "password", required: true, autocomplete: "current-password" });
  const check = async () => {
    const reply = await fetch("console/api/status", { headers: bearing(input.value.trim()) });
    if (reply.status === 401) throw new Error("That is not one of this host’s tokens.");
    keepToken(input.value);
    dialog.close("done");
    return [];
  };
  const help = "Your own token, or the host’s. It is kept until you close this tab.";
  const dialog = modal(
    "prompt",
    "Sign in",
    h("h2", "", wasSignedIn ? "Your token no longer works" : "This host needs a token"),
    wasSignedIn && notice("warn", lapse),
    form("Sign in", check, field("Token", input, help)),
  );
  return new Promise((resolve, reject) => {
    dialog.addEventListener("close", () => {
      signingIn = null;
      if (dialog.returnValue) resolve();
      else reject(new Error("The host needs a token."));
    });
  });
}

/** @param {string} path @param {RequestInit} options @returns {Promise<Response>} */
async function request(path, options) {
  const token = sessionStorage.getItem(TOKEN);
  const headers = { "content-type": "application/json", ...bearing(token) };
  const reply = await fetch(path, { ...options, headers }).catch(() => {
    throw new Error("Pontoon does not answer. Check that it is running.");
  });
  if (reply.ok) return reply;
  const body = await reply.json().catch(() => ({}));
  const message = body.error?.message ?? `Pontoon answered with status ${reply.status}.`;
  if (reply.status !== 401) throw new Error(message, { cause: body.error?.code });
  if (token === sessionStorage.getItem(TOKEN)) await (signingIn ??= signIn(message));
  return request(path, options);
}

/** @template T @param {string} path @returns {Promise<T>} */
export const get = async (path) => (await request(path, {})).json();

/** @template T @param {"POST" | "PUT"} method @param {string} path @param {object} [body] @returns {Promise<T>} */
export const send = async (method, path, body = {}) =>
  (await request(path, { method, body: JSON.stringify(body) })).json();

/** @returns {Promise<import("./types.js").Status>} */
export const getStatus = () => get("console/api/status");

/** @returns {Promise<import("./types.js").Probes>} */
export const probe = () => send("POST", "console/api/probe");

/** A run's events from its start. `EventSource` cannot send a token.
 * @param {string} id @param {AbortSignal} signal @returns {AsyncGenerator<import("./types.js").RunEvent>} */
export async function* follow(id, signal) {
  const reply = await request(`console/api/runs/${encodeURIComponent(id)}/events`, { signal });
  const reader = reply.body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let read = await reader?.read(); read && !read.done; read = await reader?.read()) {
    const lines = (rest + read.value).split("\n");
    rest = lines.pop() ?? "";
    for (const line of lines) if (line.startsWith("data:")) yield JSON.parse(line.slice(5));
  }
}
