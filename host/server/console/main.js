// Shows the page that the address names.

/** @import { Status } from "./types.js" */
import { getStatus, hasToken, signOut } from "./api.js";
import { askPage } from "./ask.js";
import { failure, fill, h, sentence } from "./dom.js";
import { restoreReader } from "./reader.js";
import { runsPage } from "./runs.js";
import { settingsPage } from "./settings.js";
import { statusPage } from "./status.js";
import { usagePage } from "./usage.js";

const PAGES = new Map([
  ["ask", askPage],
  ["runs", runsPage],
  ["status", statusPage],
  ["usage", usagePage],
  ["settings", settingsPage],
]);
const main = document.querySelector("main") ?? document.body;
const leave = h("button", { onclick: signOut, hidden: true }, "Sign out");
document.querySelector("nav")?.append(leave);
let leaving = new AbortController();

/** @param {string} name @param {Status} status */
const isOffered = (name, { client }) => PAGES.has(name) && (client.administers || name === "ask" || name === "runs");

/** A host with nothing to search starts at its set-up. @param {Status} status */
const firstPage = ({ client, sources }) =>
  client.administers && (location.pathname.endsWith("/settings") || !sources.length || !client.mayAsk)
    ? "settings"
    : "ask";

/** @param {string} current @param {Status} status */
function drawNavigation(current, status) {
  for (const link of document.querySelector("nav")?.querySelectorAll("a") ?? []) {
    link.ariaCurrent = link.hash === `#/${current}` ? "page" : null;
    link.hidden = !isOffered(link.hash.slice(2), status);
  }
  leave.hidden = !hasToken();
  leave.title = `Signed in ${status.client.name ? `as ${status.client.name}` : "with the host’s token"}`;
}

async function show() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const [, named, ...ids] = location.hash.split("/");
  try {
    const status = await getStatus();
    const name = isOffered(named, status) ? named : firstPage(status);
    const page = await PAGES.get(name)?.(signal, ...ids.map(decodeURIComponent));
    if (signal.aborted) return;
    document.title = `${sentence(name)} · Pontoon`;
    drawNavigation(name, status);
    fill(main, page);
    scrollTo(0, 0);
    const first = main.querySelector("[autofocus]");
    (first instanceof HTMLElement ? first : main).focus({ preventScroll: true });
    page?.dispatchEvent(new Event("shown"));
    restoreReader();
  } catch (error) {
    if (!signal.aborted)
      fill(main, h("div", "stack narrow", failure(error), h("div", "", h("button", { onclick: show }, "Try again"))));
  }
}

addEventListener("hashchange", show);
addEventListener("token", () => (leave.hidden = !hasToken()));
show();
