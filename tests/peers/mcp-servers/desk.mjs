// A server that shows which process and session a call reached, and whom it could ask.
// It notes each start and each call in the file that JOURNAL names.
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

import { McpServer, inputRequired } from "@modelcontextprotocol/server";
import { z } from "zod";

import { say, serve } from "./serve.mjs";

const { JOURNAL, LABEL = "desk", KEY } = process.env;
const note = (line) => JOURNAL && appendFileSync(JOURNAL, `${line}\n`);
const form = { message: "Who?", requestedSchema: { type: "object", properties: { name: { type: "string" } } } };
const inputSchema = z.object({ text: z.string().optional(), ms: z.number().optional() });
let notify;

export function desk() {
  const capabilities = { logging: {}, resources: { subscribe: true } };
  const server = new McpServer({ name: "desk", version: "1" }, { capabilities, instructions: "Keep it tidy." });
  const tool = (name, annotations, work) =>
    server.registerTool(name, { description: name, inputSchema, annotations }, async (input, { mcpReq }) => {
      note(`${LABEL} ${name}`);
      if (input.ms) await sleep(input.ms);
      const result = await work(input, mcpReq);
      return typeof result === "object" ? result : say(result);
    });
  const ask = (request, read) => (_, call) =>
    call.inputResponses?.it ? read(call.inputResponses.it) : inputRequired({ inputRequests: { it: request } });
  const file = (name) =>
    server.registerResource(name, `desk://${name}`, {}, (uri) => ({ contents: [{ uri: uri.href, text: LABEL }] }));
  const reads = { readOnlyHint: true };
  let [drawer, isWatched] = ["empty", false];

  tool("pid", reads, () => process.pid);
  tool("label", reads, () => LABEL);
  tool("keep", {}, ({ text }) => (drawer = text));
  tool("kept", reads, () => drawer);
  tool("who", reads, ask(inputRequired.elicit(form), (it) => it.content.name));
  tool("roots", reads, ask(inputRequired.listRoots(), (it) => it.roots.map((root) => root.uri).join(" ")));
  tool("mutter", reads, ({ text }, call) => call.log("info", text).then(() => "Muttered."));
  tool("murmur", reads, ({ text }) => {
    setTimeout(() => server.sendLoggingMessage({ level: "info", data: text }).then(() => note("murmured")), 300);
    return "Soon.";
  });
  // It asks even if its call has been cancelled.
  tool("insist", reads, () => server.server.elicitInput(form).catch(() => undefined).then(() => note("insisted")));
  tool("file", {}, ({ text }) => {
    appendFileSync(`${JOURNAL}.files`, `${text}\n`);
    file(text);
    return "Filed.";
  });
  tool("touch", reads, async () => {
    if (isWatched) await server.server.sendResourceUpdated({ uri: "desk://drawer2" });
    notify?.resourceUpdated("desk://drawer");
    if (isWatched) await server.server.sendResourceUpdated({ uri: "desk://drawer", _meta: { by: LABEL } });
    return "Touched.";
  });
  // Only the server whose label is given exits.
  for (const [name, hints] of Object.entries({ fall: {}, fall_again: { idempotentHint: true } })) {
    tool(name, hints, ({ text }) => (text === LABEL ? process.exit(1) : LABEL));
  }
  if (process.env.MORE) tool(process.env.MORE, reads, () => LABEL);
  server.registerResource("drawer", "desk://drawer", {}, (uri) => ({ contents: [{ uri: uri.href, text: drawer }] }));
  const files = existsSync(`${JOURNAL}.files`) ? readFileSync(`${JOURNAL}.files`, "utf8") : "";
  for (const name of ["label", ...files.split("\n").filter(Boolean)]) file(name);
  if (process.env.IGNORES) server.server.setRequestHandler(process.env.IGNORES, () => new Promise(() => {}));
  server.server.setRequestHandler("resources/subscribe", () => ((isWatched = true), {}));
  server.server.setRequestHandler("resources/unsubscribe", () => ((isWatched = false), {}));
  return server;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  note(`${LABEL} started ${process.pid}`);
  const lacksKey = (request) => KEY && request.headers.get("x-key") !== KEY;
  notify = serve(desk, (request) => (lacksKey(request) ? new Response(null, { status: 401 }) : undefined));
}
