/** Write a Pontoon plugin: make a `Plugin`, give it some functions, and call `run`. */

export type Json = Record<string, any>;
type Awaitable<T> = T | Promise<T>;

/** A JSON Schema, or only its type. One with no `default` is required, unless it is `optional`. */
export type Field = keyof Types | (Json & { type?: string; optional?: boolean });
export type Fields = Record<string, Field>;
interface Types {
  string: string;
  number: number;
  integer: number;
  boolean: boolean;
  array: any[];
  object: Json;
}
type Value<F> = F extends keyof Types
  ? Types[F]
  : F extends { type: infer T extends keyof Types }
    ? Types[T] | (F extends { optional: true } ? undefined : never)
    : any;
/** The values that some fields describe. */
export type Values<F extends Fields> = { [Key in keyof F]: Value<F[Key]> };

// The usual fields of the protocol's messages. They may hold more.

export interface Query extends Json {
  text: string;
  limit: number;
  passage_chars: number;
}
/** A verbatim part of a page, which is what gets quoted and cited. */
export interface Passage extends Json {
  text: string;
  heading?: string;
  start_line?: number;
  end_line?: number;
  start_page?: number;
  end_page?: number;
  place?: string;
}
/** A page that matches. `text` stands for one passage, and `id` is the title unless given. */
export interface Hit extends Json {
  id?: string | number;
  title?: string;
  text?: string;
  passages?: Passage[];
  path?: string;
  url?: string;
  score?: number;
  strength?: number;
}
export interface Message extends Json {
  role: string;
  text: string;
}
export interface Completion extends Json {
  messages: Message[];
  tools: Json[];
  model: string;
  temperature: number | null;
  max_tokens: number | null;
}
export interface Task extends Json {
  prompt: string;
  workspace: string;
  access: "read-only" | "write" | "shell";
  instructions: string;
  history: Message[];
  model: string;
  options: Json;
}

export type ErrorKind =
  | "invalid_request"
  | "not_found"
  | "unsupported"
  | "denied"
  | "unauthorized"
  | "rate_limited"
  | "unavailable"
  | "timed_out"
  | "cancelled"
  | "bad_reply"
  | "failed";
export interface ErrorDetails {
  hint?: string;
  status?: number;
  retry_after_ms?: number;
  not_started?: boolean;
}

/** A failure that the caller may see. The router decides what to do by its kind. */
export class PluginError extends Error {
  constructor(kind: ErrorKind, message: string, details?: ErrorDetails);
  kind: ErrorKind;
}

/** A tool's whole output, for when it has `parts` or `is_error`. */
export class ToolOutput {
  constructor(output: { text?: string; data?: Json; parts?: Json[]; is_error?: boolean });
}

/** One call. */
export interface Context<Settings = Json> {
  /** The instance's settings, with their defaults. */
  settings: Settings;
  /** What the instance was opened with: `name`, `data_dir`, `cache_dir`, `reply_limit` and more. */
  setup: Json;
  /** Whatever the instance keeps between calls. */
  state: Json;
  /** Who calls, and with what rights. */
  call: Json;
  streaming: boolean;
  /** Aborts when the call is cancelled, out of time or answered. Give it to `fetch`. */
  signal: AbortSignal;
  /** Streams text, or a `progress` or `tool` event. It waits while the listener is behind. */
  emit(event: string | Json): Promise<void>;
  /**
   * Calls the host's `complete`, `runtime_info`, `list_tools`, `call_tool` or `search`. With
   * `stream`, its events go on to this call's listener.
   */
  host(operation: string, input?: Json, options?: { stream?: boolean }): Promise<any>;
  /** Tells the host something of the instance, at any time: `{ type: "tools_changed" }`. */
  notice(notice: Json): void;
}

type Operation<S extends Fields, Input, Output> = (
  input: Input,
  cx: Context<Values<S>>,
) => Awaitable<Output>;
type Hits = Iterable<Hit> | AsyncIterable<Hit>;

/** One adapter type. Its name is its file's or folder's unless given. */
export class Plugin<const S extends Fields = {}> {
  constructor(about?: { name?: string; version?: string; description?: string; settings?: S });
  /** Makes it a source. The function returns or yields hits, best first. */
  search(search: Operation<S, Query, Hits | (Json & { hits: Hits })>): this;
  /** The function returns the page that a hit named, or its text. */
  read(read: Operation<S, { id: string }, string | Json>): this;
  /** Makes it a model. The function returns a reply or its text. */
  runtime(offer: Json, complete: Operation<S, Completion, string | Json>): this;
  /** Makes it an agent. Without `capabilities` in its offer, it runs only when it is named. */
  agent(offer: Json, run: Operation<S, Task, string | Json>): this;
  /** Offers a function as a tool. Any caller may use one whose `effect` is `read_only`. */
  tool<const Input extends Fields = {}>(
    tool: { name: string; description: string; input?: Input; effect?: "read_only" | "writes" } & Json,
    call: Operation<S, Values<Input>, unknown>,
  ): this;
  /** The function is called for each new instance, and may return more of its offer. */
  open(open: (cx: Context<Values<S>>) => Awaitable<Json | void>): this;
  /** Serves any method of the protocol, such as `source/graph` or `tools/get_prompt`. */
  on(method: string, serve: Operation<S, any, unknown>, offer?: Json): this;
  /** Serves the host until that closes the pipe. */
  run(): Promise<never>;
}
