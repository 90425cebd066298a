// pontoon-permissions: { net = ["localhost:11434", "{settings.url}"] }
// A Pontoon runtime for Ollama's own streaming API which, unlike its OpenAI-style one, can set
// the size of the context.

import { Plugin, PluginError } from "pontoon-plugin";

/** @import { Context, Json } from "pontoon-plugin" */

const plugin = new Plugin({
  name: "ollama",
  version: "1.0.0",
  description: "A model behind Ollama's own API",
  settings: {
    model: { type: "string", description: "A model that `ollama list` shows." },
    url: { type: "string", default: "http://127.0.0.1:11434", description: "Ollama's address." },
    context_tokens: { type: "integer", minimum: 1, default: 8192 },
  },
});

plugin.open(({ settings: { model, context_tokens } }) => ({ runtime: { model, context_tokens } }));

plugin.on("runtime/probe", async (_, cx) => {
  await post(cx, "/api/show", { model: cx.settings.model }).next();
});

plugin.runtime({}, async (request, cx) => {
  if (request.tools?.length) throw new PluginError("unsupported", "this runtime cannot call tools");
  const model = request.model || cx.settings.model;
  const messages = request.messages.map(({ role, text }) => ({ role, content: text }));
  const options = {
    num_ctx: cx.settings.context_tokens,
    num_predict: request.max_tokens ?? undefined,
    temperature: request.temperature ?? undefined,
  };
  let text = "";
  for await (const part of post(cx, "/api/chat", { model, messages, options })) {
    if (part.error) break;
    const piece = part.message?.content ?? "";
    text += piece;
    if (piece) await cx.emit(piece);
    if (part.done) {
      const usage = { input_tokens: part.prompt_eval_count, output_tokens: part.eval_count };
      return { text, model, usage, truncated: part.done_reason === "length" };
    }
  }
  throw new PluginError("bad_reply", "Ollama stopped in mid-reply", { hint: "see its log" });
});

/**
 * Posts to Ollama, and yields each line of JSON as it arrives.
 * @param {Context} cx @param {string} path @param {Json} body
 * @returns {AsyncGenerator<Json>}
 */
async function* post({ settings, setup, signal }, path, body) {
  const request = { method: "POST", body: JSON.stringify(body), signal };
  const response = await fetch(settings.url.replace(/\/+$/, "") + path, request).catch(() => {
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
  yield* jsonLines(response.body, setup.reply_limit);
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

plugin.run();
