// pontoon-permissions: { net = ["registry.npmjs.org"] }
import { Plugin, PluginError } from "pontoon-plugin";

const description = "Looks up the latest version of an npm package.";

new Plugin().tool(
  { name: "latest_version", description, input: { name: "string" }, effect: "read_only" },
  async ({ name }, { signal }) => {
    const reply = await fetch(`https://registry.npmjs.org/${encodeURIComponent(name)}`, { signal });
    if (!reply.ok) throw new PluginError("not_found", `npm has no package \`${name}\``);
    return (await reply.json())["dist-tags"].latest;
  },
).run();
