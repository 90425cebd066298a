// Calls tools with the official MCP client. Its one argument is JSON: the server's {command, args, cwd}.
// Each line of input is a {name, arguments}, and each line of output the call's {result, progress}.
import { createInterface } from "node:readline";

import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const client = new Client({ name: "pontoon-tests", version: "0" });
await client.connect(new StdioClientTransport({ ...JSON.parse(process.argv.at(-1)), env: process.env }));
for await (const line of createInterface({ input: process.stdin })) {
  const progress = [];
  const onprogress = ({ message }) => progress.push(message);
  const result = await client.callTool(JSON.parse(line), { onprogress, timeout: 600_000 });
  console.log(JSON.stringify({ result, progress }));
}
await client.close();
