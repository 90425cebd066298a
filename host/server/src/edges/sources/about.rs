//! What a source says of itself: the manifest, the bundle, its references and its health.

use std::collections::HashSet;

use axum::Json;
use axum::extract::RawQuery;
use pontoon_plugin_api::method::{Describe, Nothing};
use pontoon_plugin_api::prelude::*;
use serde_json::{Value, json};

use super::error::SourceResult;
use super::request::{base_path, type_name};
use super::tools::{self, Drafts};
use crate::shared::arguments::Arguments;
use crate::shared::llmwiki::text::{sha256, unique, words};
use crate::shared::llmwiki::tools::search_capabilities;
use crate::shared::sources::client::SourceClient;

const GRAPH_COUNTS: [&str; 2] = ["graph_node_count", "graph_edge_count"];
const ONLY_IN_MANIFEST: [&str; 6] = [
    "root",
    "page_count",
    "approved_page_count",
    "hot_page",
    "index_page",
    "overview_page",
];

pub(super) struct SourceIdentity {
    pub description: Description,
    /// The protocol's `source_id`.
    pub id: String,
}

impl SourceIdentity {
    /// A source that cannot describe itself goes by its name and its adapter's type.
    pub async fn of(client: &SourceClient) -> Result<Self> {
        let mut description = if client.can("describe") {
            client.call::<Describe>(Nothing {}).await?
        } else {
            Description::default()
        };
        if description.title.trim().is_empty() {
            description.title = client.source.name.clone();
        }
        if description.layout.is_empty() {
            description.layout = type_name(client).into();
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
        format!("sha256:{}", sha256(own))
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

    fn capabilities(&self, client: &SourceClient) -> Vec<String> {
        let mut all: Vec<_> = tools::offered(client).map(|it| it.name().into()).collect();
        all.extend(["mcp-jsonrpc".into(), "mcp-streamable-http".into()]);
        all.extend(search_capabilities(&self.description));
        all.push("a2a-message".into());
        all
    }

    fn manifest(&self, client: &SourceClient) -> Value {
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
            "capabilities": self.capabilities(client),
        });
        for (key, value) in &it.extra {
            if manifest.get(key).is_none() && !GRAPH_COUNTS.contains(&key.as_str()) {
                manifest[key] = value.clone();
            }
        }
        manifest
    }

    async fn references(&self, client: &SourceClient) -> Result<Value> {
        let references = client.references().await?;
        let (base, mut taken) = (self.uri(), HashSet::new());
        let shown = references.into_iter().map(|reference| {
            // Labels that differ only in case or punctuation still need an id each.
            let id = unique(&slug(&reference.label, "ref"), &mut taken);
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

pub(super) async fn manifest(client: SourceClient, query: RawQuery) -> SourceResult<Json<Value>> {
    let drafts: Drafts = Arguments::of_url(query.0.as_deref()).parse()?;
    let client = &client.with_drafts(drafts.include_drafts);
    Ok(Json(SourceIdentity::of(client).await?.manifest(client)))
}

pub(super) async fn bundle(client: &SourceClient) -> Result<Value> {
    let about = SourceIdentity::of(client).await?;
    let mut bundle = about.manifest(client);
    if let Some(fields) = bundle.as_object_mut() {
        fields.retain(|key, _| !ONLY_IN_MANIFEST.contains(&key.as_str()));
    }
    bundle["source_refs"] = about.references(client).await?;
    Ok(bundle)
}

pub(super) async fn references(client: &SourceClient) -> Result<Value> {
    let about = SourceIdentity::of(client).await?;
    let references = about.references(client).await?;
    Ok(json!({"source_id": about.id, "bundle_id": about.bundle_id(), "source_refs": references}))
}

pub(super) async fn health(client: SourceClient) -> SourceResult<Json<Value>> {
    client.probe().await?;
    let mut manifest = SourceIdentity::of(&client).await?.manifest(&client);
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
    let prefix = base_path(&client);
    let route = |path: &str, works: bool| {
        if works {
            format!("{prefix}/{path}")
        } else {
            String::new()
        }
    };
    let origins = client.app.settings().allowed_origins.len();
    Ok(Json(json!({
        "status": "ok",
        "service": "pontoon",
        "version": env!("CARGO_PKG_VERSION"),
        "source": source,
        "capabilities": manifest["capabilities"],
        "endpoints": {
            "health": route("health", true),
            "manifest": route("manifest", true),
            "source_bundle": route("source-bundle", true),
            "source_refs": route("source-refs", client.can("refs")),
            "query": route("query", true),
            "search": route("search", true),
            "read": route("read/{page_id}", client.can("read")),
            "graph": route("graph", client.can("graph")),
            "graph_neighborhood": route("graph/neighborhood", client.can("neighbors")),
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
    })))
}

/// The host keeps no store of its own for a source, so this reports on the adapter.
pub(super) async fn store(client: SourceClient) -> Json<Value> {
    let error = client.probe().await.err();
    Json(json!({
        "backend": type_name(&client),
        "backend_kind": "memory",
        "endpoint": null,
        "namespace": "default",
        "cache_source_id": client.source.id,
        "available": error.is_none(),
        "last_error": error.map(|error| error.to_string()).unwrap_or_default(),
    }))
}

/// The words of any script, in lower case and joined by hyphens.
fn slug(text: &str, otherwise: &str) -> String {
    let lower = text.to_lowercase();
    let words: Vec<_> = words(&lower).collect();
    if words.is_empty() {
        otherwise.into()
    } else {
        words.join("-")
    }
}
