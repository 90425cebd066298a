// Shows the page that the address names.

import { getStatus } from "./api.js";
import { askPage } from "./ask.js";
import { failure, fill, h, sentence } from "./dom.js";
import { runsPage } from "./runs.js";
import { settingsPage } from "./settings.js";
import { statusPage } from "./status.js";

const PAGES = new Map([
  ["ask", askPage],
  ["runs", runsPage],
  ["status", statusPage],
  ["settings", settingsPage],
]);
const main = document.querySelector("main") ?? document.body;
let leaving = new AbortController();

/** A host with nothing to search starts at its set-up. */
const firstPage = async () =>
  location.pathname.endsWith("/settings") || !(await getStatus()).sources.length ? "settings" : "ask";

async function show() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const [, named, id] = location.hash.split("/");
  document.querySelector(".reader")?.remove();
  try {
    const name = PAGES.has(named) ? named : await firstPage();
    const page = await PAGES.get(name)?.(signal, id ? decodeURIComponent(id) : undefined);
    if (signal.aborted) return;
    document.title = `${sentence(name)} · Pontoon`;
    for (const link of document.querySelectorAll("nav a")) {
      link.ariaCurrent = link.getAttribute("href") === `#/${name}` ? "page" : null;
    }
    fill(main, page);
    scrollTo(0, 0);
    const first = main.querySelector("[autofocus]");
    (first instanceof HTMLElement ? first : main).focus({ preventScroll: true });
  } catch (error) {
    if (!signal.aborted)
      fill(main, h("div", "stack narrow", failure(error), h("div", "", h("button", { onclick: show }, "Try again"))));
  }
}

addEventListener("hashchange", show);
show();
