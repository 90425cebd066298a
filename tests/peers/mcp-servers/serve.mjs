// Serves one of the official SDK's servers in every revision: on stdio, or on HTTP if PORT is set.
import { randomUUID } from "node:crypto";

import { serve as listen } from "@hono/node-server";
import * as sdk from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

export const say = (text) => ({ content: [{ type: "text", text: String(text) }] });

// `guard` may answer a request in the server's place. It returns how to notify listeners over HTTP.
export function serve(factory, guard = () => undefined) {
  if (!process.env.PORT) return void serveStdio(factory);
  const [modern, sessions] = [sdk.createMcpHandler(factory, { legacy: "reject" }), new Map()];
  async function legacy(request) {
    const id = request.headers.get("mcp-session-id");
    if (id) return sessions.get(id)?.handleRequest(request) ?? new Response(null, { status: 404 });
    const transport = new sdk.WebStandardStreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (it) => sessions.set(it, transport),
      onsessionclosed: (it) => sessions.delete(it),
    });
    await (await factory({ era: "legacy" })).connect(transport);
    return transport.handleRequest(request);
  }
  const fetch = async (request) =>
    sdk.hostHeaderValidationResponse(request, sdk.localhostAllowedHostnames()) ??
    (await guard(request)) ??
    ((await sdk.isLegacyRequest(request)) ? legacy(request) : modern.fetch(request));
  listen({ fetch, hostname: "127.0.0.1", port: Number(process.env.PORT) }, () => console.error("listening"));
  return modern.notify;
}
