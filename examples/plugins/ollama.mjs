#!/usr/bin/env node
// A Pontoon runtime for Ollama's own streaming API which, unlike its OpenAI-style one, can set
// the size of the context. It needs only Node.js 20.

import { EventEmitter, once } from "node:events";

/** @typedef {Record<string, any>} Json */
/** @typedef {{url: string, model: string, context_tokens: number, reply_limit: number}} Server */

const DEFAULTS = { url: "http://127.0.0.1:11434", context_tokens: 8192 };
const SETTINGS_SCHEMA = {
  type: "object",
  properties: {
    model: { type: "string", description: "A model that `ollama list` shows." },
    url: { type: "string", default: DEFAULTS.url, description: "Ollama's address." },
    context_tokens: { type: "integer", minimum: 1, default: DEFAULTS.context_tokens },
  },
  required: ["model"],
  additionalProperties: false,
};
const MANIFEST = {
  protocol: 1,
  name: "ollama",
  version: "1.0.0",
  description: "A model behind Ollama's own API",
  adapters: [{ name: "ollama", settings_schema: SETTINGS_SCHEMA }],
};

/** A failure. Its kind tells the host's router whether another runtime may try. */
class PluginError extends Error {
  /** @param {string} kind @param {string} message @param {Json} [more] */
  constructor(kind, message, more) {
    super(message);
    this.rpc = { code: -32000, message, data: { kind, ...more } };
  }
}

/** @param {Json} frame */
function send(frame) {
  process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...frame })}\n`);
}

/** A request that is being served. */
class Call extends EventEmitter {
  credit = 64;
  stop = new AbortController();

  /** @param {number} id */
  constructor(id) {
    super();
    this.id = id;
    this.on("credit", (events) => (this.credit += events));
  }

  /** Sends a piece of the answer, waiting while the reader is behind. @param {string} text */
  async say(text) {
    while (this.credit === 0) await once(this, "credit", { signal: this.stop.signal });
    this.credit -= 1;
    send({ method: "$/event", params: { id: this.id, event: { type: "text", text } } });
  }
}

/**
 * Posts to Ollama, and yields each line of JSON as it arrives.
 * @param {Server} server @param {string} path @param {Json} body @param {AbortSignal} signal
 * @returns {AsyncGenerator<Json>}
 */
async function* post(server, path, body, signal) {
  const request = { method: "POST", body: JSON.stringify(body), signal };
  const response = await fetch(server.url.replace(/\/+$/, "") + path, request).catch(() => {
    const hint = "run `ollama serve`, or set `url`";
    throw new PluginError("unavailable", "Ollama cannot be reached", { hint });
  });
  const { status } = response;
  if (!response.ok || !response.body) {
    await response.body?.cancel();
    const hint = status === 404 ? `run \`ollama pull ${body.model}\`` : "see Ollama's log";
    const kind = status === 404 ? "not_found" : "unavailable";
    throw new PluginError(kind, `Ollama answered HTTP ${status}`, { status, hint });
  }
  yield* jsonLines(response.body, server.reply_limit);
}

/**
 * Not `node:readline`, which in some releases ends a line at a U+2028 inside a string.
 * @param {AsyncIterable<Uint8Array>} chunks @param {number} limit
 * @returns {AsyncGenerator<Json>}
 */
async function* jsonLines(chunks, limit) {
  const decoder = new TextDecoder();
  let [rest, bytes] = ["", 0];
  for await (const chunk of chunks) {
    bytes += chunk.length;
    if (bytes > limit) throw new PluginError("bad_reply", "the reply is over `limits.reply_bytes`");
    const lines = (rest + decoder.decode(chunk, { stream: true })).split("\n");
    rest = lines.pop() ?? "";
    for (const line of lines) if (line.trim()) yield JSON.parse(line);
  }
  if (rest.trim()) yield JSON.parse(rest);
}

/** @param {Server} server @param {Json} params @param {Call} call @returns {Promise<Json>} */
async function complete(server, { input, stream }, call) {
  if (input.tools?.length) throw new PluginError("unsupported", "this runtime cannot call tools");
  const model = input.model || server.model;
  const messages = input.messages.map((/** @type {Json} */ { role, text }) => ({
    role,
    content: text,
  }));
  const options = {
    num_ctx: server.context_tokens,
    num_predict: input.max_tokens ?? undefined,
    temperature: input.temperature ?? undefined,
  };
  let text = "";
  const parts = post(server, "/api/chat", { model, messages, options }, call.stop.signal);
  for await (const part of parts) {
    if (part.error) break;
    const piece = part.message?.content ?? "";
    text += piece;
    if (stream && piece) await call.say(piece);
    if (part.done) {
      const usage = { input_tokens: part.prompt_eval_count, output_tokens: part.eval_count };
      return { text, model, usage, truncated: part.done_reason === "length" };
    }
  }
  throw new PluginError("bad_reply", "Ollama stopped in mid-reply", { hint: "see its log" });
}

/** @type {Map<number, Server>} */
const servers = new Map();
/** @type {Map<number, Call>} */
const calls = new Map();

/** @param {string} method @param {Json} params @param {Call} call @returns {Promise<Json>} */
async function answer(method, params, call) {
  if (method === "initialize") return MANIFEST;
  if (method === "adapter/open") {
    const server = { ...DEFAULTS, ...params.settings, reply_limit: params.reply_limit };
    servers.set(params.instance, server);
    return { runtime: { model: server.model, context_tokens: server.context_tokens } };
  }
  const server = servers.get(params.instance);
  if (server && method === "runtime/complete") return complete(server, params, call);
  if (server && method === "runtime/probe") {
    await post(server, "/api/show", { model: server.model }, call.stop.signal).next();
    return {};
  }
  throw new PluginError("unsupported", `there is no method \`${method}\``);
}

/** The host cancels a call whose deadline passes, so no timer is needed. @param {Json} request */
async function reply({ id, method, params }) {
  const call = new Call(id);
  calls.set(id, call);
  try {
    send({ id, result: await answer(method, params, call) });
  } catch (error) {
    let failure = error instanceof PluginError ? error : new PluginError("failed", String(error));
    if (call.stop.signal.aborted) failure = new PluginError("cancelled", "the call was cancelled");
    send({ id, error: failure.rpc });
  } finally {
    calls.delete(id);
  }
}

for await (const frame of jsonLines(process.stdin, Infinity)) {
  const { method, params } = frame;
  if ("id" in frame) void reply(frame);
  else if (method === "$/credit") calls.get(params.id)?.emit("credit", params.events);
  else if (method === "$/cancel") calls.get(params.id)?.stop.abort();
  else if (method === "adapter/close") servers.delete(params.instance);
}
process.exit(0);
