//! What a source says of itself: the manifest, the bundle, its references and its health.

use std::collections::HashSet;

use pontoon_plugin_api::method;
use pontoon_plugin_api::prelude::*;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::served::Served;
use super::tools;

const GRAPH_COUNTS: [&str; 2] = ["graph_node_count", "graph_edge_count"];
const ONLY_IN_MANIFEST: [&str; 6] = [
    "root",
    "page_count",
    "approved_page_count",
    "hot_page",
    "index_page",
    "overview_page",
];

pub(super) struct About {
    pub description: Description,
    /// The protocol's `source_id`.
    pub id: String,
}

impl About {
    /// A source that cannot describe itself goes by its name and its adapter's type.
    pub async fn of(served: &Served) -> Result<Self> {
        let mut description = if served.can("describe") {
            served.call::<method::Describe>(method::Nothing {}).await?
        } else {
            Description::default()
        };
        if description.title.trim().is_empty() {
            description.title = served.source.name.clone();
        }
        if description.layout.is_empty() {
            description.layout = served.type_name().into();
        }
        Ok(Self {
            id: slug(&description.title, "source"),
            description,
        })
    }

    /// The protocol names the algorithm, so another kind of hash is hashed again.
    fn signature(&self) -> String {
        let own = &self.description.signature;
        if own.is_empty() || own.starts_with("sha256:") {
            return own.clone();
        }
        let hex: String = Sha256::digest(own)
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect();
        format!("sha256:{hex}")
    }

    fn bundle_id(&self) -> String {
        match self.signature() {
            none if none.is_empty() => self.id.clone(),
            // The algorithm's name and twelve digits.
            signature => format!("{}:{signature:.19}", self.id),
        }
    }

    pub fn uri(&self) -> String {
        format!("llmwiki://{}", self.id)
    }

    fn capabilities(&self, served: &Served) -> Vec<String> {
        let Description {
            modes, variants, ..
        } = &self.description;
        let modes: Vec<_> = modes
            .iter()
            .filter(|it| **it != SearchMode::Unknown)
            .collect();
        let names = tools::offered(served).map(|tool| tool.name);
        let mut all: Vec<_> = names
            .chain(["mcp-jsonrpc", "mcp-streamable-http"])
            .map(String::from)
            .collect();
        all.extend((!modes.is_empty()).then(|| "llmwiki_retrieval_v1".into()));
        all.extend(variants.then(|| "llmwiki_agent_guided_lexical_v1".into()));
        all.extend(
            modes
                .iter()
                .map(|mode| format!("llmwiki_search_mode_{}", mode.name())),
        );
        all.push("a2a-message".into());
        all
    }

    fn manifest(&self, served: &Served) -> Value {
        let it = &self.description;
        let mut projection = json!({
            "signature": self.signature(),
            "page_count": it.page_count,
            "approved_page_count": it.served_count,
        });
        for key in GRAPH_COUNTS {
            projection[key] = it.extra.get(key).cloned().unwrap_or(0.into());
        }
        let given = |key: &str| {
            it.extra
                .get(key)
                .and_then(Value::as_str)
                .unwrap_or_default()
        };
        let mut manifest = json!({
            "title": it.title,
            "description": it.description,
            "root": "",
            "source_id": self.id,
            "bundle_id": self.bundle_id(),
            "public_uri": self.uri(),
            "adapter": it.layout,
            "implementation": it.layout,
            "source_profile": given("source_profile"),
            "format_version": given("format_version"),
            "page_count": it.page_count,
            "approved_page_count": it.served_count,
            "hot_page": given("hot_page"),
            "index_page": given("index_page"),
            "overview_page": given("overview_page"),
            "projection": projection,
            "raw_origins": {"enabled": false, "metadata_only": true, "public_root_labels": []},
            "capabilities": self.capabilities(served),
        });
        for (key, value) in &it.extra {
            if manifest.get(key).is_none() && !GRAPH_COUNTS.contains(&key.as_str()) {
                manifest[key] = value.clone();
            }
        }
        manifest
    }

