// Runs a plugin as the host would. testing.d.mts describes it.

import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

/** @import { Json } from "./index.d.mts" */

/**
 * @param {string | URL} script @param {string} method @param {Json} input
 * @param {{settings?: Json, host?: Json}} options
 */
export async function call(script, method, input, { settings = {}, host = {} } = {}) {
  const file = typeof script === "string" ? script : fileURLToPath(script);
  const hook = `--import=${new URL("register.mjs", import.meta.url)}`;
  const plugin = spawn(process.execPath, [hook, file], { stdio: ["pipe", "pipe", "inherit"] });
  const lines = createInterface({ input: plugin.stdout })[Symbol.asyncIterator]();
  /** @param {Json} frame */
  const send = (frame) => plugin.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...frame })}\n`);

  /** @param {number} id @param {string} method @param {Json} params @returns {Promise<Json>} */
  async function request(id, method, params) {
    send({ id, method, params });
    const events = [];
    for (;;) {
      const { value, done } = await lines.next();
      if (done) throw new Error(`the plugin ended during \`${method}\``);
      const frame = JSON.parse(value);
      if (!frame.method) return { ...frame, events };
      if (frame.id) {
        send({ id: frame.id, ...host[frame.method] });
      } else if (frame.method === "log") {
        console.error(frame.params.message);
      } else if (frame.method === "$/event") {
        events.push(frame.params.event);
        send({ method: "$/credit", params: { id, events: 1 } });
      }
    }
  }

  try {
    await request(1, "initialize", { protocols: [1], frame_limit: 1 << 24 });
    const opened = await request(2, "adapter/open", { instance: 1, settings });
    if (opened.error) return opened;
    return await request(3, method, { instance: 1, timeout_ms: 60_000, stream: true, input });
  } finally {
    plugin.stdin.end();
  }
}
