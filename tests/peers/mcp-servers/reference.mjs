// A server with everything that the MCP conformance suite calls by name, written with the official SDK.
import { setTimeout as sleep } from "node:timers/promises";

import * as sdk from "@modelcontextprotocol/server";

import { say, serve } from "./serve.mjs";

const { inputRequired, ProtocolError } = sdk;
const text = (it) => ({ type: "text", text: it });
const image = { type: "image", mimeType: "image/png", data: "iVBORw0KGgo=" };
const file = (uri) => ({ type: "resource", resource: { uri, mimeType: "text/plain", text: "Enclosed." } });
const object = (properties, more) => ({ type: "object", properties, ...more });
const form = (properties, message = "Fill this in.") => ({ message, requestedSchema: object(properties) });
const question = (it) => ({ messages: [{ role: "user", content: text(it) }], maxTokens: 100 });
const string = { type: "string" };
const choices = ["value1", "value2"].map((it) => ({ const: it, title: it.toUpperCase() }));
const inputs = {
  user_name: inputRequired.elicit(form({ name: string })),
  user_context: inputRequired.elicit(form({ context: string })),
  confirm: inputRequired.elicit(form({ ok: { type: "boolean" } })),
  step1: inputRequired.elicit(form({ name: string })),
  step2: inputRequired.elicit(form({ color: string })),
  capital_question: inputRequired.createMessage(question("Name a capital.")),
  greeting: inputRequired.createMessage(question("Greet me.")),
  client_roots: inputRequired.listRoots(),
};

// Gives `result` once the client has answered all of `keys`, and has brought `state` back unchanged.
function after(call, keys, state, result = say("state-ok")) {
  if (state && call.requestState() && call.requestState() !== state) throw new ProtocolError(-32602, "wrong state");
  if (keys.every((key) => sdk.inputResponse(call.inputResponses, key).kind !== "missing")) return result;
  return inputRequired({ inputRequests: Object.fromEntries(keys.map((it) => [it, inputs[it]])), requestState: state });
}

async function thrice(send) {
  for (const step of [0, 50, 100]) await send(step).then(() => sleep(50));
  return say("Done.");
}

