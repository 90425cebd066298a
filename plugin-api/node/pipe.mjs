// This end of the pipe: JSON-RPC, one frame a line, on standard input and output.

import { inspect } from "node:util";

/** @import { ErrorDetails, ErrorKind, Json } from "./index.d.mts" */

/** How many events a sender may be ahead of their reader. */
const WINDOW = 64;
/** A longer delay than this would fire at once. */
const LONGEST_DELAY = 2 ** 31 - 1;

export class PluginError extends Error {
  /** @param {ErrorKind} kind @param {string} message @param {ErrorDetails} details */
  constructor(kind, message, details = {}) {
    super(message);
    this.kind = kind;
    const code = kind === "unsupported" ? -32601 : -32000;
    this.wire = { code, message, data: { ...details, kind } };
  }
}

export class Context {
  /** @type {Json} */ settings = {};
  /** @type {Json} */ setup = {};
  /** @type {Json} */ state = {};
  credit = WINDOW;
  hasSentText = false;
  controller = new AbortController();
  signal = this.controller.signal;
  /** @type {((value?: unknown) => void)[]} */
  #sleepers = [];

  /** @param {Peer} peer @param {number} id @param {Json} params */
  constructor(peer, id, params) {
    this.peer = peer;
    this.id = id;
    /** @type {Json} */
    this.call = params.context ?? {};
    this.streaming = Boolean(params.stream);
    this.signal.addEventListener("abort", () => this.wake());
  }

  /** @param {string | Json} given */
  async emit(given) {
    this.signal.throwIfAborted();
    if (!this.streaming) return;
    while (this.credit < 1) await this.#sleep();
    const event = typeof given === "string" ? { type: "text", text: given } : given;
    this.credit -= 1;
    this.hasSentText ||= event.type === "text";
    this.peer.notify("$/event", { id: this.id, event });
  }

  /** @param {string} operation @param {Json} input @returns {Promise<any>} */
  async host(operation, input = {}, { stream = false } = {}) {
    this.signal.throwIfAborted();
    const { peer } = this;
    const id = ++peer.lastNumber;
    const params = { parent: this.id, stream: stream && this.streaming, input };
    peer.send({ id, method: `host/${operation}`, params });
    /** @type {Json[]} */
    const frames = [];
    peer.asked.set(id, { frames, cx: this });
    try {
      for (;;) {
        const frame = frames.shift();
        if (!frame) {
          await this.#sleep();
        } else if (frame.method) {
          await this.emit(frame.params.event);
          peer.notify("$/credit", { id, events: 1 });
        } else if (frame.error) {
          const { message, data } = frame.error;
          throw new PluginError(data?.kind ?? "failed", message, data);
        } else {
          return frame.result;
        }
      }
    } finally {
      peer.asked.delete(id);
      if (this.signal.aborted) peer.notify("$/cancel", { id });
    }
  }

  /** @param {Json} notice */
  notice(notice) {
    this.peer.notify("notice", { instance: this.setup.instance, notice });
  }

  wake() {
    for (const resolve of this.#sleepers.splice(0)) resolve();
  }

  async #sleep() {
    if (!this.signal.aborted) await new Promise((resolve) => this.#sleepers.push(resolve));
    this.signal.throwIfAborted();
  }
}

export class Peer {
  /** @type {Map<number, Context>} */
  serving = new Map();
  /** @type {Map<number, {frames: Json[], cx: Context}>} Unread frames of each call to the host. */
  asked = new Map();
  lastNumber = 0;
  frameLimit = 16 << 20;
  #write = process.stdout.write.bind(process.stdout);

  /**
   * @param {(cx: Context, method: string, params: Json) => Promise<unknown>} dispatch
   * @param {(instance: number) => void} close
   */
  constructor(dispatch, close) {
    this.dispatch = dispatch;
    this.close = close;
    // Standard output belongs to the protocol, so whatever is printed goes to the host's debug log.
    process.stdout.write = process.stderr.write.bind(process.stderr);
  }

  /** @param {Json} frame */
  send(frame) {
    // Half of a surrogate pair, as `slice` leaves, is not valid in the host's JSON.
    const line = JSON.stringify({ jsonrpc: "2.0", ...frame }, (_, value) =>
      typeof value === "string" ? value.replace(/\p{Surrogate}/gu, "\ufffd") : value,
    );
    const size = Buffer.byteLength(line);
    if (size > this.frameLimit) {
      const limit = `${this.frameLimit} (\`limits.frame_bytes\`)`;
      throw new PluginError("bad_reply", `a frame of ${size} bytes is over the limit of ${limit}`);
    }
    this.#write(`${line}\n`);
  }

  /** @param {string} method @param {Json} params */
  notify(method, params) {
    this.send({ method, params });
  }

  /** @returns {Promise<never>} */
  async serve() {
    // A promise that one call has lost must not end the others.
    process.on("unhandledRejection", (error) => this.#failure(error));
    // Not `readline`, which also ends a line at U+2028, and that may stand in a JSON string.
    let unfinished = "";
    for await (const chunk of process.stdin.setEncoding("utf8")) {
      const lines = chunk.split("\n");
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop();
      for (const line of lines) if (line.trim()) this.#receive(JSON.parse(line));
    }
    // The host has gone, so no call is worth waiting for.
    process.exit(0);
  }

  /** @param {Json} frame */
  #receive(frame) {
    const { id, method } = frame;
    const params = frame.params ?? {};
    const cx = this.serving.get(params.id);
    if (method && id !== undefined) {
      void this.#answer(id, method, params);
    } else if (!method || method === "$/event") {
      const asked = this.asked.get(method ? params.id : id);
      asked?.frames.push(frame);
      asked?.cx.wake();
    } else if (method === "$/credit" && cx) {
      cx.credit += params.events;
      cx.wake();
    } else if (method === "$/cancel") {
      cx?.controller.abort(new PluginError("cancelled", "the call was cancelled"));
    } else if (method === "adapter/close") {
      this.close(params.instance);
    }
  }

  /** @param {number} id @param {string} method @param {Json} params */
  async #answer(id, method, params) {
    const cx = new Context(this, id, params);
    this.serving.set(id, cx);
    const expire = () => cx.controller.abort(new PluginError("timed_out", "the deadline passed"));
    const timer = setTimeout(expire, Math.min(params.timeout_ms ?? Infinity, LONGEST_DELAY));
    const stopped = new Promise((_, reject) => {
      cx.signal.addEventListener("abort", () => reject(cx.signal.reason));
    });
    // Work that blocks cannot be stopped, so a cancellation that came with the request goes first.
    const working = new Promise((resolve) => setImmediate(resolve)).then(() =>
      cx.signal.aborted ? stopped : this.dispatch(cx, method, params),
    );
    try {
      this.send({ id, result: (await Promise.race([stopped, working])) ?? null });
    } catch (error) {
      this.send({ id, error: this.#failure(error).wire });
    } finally {
      clearTimeout(timer);
      this.serving.delete(id);
      cx.controller.abort();
    }
  }

  /** @param {unknown} error */
  #failure(error) {
    if (error instanceof PluginError) return error;
    // Its text may hold a secret, so only the operator's log gets that.
    this.notify("log", { level: "error", message: inspect(error).slice(0, 10_000) });
    const hint = "the operator's log has the details";
    return new PluginError("failed", "the plugin threw", { hint });
  }
}
