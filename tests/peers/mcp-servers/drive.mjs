// The official MCP client, driven by lines. Its one argument is JSON: {command, args} or {url, token}, with
// {name, mode, asks, roots, ponders}. It prints what the server said of itself. Each line of input is then a
// {method, params}, and each line of output its {result} or {error}, with all that was {heard} since the last.
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const plan = JSON.parse(process.argv.at(-1));
const { name = "client", mode = "legacy", asks = false, command, args, cwd, url, token } = plan;
const capabilities = {
  ...(asks && { elicitation: { form: {} }, sampling: {} }),
  ...(plan.roots && { roots: { listChanged: true } }),
};
const client = new Client({ name, version: "0" }, { capabilities, versionNegotiation: { mode } });
const heard = [];
const answer = (method, reply) =>
  client.setRequestHandler(method, async ({ params }) => {
    heard.push({ method, params });
    await sleep(plan.ponders ?? 0);
    return reply();
  });
if (asks) {
  answer("elicitation/create", () => ({ action: "accept", content: { name } }));
  answer("sampling/createMessage", () => ({ role: "assistant", model: name, content: { type: "text", text: name } }));
}
if (plan.roots) answer("roots/list", () => ({ roots: plan.roots.map((path) => ({ uri: `file://${path}` })) }));
client.fallbackNotificationHandler = async ({ method, params }) => void heard.push({ method, params });

const headers = token ? { authorization: `Bearer ${token}` } : {};
await client.connect(
  url
    ? new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } })
    : new StdioClientTransport({ command, args, cwd, env: process.env }),
);
console.log(JSON.stringify({ version: client.getNegotiatedProtocolVersion(), instructions: client.getInstructions() }));

async function perform(method, params) {
  if (method === "hear") return {};
  if (method === "move") {
    plan.roots = params.roots;
    return (await client.sendRootsListChanged()) ?? {};
  }
  if (method === "listen") return (await client.listen(params)) && {};
  const onprogress = (progress) => heard.push({ method: "notifications/progress", params: progress });
  return client.request({ method, params }, { onprogress, timeout: params.arguments?.patience ?? 110_000 });
}

for await (const line of createInterface({ input: process.stdin })) {
  const { method, params } = JSON.parse(line);
  const outcome = await perform(method, params).then(
    (result) => ({ result }),
    ({ code, message, data }) => ({ error: { code, message, data } }),
  );
  console.log(JSON.stringify({ ...outcome, heard: heard.splice(0) }));
}
await client.transport?.terminateSession?.();
await client.close();
