//! This host's sources under `/sources/NAME/`, as the clients of `llmwiki-serve` meet them.

mod clients;
mod parity;
mod routes;

use support::*;

/// A name that needs escaping in a URL, and the path that it gives.
const NAME: &str = "渡轮 notes";
const AT: &str = "/sources/%E6%B8%A1%E8%BD%AE%20notes";
const FOG: &str = "# Fog\n\nThe boat waits while the post is hidden.\n\n## Sailing again\n\nCast off after a clear quarter hour. See [[tolls]].";

/// A home with a small wiki in `wiki/`. One page is a draft, and only it says "lantern".
fn home() -> Home {
    let home = Home::new();
    home.write(
        "wiki/index.md",
        "---\ndescription: Crossing the river.\n---\n# Boat Book\n\nRead [[fog]] and [[tolls]].\n",
    );
    home.write(
        "wiki/concepts/fog.md",
        format!("---\nsource_refs: [RULE-4]\ntags: [weather]\n---\n{FOG}\n"),
    );
    home.write(
        "wiki/concepts/tolls.md",
        "# Tolls\n\nA cart pays three coins.\n",
    );
    home.write("wiki/concepts/雾 天.md", "# 雾天\n\n大雾时渡轮停航。\n");
    home.write("wiki/concepts/night.md", "---\ndraft: true\nsource_refs: [LANTERN-1]\n---\n# Lantern\n\nHang a lantern in [[fog]].\n");
    home.adapter(NAME, "wiki", json!({"path": home.path("wiki")}));
    home
}

fn at(route: &str) -> String {
    format!("{AT}/{route}")
}

fn call(tool: &str, arguments: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}})
}