const elicit = async (call, request) => say(JSON.stringify(await call.elicitInput(request)));
const progress = (call) => async (done) => {
  const params = { progressToken: call._meta?.progressToken, progress: done, total: 100 };
  if (params.progressToken !== undefined) await call.notify({ method: "notifications/progress", params });
};
const tools = {
  test_simple_text: () => say("Plain."),
  test_image_content: () => ({ content: [image] }),
  test_audio_content: () => ({ content: [{ type: "audio", mimeType: "audio/wav", data: "UklGRg==" }] }),
  test_embedded_resource: () => ({ content: [file("test://embedded-resource")] }),
  test_multiple_content_types: () => ({ content: [text("Three."), image, file("test://mixed-content-resource")] }),
  test_error_handling: () => ({ ...say("It failed."), isError: true }),
  test_tool_with_logging: (call) => thrice((step) => call.log("info", `Step ${step}`)),
  test_logging_tool: (call) => thrice((step) => call.log("info", `Step ${step}`)),
  test_tool_with_progress: (call) => thrice(progress(call)),
  test_streaming_elicitation: (call) => after(call, ["user_name"]),
  test_sampling: async (call, { prompt }) => say((await call.requestSampling(question(prompt))).content.text),
  test_elicitation: (call, { message }) => elicit(call, form({ username: string, email: string }, message)),
  test_elicitation_sep1034_defaults: (call) =>
    elicit(call, form({
      name: { ...string, default: "John Doe" },
      age: { type: "integer", default: 30 },
      score: { type: "number", default: 95.5 },
      status: { ...string, enum: ["active", "inactive", "pending"], default: "active" },
      verified: { type: "boolean", default: true },
    })),
  test_elicitation_sep1330_enums: (call) =>
    elicit(call, form({
      untitledSingle: { ...string, enum: ["option1", "option2"] },
      titledSingle: { ...string, oneOf: choices },
      legacyEnum: { ...string, enum: ["opt1", "opt2"], enumNames: ["One", "Two"] },
      untitledMulti: { type: "array", items: { ...string, enum: ["option1", "option2"] } },
      titledMulti: { type: "array", items: { anyOf: choices } },
    })),
  test_missing_capability: (call) => after(call, ["greeting"]),
  test_trigger_tool_change: () => say(notify?.toolsChanged()),
  test_trigger_prompt_change: () => say(notify?.promptsChanged()),
  test_header: () => say("Seen."),
  json_schema_2020_12_tool: () => say("Valid."),
  test_input_required_result_elicitation: (call) => after(call, ["user_name"]),
  test_input_required_result_sampling: (call) => after(call, ["capital_question"]),
  test_input_required_result_list_roots: (call) => after(call, ["client_roots"]),
  test_input_required_result_request_state: (call) => after(call, ["confirm"], "kept"),
  test_input_required_result_tampered_state: (call) => after(call, ["confirm"], "sealed"),
  test_input_required_result_multiple_inputs: (call) => after(call, ["user_name", "greeting", "client_roots"], "all"),
  test_input_required_result_multi_round: (call) =>
    call.requestState() === "two" ? after(call, ["step2"], "two") : after(call, ["step1"], "one", inputRequired({ inputRequests: { step2: inputs.step2 }, requestState: "two" })),
  test_input_required_result_capabilities: (call) =>
    after(call, [call.envelope["io.modelcontextprotocol/clientCapabilities"].elicitation ? "user_name" : "greeting"]),
};
const schemas = {
  test_header: object({ region: { ...string, "x-mcp-header": "Region" } }),
  json_schema_2020_12_tool: object({ address: { $ref: "#/$defs/address" } }, JSON.parse(`{
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "$defs": {"address": {"$anchor": "addressDef", "type": "object"}},
    "allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
    "if": {"required": ["contactMethod"]}, "then": {"required": ["phone"]}, "else": {"required": ["email"]},
    "additionalProperties": false
  }`)),
};
const messages = (...parts) => ({ messages: parts.map((content) => ({ role: "user", content })) });
const prompts = {
  test_simple_prompt: () => messages(text("Plain.")),
  test_prompt_with_arguments: (_, { arg1, arg2 }) => messages(text(`${arg1} and ${arg2}`)),
  test_prompt_with_embedded_resource: (_, { resourceUri }) => messages(file(resourceUri), text("Read it.")),
  test_prompt_with_image: () => messages(image, text("Look at it.")),
  test_input_required_result_prompt: (call) => after(call, ["user_context"], undefined, messages(text("Filled."))),
};
const resources = {
  "test://static-text": { mimeType: "text/plain", text: "Plain." },
  "test://static-binary": { mimeType: image.mimeType, blob: image.data },
  "test://watched-resource": { mimeType: "text/plain", text: "Watched." },
};

function read(uri) {
  const id = /^test:\/\/template\/(.+)\/data$/.exec(uri)?.[1];
  const found = id ? { mimeType: "application/json", text: JSON.stringify({ id }) } : resources[uri];
  if (!found) throw new ProtocolError(-32602, "no such resource", { uri });
  return { contents: [{ uri, ...found }] };
}

function reference() {
  const changes = { listChanged: true };
  const capabilities = { logging: {}, completions: {}, tools: changes, prompts: changes, resources: { subscribe: true } };
  const server = new sdk.Server({ name: "reference", version: "1" }, { capabilities });
  const listed = (table, more) => Object.keys(table).map((name) => ({ name, description: name, ...more(name) }));
  const run = (table) => (params, call) => {
    if (!table[params.name]) throw new ProtocolError(-32602, `there is no ${params.name}`);
    return table[params.name](call, params.arguments);
  };
  const handlers = {
    "tools/list": () => ({ tools: listed(tools, (name) => ({ inputSchema: schemas[name] ?? object({}) })) }),
    "tools/call": run(tools),
    "prompts/list": () => ({ prompts: listed(prompts, () => ({})) }),
    "prompts/get": run(prompts),
    "resources/list": () => ({ resources: listed(resources, (uri) => ({ uri })) }),
    "resources/templates/list": () => ({ resourceTemplates: [{ name: "data", uriTemplate: "test://template/{id}/data" }] }),
    "resources/read": ({ uri }) => read(uri),
    "resources/subscribe": () => ({}),
    "resources/unsubscribe": () => ({}),
    "completion/complete": () => ({ completion: { values: ["paris", "park"], total: 2, hasMore: false } }),
  };
  for (const [method, handle] of Object.entries(handlers)) {
    server.setRequestHandler(method, ({ params }, { mcpReq }) => handle(params, mcpReq));
  }
  return server;
}

const notify = serve(reference);