    async fn references(&self, served: &Served) -> Result<Value> {
        if !served.can("refs") {
            return Ok(json!([]));
        }
        let references = served.call::<method::Refs>(method::Nothing {}).await?;
        let (base, mut taken) = (self.uri(), HashSet::new());
        let shown = references.into_iter().map(|reference| {
            // Labels that differ only in case or punctuation still need an id each.
            let stem = slug(&reference.label, "ref");
            let (mut id, mut count) = (stem.clone(), 1);
            while !taken.insert(id.clone()) {
                count += 1;
                id = format!("{stem}-{count}");
            }
            json!({
                "id": id,
                "label": reference.label,
                "kind": "source_ref",
                "uri": format!("{base}/source-refs/{id}"),
                "linked_pages": reference.paths,
                "linked_page_ids": reference.page_ids,
                "locator": {},
            })
        });
        Ok(shown.collect())
    }
}

pub(super) async fn manifest(served: &Served) -> Result<Value> {
    Ok(About::of(served).await?.manifest(served))
}

pub(super) async fn bundle(served: &Served) -> Result<Value> {
    let about = About::of(served).await?;
    let mut bundle = about.manifest(served);
    if let Some(fields) = bundle.as_object_mut() {
        fields.retain(|key, _| !ONLY_IN_MANIFEST.contains(&key.as_str()));
    }
    bundle["source_refs"] = about.references(served).await?;
    Ok(bundle)
}

pub(super) async fn references(served: &Served) -> Result<Value> {
    let about = About::of(served).await?;
    let references = about.references(served).await?;
    Ok(json!({"source_id": about.id, "bundle_id": about.bundle_id(), "source_refs": references}))
}

pub(super) async fn health(served: &Served) -> Result<Value> {
    served.probe().await?;
    let mut manifest = manifest(served).await?;
    let keys = [
        "source_id",
        "bundle_id",
        "public_uri",
        "title",
        "adapter",
        "implementation",
        "page_count",
        "approved_page_count",
        "projection",
    ];
    let source: Object = keys
        .into_iter()
        .map(|key| (key.into(), manifest[key].take()))
        .collect();
    let prefix = served.path();
    let route = |path: &str, works: bool| {
        if works {
            format!("{prefix}/{path}")
        } else {
            String::new()
        }
    };
    let origins = served.app.settings().allowed_origins.len();
    Ok(json!({
        "status": "ok",
        "service": "pontoon",
        "version": env!("CARGO_PKG_VERSION"),
        "source": source,
        "capabilities": manifest["capabilities"],
        "endpoints": {
            "health": route("health", true),
            "manifest": route("manifest", true),
            "source_bundle": route("source-bundle", true),
            "source_refs": route("source-refs", served.can("refs")),
            "query": route("query", true),
            "search": route("search", true),
            "read": route("read/{page_id}", served.can("read")),
            "graph": route("graph", served.can("graph")),
            "graph_neighborhood": route("graph/neighborhood", served.can("neighbors")),
            "mcp_jsonrpc": route("mcp", true),
            "mcp_streamable_http": route("mcp/stream", true),
            "openapi": "",
            "docs": "",
            "a2a_agent_card": route(".well-known/agent-card.json", true),
            "a2a_message_send": route("message:send", true),
        },
        "cors": {
            "mode": if origins == 0 { "local-dev-allowlist" } else { "explicit-allowlist" },
            "local_dev_origins": true,
            "explicit_origin_count": origins,
        },
    }))
}

/// The host keeps no store of its own for a source, so this reports on the adapter.
pub(super) async fn store(served: &Served) -> Value {
    let trouble = served.probe().await.err();
    json!({
        "backend": served.type_name(),
        "backend_kind": "memory",
        "endpoint": null,
        "namespace": "default",
        "cache_source_id": served.source.id,
        "available": trouble.is_none(),
        "last_error": trouble.map(|error| error.to_string()).unwrap_or_default(),
    })
}

/// The words of any script, in lower case and joined by hyphens.
fn slug(text: &str, otherwise: &str) -> String {
    let lower = text.to_lowercase();
    let words: Vec<_> = super::words(&lower).collect();
    if words.is_empty() {
        otherwise.into()
    } else {
        words.join("-")
    }
}
