//! The graph tools, as clients see them.

use pontoon_plugin_api::prelude::*;
use serde_json::{Value, json};

use crate::tools::settings::Set;

/// Each tool, with its set; none for one that is meant for the command line.
pub(in crate::tools) fn all() -> Vec<(Option<Set>, Tool)> {
    let (text, number, list) = (
        json!({"type": "string"}),
        json!({"type": "integer"}),
        json!({"type": "array", "items": {"type": "string"}}),
    );
    let date = json!({"type": "string", "description": "YYYY-MM-DD"});
    let one_of = |names: &[&str]| json!({"type": "string", "enum": names});
    let filter = json!({"type": text, "tag": text, "query": text, "center": text, "k": number, "limit": number});
    let paged = |mut properties: Value| {
        properties["offset"] = number.clone();
        properties
    };
    let reads = [
        read(
            "get_stats",
            "Counts of pages, links, types and tags.",
            &[],
            json!({}),
        ),
        read(
            "read_graph",
            "Pages and the links among them: by type, tag, words in the title, or within k links of a center.",
            &[],
            paged(filter.clone()),
        ),
        read(
            "get_node",
            "A page's fields and body, by slug or path.",
            &["slug"],
            json!({"slug": text}),
        ),
        read(
            "get_edges",
            "A page's links in and out, or those within k links.",
            &["slug"],
            paged(json!({"slug": text, "k": number, "limit": number})),
        ),
        read(
            "metrics",
            "Hubs, islands, overused sources and the balance of types.",
            &[],
            json!({}),
        ),
        read(
            "scan_freshness",
            "Pages whose facts are due to be checked.",
            &[],
            paged(json!({"today": date, "upcoming_days": number, "limit": number})),
        ),
        read(
            "usage_stats",
            "The most and least used pages.",
            &[],
            paged(json!({"days": number, "top": number, "bottom": number, "actor": text})),
        ),
    ];
    let writes = [
        write(
            "add_node",
            "Make a page and list it in the index. Wikilinks in its content become related pages.",
            &["title"],
            json!({
                "title": text, "type": text, "content": text, "tags": list, "related": list, "sources": list, "as_of": date,
                "on_slug_conflict": one_of(&["append", "error"]),
            }),
        ),
        write(
            "update_node",
            "Change a page. Lists and content are replaced whole; a new type moves the file.",
            &["slug"],
            json!({
                "slug": text, "title": text, "type": text, "content": text, "tags": list, "related": list, "sources": list,
                "compression": one_of(&["active", "condensed", "skeleton"]), "status": one_of(&["active", "invalidated"]),
                "superseded_by": text, "as_of": date, "checked": date,
            }),
        ),
        write(
            "rename_node",
            "Rename a page, and every link to it.",
            &["old_slug", "new_slug"],
            json!({"old_slug": text, "new_slug": text}),
        ),
        write(
            "move_node",
            "Move a page to another folder, keeping every link.",
            &["slug", "folder"],
            json!({"slug": text, "folder": text}),
        ),
        write(
            "delete_node",
            "Delete a page, and turn links to it into text.",
            &["slug"],
            json!({
                "slug": text, "dangling_refs": one_of(&["strikethrough", "plain-text", "remove"]),
            }),
        ),
        write(
            "add_edge",
            "Link one page to another, in its body and its related list.",
            &["source", "target"],
            json!({
                "source": text, "target": text,
                "context": {"type": "string", "description": "The heading to put it under, as ## Name"},
                "relation": {"type": "string", "description": "Such as is_a, causes, contradicts or explains"},
                "note": text,
            }),
        ),
        write(
            "remove_edge",
            "Remove one page's links to another.",
            &["source", "target"],
            json!({"source": text, "target": text}),
        ),
        write(
            "rebuild_index",
            "List every page in the index under its type, keeping what people wrote there.",
            &[],
            json!({}),
        ),
        write(
            "undo_change",
            "Reverse an edit by its changeId, or the latest. Refused if its files have changed since.",
            &[],
            json!({"id": text}),
        ),
    ];
    let mut export = filter;
    export["as"] = one_of(&["json", "mermaid", "dot"]);
    let unlisted = [
        read(
            "export_graph",
            "The whole graph, or a part, as JSON, Mermaid or DOT.",
            &[],
            export,
        ),
        read(
            "list_changes",
            "Recent edits, newest first.",
            &[],
            paged(json!({"limit": number})),
        )
        .needs_write(true),
    ];
    let in_set = |set| move |tool| (set, tool);
    let listed = reads
        .into_iter()
        .map(in_set(Some(Set::Graph)))
        .chain(writes.into_iter().map(in_set(Some(Set::Edit))));
    listed
        .chain(unlisted.into_iter().map(in_set(None)))
        .chain(for_agents().map(|tool| (None, tool.callbacks_only(true))))
        .collect()
}

/// Paths start from the wiki's home. `docs/curators.md` gives the results.
fn for_agents() -> impl Iterator<Item = Tool> {
    let text = json!({"type": "string"});
    let (path, content) = (json!({"path": text}), ["path", "text"]);
    [
        read(
            "wiki_layout",
            "Where the wiki keeps what, and its conventions.",
            &[],
            json!({}),
        ),
        read(
            "wiki_read_file",
            "A text file, whole, with its version.",
            &["path"],
            path.clone(),
        ),
        read("wiki_list_directory", "A folder's entries.", &[], path),
        read(
            "wiki_match_bodies",
            "The pages whose bodies match a regular expression.",
            &["pattern"],
            json!({"pattern": text}),
        ),
        read(
            "wiki_dry_run_diff",
            "What this dry run would have changed.",
            &[],
            json!({}),
        ),
        write(
            "wiki_write_file",
            "Set the whole text of a page. With a version, only if the file still has it.",
            &content,
            json!({"path": text, "text": text, "version": text}),
        ),
        write(
            "wiki_import_file",
            "Copy a file into the raw sources, under another name if this one is taken.",
            &["from", "sha256", "path"],
            json!({"from": text, "sha256": text, "path": text}),
        ),
    ]
    .into_iter()
}

fn read(name: &str, description: &str, required: &[&str], properties: Value) -> Tool {
    let mut schema = json!({"properties": properties});
    if !required.is_empty() {
        schema["required"] = json!(required);
    }
    Tool::new(name, description)
        .input_schema(schema)
        .read_only(true)
}

fn write(name: &str, description: &str, required: &[&str], mut properties: Value) -> Tool {
    properties["dry_run"] = json!({"type": "boolean", "description": "Only show the diff"});
    read(name, description, required, properties)
        .read_only(false)
        .needs_write(true)
}
