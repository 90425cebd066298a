// The live page of adapters, registered sources and plugins.

/** @import { Adapter, Page, Plugin, Probes, Status } from "./types.js" */
/** @import { Child, Tone } from "./dom.js" */
import { getStatus, probe } from "./api.js";
import { badge, duration, every, failure, fill, h, heading, notice, sentence, table } from "./dom.js";

/** @type {Record<string, Tone>} */
const TONES = { ready: "good", failed: "bad", parked: "bad", restarting: "warn" };

/** @type {Record<string, Tone>} */
const SANDBOX_TONES = { confined: "good", unconfined: "warn" };

/** @param {string} name @param {string} about */
const named = (name, about) => h("div", "", h("strong", "", name), h("small", "", about));

/** @param {?string | undefined} error */
const lastError = (error) => (error ? h("span", "error", error) : null);

/** @param {Adapter} adapter */
const adapterRow = ({ name, type, kinds, weight, vitals, work }) => [
  named(name, work?.message ?? `${type} · ${kinds.join(", ")}`),
  vitals.healthy ? badge("good", "Healthy") : badge("bad", "Down"),
  String(weight),
  duration(vitals.latency_ms),
  `${vitals.calls}${vitals.failures ? ` (${vitals.failures} failed)` : ""}`,
  lastError(vitals.last_error),
];

/** @param {Plugin} plugin */
const pluginRow = ({ name, description, version, form, sandbox, refusals, state, restarts, last_error }) => [
  named(name, description),
  badge(TONES[state] ?? "plain", sentence(state.replaceAll("_", " "))),
  version || "–",
  sentence(form.replaceAll("_", " ")),
  sandbox ? badge(SANDBOX_TONES[sandbox] ?? "plain", sentence(sandbox.replaceAll("_", " "))) : "–",
  String(restarts),
  lastError([last_error, ...refusals].filter(Boolean).join(". ")),
];

/** @param {string} title @param {string[]} columns @param {Child[][]} rows */
const section = (title, columns, rows) =>
  rows.length > 0 && h("section", "stack", h("h2", "", title), h("div", "card flush", table(columns, rows)));

/** @param {Status} status @param {Probes} probes */
function tables({ adapters = [], plugins = [], problems = [], registered = [], sources }, probes) {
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
    ...problems.map((it) => notice("warn", h("strong", "", it.adapter), ` could not be opened: ${it.message}`)),
    section("Adapters", ["Adapter", "Health", "Weight", "Latency", "Calls", "Last error"], adapters.map(adapterRow)),
    section("Registered sources", ["Source", "Health", "Latency", "Last error"], remotes),
    section("Plugins", ["Plugin", "State", "Version", "Form", "Sandbox", "Restarts", "Last error"], plugins.map(pluginRow)),
  ];
}

/** @type {Page} */
export async function statusPage(signal) {
  const [body, problem] = [h("div", "stack wide"), h("div")];
  /** @type {Probes} */
  let probes = {};
  let shown = "";
  const refresh = async () => {
    const status = await getStatus();
    const latest = JSON.stringify([status, probes]);
    fill(problem);
    if (latest !== shown) fill(body, ...tables(status, probes));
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
