// The desk behind OAuth, with the official SDK's example authorisation server on a port of its own.
// That example renews no token, so this adds renewal of the strictest kind: a refresh token works once,
// and its second use ends the whole login. Tokens last for LIFE seconds, and `POST /expire` ends them early.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";

import { DemoInMemoryAuthProvider } from "@modelcontextprotocol/sdk/examples/server/demoInMemoryOAuthProvider.js";
import { InvalidGrantError } from "@modelcontextprotocol/sdk/server/auth/errors.js";
import { mcpAuthRouter } from "@modelcontextprotocol/sdk/server/auth/router.js";
import express from "express";

import { desk } from "./desk.mjs";
import { serve } from "./serve.mjs";

const [origin, life] = [`http://127.0.0.1:${process.env.PORT}`, Number(process.env.LIFE)];
const resource = `${origin}/mcp`;

class Renewing extends DemoInMemoryAuthProvider {
  issue(clientId, token = randomUUID()) {
    this.tokens.set(token, { token, clientId, scopes: [], expiresAt: Date.now() + life * 1000 });
    this.refreshToken = randomUUID();
    return { access_token: token, token_type: "bearer", expires_in: life, refresh_token: this.refreshToken };
  }

  async exchangeAuthorizationCode(client, ...rest) {
    return this.issue(client.client_id, (await super.exchangeAuthorizationCode(client, ...rest)).access_token);
  }

  async exchangeRefreshToken(client, token) {
    const isFresh = token === this.refreshToken;
    this.refreshToken = undefined;
    console.error(isFresh ? "renewed" : "reused");
    if (!isFresh) {
      this.tokens.clear();
      throw new InvalidGrantError("that refresh token is spent");
    }
    // Long enough for every other process to want a token too.
    await sleep(300);
    return this.issue(client.client_id);
  }
}

const [provider, app] = [new Renewing((it) => String(it) === resource), express()];
const listener = app.listen(0, "127.0.0.1");
await once(listener, "listening");
const issuerUrl = new URL(`http://127.0.0.1:${listener.address().port}`);
app.use(mcpAuthRouter({ provider, issuerUrl, scopesSupported: ["mcp:tools"], tokenOptions: { rateLimit: false } }));

const metadata = "/.well-known/oauth-protected-resource/mcp";
serve(desk, async (request) => {
  const { pathname } = new URL(request.url);
  if (pathname === metadata) return Response.json({ resource, authorization_servers: [issuerUrl] });
  if (pathname === "/expire") return Response.json(provider.tokens.clear() ?? {});
  const headers = { "www-authenticate": `Bearer resource_metadata="${origin}${metadata}"` };
  return provider.verifyAccessToken(request.headers.get("authorization")?.slice("Bearer ".length)).then(
    () => undefined,
    () => new Response(null, { status: 401, headers }),
  );
});
