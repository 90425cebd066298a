// A plugin, and the methods that give it its operations. index.d.mts describes them.

import { parse } from "node:path";

import { Peer, PluginError } from "./pipe.mjs";

/** @import { Fields, Json } from "./index.d.mts" */
/** @import { Context } from "./pipe.mjs" */
/** @typedef {(input: any, cx: Context) => any} Operation */

export { PluginError };

const PROTOCOL = 1;
const SOURCE_OPERATIONS = new Set(["describe", "read", "graph", "neighbors", "refs"]);

export class ToolOutput {
  /** @param {Json} output */
  constructor(output) {
    Object.assign(this, output);
  }
}

export class Plugin {
  /** @type {Map<string, Operation>} */
  #operations = new Map();
  /** @type {Map<string, {listing: Json, call: Operation}>} */
  #tools = new Map();
  /** @type {Record<string, Json>} */
  #offer = {};
  /** @type {Map<number, {settings: Json, setup: Json, state: Json}>} */
  #instances = new Map();
  /** @type {((cx: Context) => any) | undefined} */
  #open;
  #about;
  #version;
  #settingsSchema;
  #peer = new Peer(this.#dispatch.bind(this), (number) => this.#instances.delete(number));

  /** @param {{name?: string, version?: string, description?: string, settings?: Fields}} about */
  constructor({ name, version = "0.1.0", description = "", settings = {} } = {}) {
    const file = process.env.PONTOON_PLUGIN ?? parse(process.argv[1] ?? "").name;
    const words = file.toLowerCase().match(/\w+/g);
    this.#about = { name: name ?? words?.join("-") ?? "plugin", description };
    this.#version = version;
    this.#settingsSchema = objectSchema(settings);
  }

  /** @param {Operation} search */
  search(search) {
    return this.on("source/search", async (query, cx) => {
      const result = (await search(query, cx)) ?? [];
      const found = "hits" in result ? result : { hits: result };
      /** @type {Json[]} */
      const hits = [];
      for await (const { text, ...hit } of found.hits) {
        hits.push({ passages: [{ text }], ...hit, id: String(hit.id ?? freeId(hit.title, hits)) });
        if (hits.length === query.limit) break;
      }
      return { ...found, hits };
    });
  }

  /** @param {Operation} read */
  read(read) {
    return this.on("source/read", async (page, cx) => ({
      id: page.id,
      ...asMessage(await read(page, cx), "text"),
    }));
  }

  /** @param {Json} offer @param {Operation} complete */
  runtime(offer, complete) {
    /** @type {Operation} */
    const serve = async (request, cx) => {
      const reply = asMessage(await complete(request, cx), "text");
      if (reply.text && !cx.hasSentText) await cx.emit(reply.text);
      return reply;
    };
    return this.on("runtime/complete", serve, offer);
  }

  /** @param {Json} offer @param {Operation} run */
  agent(offer, run) {
    /** @type {Operation} */
    const serve = async (task, cx) => asMessage(await run(task, cx), "answer");
    return this.on("agent/run", serve, { description: this.#about.description, ...offer });
  }

  /** @param {Json} tool @param {Operation} call */
  tool({ input = {}, ...listing }, call) {
    if (![undefined, "read_only", "writes"].includes(listing.effect)) {
      throw new TypeError('`effect` must be "read_only" or "writes"');
    }
    this.#offer.tools ??= {};
    this.#tools.set(listing.name, { listing: { input_schema: objectSchema(input), ...listing }, call });
    return this;
  }

  /** @param {(cx: Context) => any} open */
  open(open) {
    this.#open = open;
    return this;
  }

  /** @param {string} method @param {Operation} serve @param {Json} offer */
  on(method, serve, offer = {}) {
    const [kind, operation] = method.split("/");
    const own = Object.assign((this.#offer[kind] ??= {}), offer);
    if (kind === "source" && SOURCE_OPERATIONS.has(operation)) (own.operations ??= []).push(operation);
    this.#operations.set(method, serve);
    return this;
  }

  run() {
    return this.#peer.serve();
  }

  /** @param {Context} cx @param {string} method @param {Json} params @returns {Promise<unknown>} */
  async #dispatch(cx, method, params) {
    if (method === "$/ping") return {};
    if (method === "initialize") {
      this.#peer.frameLimit = params.frame_limit;
      const adapters = [{ ...this.#about, settings_schema: this.#settingsSchema }];
      return { ...this.#about, version: this.#version, protocol: PROTOCOL, adapters };
    }
    if (method === "adapter/open") return this.#openInstance(cx, params);
    const serve = this.#operations.get(method);
    if (!serve && !(this.#offer.tools && ["tools/list", "tools/call"].includes(method))) {
      throw new PluginError("unsupported", `there is no method \`${method}\``);
    }
    const instance = this.#instances.get(params.instance);
    if (!instance) throw new PluginError("unavailable", "the instance is not open");
    Object.assign(cx, instance);
    const input = params.input ?? {};
    if (method === "tools/list") {
      const set = (await serve?.(input, cx)) ?? {};
      const own = [...this.#tools.values()].map((tool) => tool.listing);
      return { ...set, tools: [...own, ...(set.tools ?? [])] };
    }
    const tool = method === "tools/call" && this.#tools.get(input.name);
    if (tool) {
      return toolOutput(await tool.call(withDefaults(tool.listing.input_schema, input.arguments), cx));
    }
    if (!serve) throw new PluginError("not_found", `there is no tool \`${input.name}\``);
    return serve(input, cx);
  }

  /** @param {Context} cx @param {Json} setup */
  async #openInstance(cx, setup) {
    const instance = { settings: withDefaults(this.#settingsSchema, setup.settings), setup, state: {} };
    const more = (await this.#open?.(Object.assign(cx, instance))) ?? {};
    this.#instances.set(setup.instance, instance);
    const kinds = Object.entries(this.#offer);
    return Object.fromEntries(kinds.map(([kind, offer]) => [kind, { ...offer, ...more[kind] }]));
  }
}

/** The host takes hits with one id for one page. @param {string} title @param {Json[]} hits */
function freeId(title, hits) {
  for (let number = 1; ; number += 1) {
    const id = `${title || "hit"}${number === 1 ? "" : ` (${number})`}`;
    if (hits.every((hit) => hit.id !== id)) return id;
  }
}

/** @param {Fields} fields */
function objectSchema(fields) {
  /** @type {Json} */
  const properties = {};
  const required = [];
  for (const [name, field] of Object.entries(fields)) {
    /** @type {Json} */
    const { optional, ...schema } = typeof field === "string" ? { type: field } : field;
    properties[name] = schema;
    if (!optional && !("default" in schema)) required.push(name);
  }
  return { type: "object", properties, required, additionalProperties: false };
}

/** @param {Json} schema @param {Json} given */
function withDefaults(schema, given) {
  const fields = Object.entries(schema.properties ?? {}).filter(([, field]) => "default" in field);
  const defaults = fields.map(([name, field]) => [name, structuredClone(field.default)]);
  return { ...Object.fromEntries(defaults), ...given };
}

/** @param {string | Json} result @param {string} key @returns {Json} */
function asMessage(result, key) {
  return typeof result === "string" ? { [key]: result } : result;
}

/** @param {unknown} result */
function toolOutput(result) {
  if (result instanceof ToolOutput) return result;
  if (typeof result === "string" || result === undefined) return { text: result ?? "" };
  const text = JSON.stringify(result);
  return { text, data: text.startsWith("{") ? result : null };
}
