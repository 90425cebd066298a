//! What a source says of itself, as the bridge's clients know it. Pure.

use pontoon_plugin_api::{Description, Reference};
use serde_json::{Value, json};

use super::tools::search_capabilities;
use crate::http::address::bare_url;

const MOST_REFS: usize = 40;
const SCHEMES: [&str; 3] = ["llmwiki://", "http://", "https://"];

/// Only known fields are passed on, since a source's own may name folders of its machine.
/// `references` stand in for those of a source whose description has none.
pub(crate) fn to_json(connection_id: &str, about: &Description, references: &[Reference]) -> Value {
    let given = |key: &str| about.extra.get(key).unwrap_or(&Value::Null);
    let or = |key: &str, default: &str| given(key).as_str().unwrap_or(default).to_owned();
    let count = |key: &str| {
        given("projection")[key]
            .as_u64()
            .or(given(key).as_u64())
            .unwrap_or(0)
    };
    let reference = |[id, label, kind, uri]: [&str; 4]| {
        let is_public = SCHEMES.iter().any(|it| uri.starts_with(it));
        let uri = bare_url(if is_public { uri } else { "" });
        json!({"id": id, "label": label, "type": kind, "uri": uri})
    };
    let relayed = |it: &Value| {
        reference(["id", "label", "kind", "uri"].map(|key| it[key].as_str().unwrap_or_default()))
    };
    let local = |it: &Reference| reference([&it.label, &it.label, "source_ref", ""]);
    let references: Vec<_> = match given("source_refs").as_array() {
        Some(own) => own.iter().map(relayed).collect(),
        None => references.iter().map(local).collect(),
    };
    let capabilities: Vec<String> = match given("capabilities").as_array() {
        Some(own) => own
            .iter()
            .filter_map(|it| Some(it.as_str()?.into()))
            .collect(),
        None => search_capabilities(about),
    };
    json!({
        "connectionId": connection_id,
        "sourceId": or("source_id", connection_id),
        "bundleId": or("bundle_id", &format!("{connection_id}:{}", about.signature)),
        "title": about.title,
        "capabilities": capabilities,
        "adapter": about.layout,
        "implementation": or("implementation", &about.layout),
        "projection": {
            "signature": about.signature,
            "pageCount": about.page_count,
            "approvedPageCount": about.served_count,
            "graphNodeCount": count("graph_node_count"),
            "graphEdgeCount": count("graph_edge_count"),
        },
        "rawOrigins": {
            "enabled": given("raw_origins")["enabled"] == true,
            "metadataOnly": given("raw_origins")["metadata_only"] != false,
            "publicRootLabelCount": given("raw_origins")["public_root_labels"].as_array().map_or(0, Vec::len),
        },
        "sourceRefs": references[..references.len().min(MOST_REFS)],
        "sourceRefCount": references.len(),
    })
}
