// Calls a host with the official OpenAI client. Its one argument is JSON: {baseURL, apiKey, requests}.
// It prints the models, and what each request gave: {completion, pieces, calls} or {error, pieces}.
// A request with `input` is for embeddings. One with `results` is a tool loop, whose tools give those.
import OpenAI from "openai";

const { requests, ...options } = JSON.parse(process.argv.at(-1));
const client = new OpenAI({ ...options, maxRetries: 0 });

function loop({ results, ...request }) {
  const tools = request.tools.map((tool) => ({ ...tool, function: { ...tool.function, function: () => results.shift() } }));
  return client.chat.completions.runTools({ ...request, tools });
}

async function complete(request) {
  const pieces = [];
  try {
    if (request.input) return { completion: await client.embeddings.create(request) };
    if (request.results) return { completion: await loop(request).finalChatCompletion() };
    if (!request.stream) return { completion: await client.chat.completions.create(request) };
    const calls = [];
    const stream = client.chat.completions
      .stream(request)
      .on("content", (piece) => pieces.push(piece))
      .on("tool_calls.function.arguments.delta", (piece) => calls.push(piece.arguments_delta));
    return { completion: await stream.finalChatCompletion(), pieces, calls };
  } catch (error) {
    const { status, type, code, param, message } = error;
    const retryAfter = error.headers?.get("retry-after");
    return { error: { class: error.constructor.name, status, type, code, param, message, retryAfter }, pieces };
  }
}

const models = (await client.models.list()).data;
const first = await client.models.retrieve(models[0].id);
const replies = [];
for (const request of requests) replies.push(await complete(request));
console.log(JSON.stringify({ models, first, replies }));
