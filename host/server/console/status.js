// The live page of adapters, registered sources and plugins.

/** @import { Adapter, Page, Plugin, Probes, Status } from "./types.js" */
/** @import { Child, Tone } from "./dom.js" */
import { get, getStatus, probe } from "./api.js";
import { badge, count, duration, every, failure, fill, h, heading, notice, plainly, sentence, table } from "./dom.js";

/** Their names, by adapter. @typedef {Record<string, string[] | undefined>} Tools */

/** @type {Record<string, Tone>} */
const TONES = { ready: "good", failed: "bad", parked: "bad", restarting: "warn" };

/** @type {Record<string, Tone>} */
const SANDBOX_TONES = { confined: "good", unconfined: "warn" };

/** @param {string} name @param {string} about */
const named = (name, about) => h("div", "", h("strong", "", name), h("small", "", about));

/** @param {?string | undefined} error */
const lastError = (error) => (error ? h("span", "error", plainly(error)) : null);

/** @param {Adapter} adapter */
const adapterRow = ({ name, type, kinds, weight, vitals, work }) => [
  named(name, work?.message ?? `${type} · ${kinds.join(", ")}`),
  vitals.healthy ? badge("good", "Healthy") : badge("bad", "Down"),
  String(weight),
  duration(vitals.latency_ms),
  `${vitals.calls}${vitals.failures ? ` (${vitals.failures} failed)` : ""}`,
  lastError(vitals.last_error),
];

/** @param {Plugin} plugin @param {Tools} tools */
function pluginItem({ name, description, version, form, state, path, adapters, sandbox, ...plugin }, tools) {
  const own = adapters.flatMap((adapter) => tools[adapter] ?? []);
  const words = (/** @type {string} */ value) => sentence(value.replaceAll("_", " "));
  const facts = [version, words(form), plugin.restarts && count(plugin.restarts, "restart"), path].filter(Boolean);
  const permissions =
    sandbox === "confined"
      ? `Permissions: ${plugin.grants.join("; ") || "none but its own folders"}`
      : sandbox === "unconfined" && "It has all the rights of whoever runs Pontoon.";
  const serves = adapters.length ? `Version ${version} still serves.` : "Nothing of it serves.";
  return h(
    "li",
    "",
    h(
      "div",
      "stack tight",
      h(
        "div",
        "row wrapping",
        h("strong", "", name),
        badge(TONES[state] ?? "plain", words(state)),
        sandbox && badge(SANDBOX_TONES[sandbox] ?? "plain", words(sandbox)),
      ),
      h("small", "", description),
      h("small", "", facts.join(" · ")),
      permissions && h("small", "", permissions),
      own.length > 0 && h("small", "", `Tools: ${own.join(", ")}`),
      ...[plugin.last_error, ...plugin.refusals].map((it) => it && h("p", "error verbatim", it)),
      plugin.last_error && h("small", "", serves),
    ),
  );
}

/** @param {Status} status @param {Tools} tools */
function pluginList({ plugins = [], pluginFolders = [] }, tools) {
  const filesFirst = plugins.toSorted((a, b) => Number(!a.path) - Number(!b.path));
  return h(
    "section",
    "stack",
    h("h2", "", "Plugins"),
    pluginFolders.length > 0 && h("small", "", `To add one, put its file in ${pluginFolders.join(" or ")}`),
    h("ul", "items plugins", ...filesFirst.map((it) => pluginItem(it, tools))),
  );
}

/** @param {string} title @param {string[]} columns @param {Child[][]} rows */
const section = (title, columns, rows) =>
  rows.length > 0 && h("section", "stack", h("h2", "", title), h("div", "card flush", table(columns, rows)));

/** @param {Status} status @param {Probes} probes */
function tables({ adapters = [], problems = [], registered = [], sources }, probes) {
  const remotes = registered.map(({ id, name, protocol }) => {
    const isUsed = sources.some((it) => it.id === id);
    const probed = isUsed ? probes[id] : undefined;
    const health = !probed
      ? badge("plain", isUsed ? "Checking" : "Not in use")
      : probed.error
        ? badge("bad", "Down")
        : badge("good", "Healthy");
    return [
      named(name || id, protocol),
      health,
      duration(probed?.error ? null : probed?.latencyMs),
      lastError(probed?.error),
    ];
  });
  return [
    ...problems.map((it) =>
      notice("warn", h("strong", "", it.adapter), ` could not be opened. ${plainly(it.message)}`),
    ),
    section("Adapters", ["Adapter", "Health", "Weight", "Latency", "Calls", "Last error"], adapters.map(adapterRow)),
    section("Registered sources", ["Source", "Health", "Latency", "Last error"], remotes),
  ];
}

/** @type {Page} */
export async function statusPage(signal) {
  const [body, problem] = [h("div", "stack wide"), h("div")];
  /** @type {Probes} */
  let probes = {};
  /** @type {Tools} */
  let tools = {};
  let [shown, loaded] = ["", ""];
  const refresh = async () => {
    const status = await getStatus();
    const latest = JSON.stringify([status, probes, tools]);
    // Listing tools may start a plugin, so the page does not wait for it.
    if (loaded !== (loaded = JSON.stringify(status.plugins))) {
      get("console/api/tools").then((it) => (tools = /** @type {Tools} */ (it)), report);
    }
    fill(problem);
    if (latest !== shown) fill(body, ...tables(status, probes), pluginList(status, tools));
    shown = latest;
    return status;
  };
  /** @param {unknown} error */
  const report = (error) => fill(problem, failure(error));
  const check = async () => {
    if (button.ariaDisabled) return;
    button.ariaDisabled = "true";
    await probe()
      .then((it) => (probes = it))
      .then(refresh)
      .catch(report);
    button.ariaDisabled = null;
  };
  const button = h("button", { onclick: check }, "Check now");
  const { version } = await refresh();
  check();
  every(2000, signal, () => refresh().then(() => {}, report));
  every(30_000, signal, check);
  return h("div", "stack", heading("Status", `Pontoon ${version}, live.`, button), problem, body);
}
