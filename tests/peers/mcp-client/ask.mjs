// Asks one question with the official MCP client, and prints what came back as JSON.
// Its one argument is JSON: {query, mode} and either {command, args} or {url, token}.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const { query, mode, command, args, url, token } = JSON.parse(process.argv.at(-1));
const transport = url
  ? new StreamableHTTPClientTransport(new URL(url), {
      requestInit: { headers: { authorization: `Bearer ${token}` } },
    })
  : new StdioClientTransport({ command, args, env: process.env });

const client = new Client({ name: "pontoon-tests", version: "0" }, { versionNegotiation: { mode } });
await client.connect(transport);
const { tools } = await client.listTools();
const result = await client.callTool({ name: "llmwiki_agent_run", arguments: { query } });
const [version, instructions] = [client.getNegotiatedProtocolVersion(), client.getInstructions()];
console.log(JSON.stringify({ version, instructions, tools, result }));
await client.close();
