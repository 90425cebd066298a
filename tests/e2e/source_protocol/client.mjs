// Uses all that a source offers with the official MCP client, and prints what came back as JSON.
// Its arguments are the URL and the mode of version negotiation.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

const [url, mode] = process.argv.slice(-2);
const client = new Client({ name: "pontoon-tests", version: "0" }, { versionNegotiation: { mode } });
await client.connect(new StreamableHTTPClientTransport(new URL(url)));
const read = async ({ uri }) => (await client.readResource({ uri })).contents[0];
const seen = {
  version: client.getNegotiatedProtocolVersion(),
  ...(await client.listTools()),
  ...(await client.listResourceTemplates()),
  found: await client.callTool({ name: "llmwiki_search", arguments: { query: "cart" } }),
  refused: await client.callTool({ name: "llmwiki_search", arguments: { mode: "vector" } }),
  pages: await Promise.all((await client.listResources()).resources.map(read)),
  draft: await read({ uri: "llmwiki://boat-book/pages/concepts/night" }).catch(String),
  prompt: await client.getPrompt({
    name: (await client.listPrompts()).prompts[0].name,
    arguments: { query: "What does a cart pay?" },
  }),
};
console.log(JSON.stringify(seen));
await client.close();
