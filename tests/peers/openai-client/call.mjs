// Calls a host with the official OpenAI client. Its one argument is JSON: {baseURL, apiKey, requests}.
// It prints the models, and what each request gave: {completion, pieces} or {error, pieces}.
import OpenAI from "openai";

const { requests, ...options } = JSON.parse(process.argv.at(-1));
const client = new OpenAI({ ...options, maxRetries: 0 });

async function complete(request) {
  const pieces = [];
  try {
    if (!request.stream) return { completion: await client.chat.completions.create(request) };
    const stream = client.chat.completions.stream(request).on("content", (piece) => pieces.push(piece));
    return { completion: await stream.finalChatCompletion(), pieces };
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
