import type { Json } from "./index.d.mts";

/**
 * Runs a plugin as the host would, for its own tests, and returns one call's `result` or `error`
 * with its `events`. It is not confined here. `host` holds the reply to each callback, as in
 * `{ "host/complete": { result: { text: "Hi" } } }`.
 */
export function call(
  script: string | URL,
  method: string,
  input: Json,
  options?: { settings?: Json; host?: Json },
): Promise<Json>;
