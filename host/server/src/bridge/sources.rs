//! The sources that clients are shown, and the way back from a descriptor to the engine's source.

use axum::Json;
use axum::extract::{Extension, RawQuery, State};
use futures_util::future::join_all;
use pontoon_engine::settings::RegisteredSource;
use pontoon_engine::{Caller, SourceRef};
use pontoon_plugin_api::method;
use pontoon_plugin_api::prelude::*;
use serde::Serialize;
use serde_json::{Value, json};

use super::descriptor::{self, HTTP_PROTOCOL};
use super::{asks_for_probe, now};
use crate::App;
use crate::address::redacted;
use crate::sources::{is_shown, local_at, url_of};

const LAST_KNOWN: &str = "last_known_status_bridge_policy";
pub(super) const LIVE: &str = "live_probe";

/// Why a source cannot be used.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Reason {
    NotSelected,
    StatusNotReady,
    MissingUrl,
    UnsupportedProtocol,
    SourcePolicyBlocked,
    NotGranted,
    ProbeFailed,
}

impl Reason {
    pub fn explain(self, id: &str) -> String {
        let why = match self {
            Self::NotSelected => "is not selected",
            Self::StatusNotReady => "does not have the status `ready`",
            Self::MissingUrl => "has no URL",
            Self::UnsupportedProtocol => "has a protocol that no plugin speaks",
            Self::SourcePolicyBlocked => "is blocked by the source policy",
            Self::NotGranted => "is not one that this token may use",
            Self::ProbeFailed => "did not answer a probe",
        };
        format!("the source `{id}` {why}")
    }
}

/// A source as a list shows it.
pub(super) struct Entry {
    pub descriptor: RegisteredSource,
    labels: Object,
    /// The engine's source, if it is ready.
    pub source: Result<SourceRef, Reason>,
    /// Set once it has been probed.
    probe: Option<Result<()>>,
}

/// Reads the sources that a request brings.
pub(super) fn inline(list: &Value) -> Result<Vec<RegisteredSource>> {
    let list = list
        .as_array()
        .ok_or_else(|| Error::invalid("`knowledgeSources` must be a list"))?;
    let parse =
        |(index, entry): (usize, &Value)| Some(descriptor::parse(index, entry.as_object()?));
    Ok(list.iter().enumerate().filter_map(parse).collect())
}

/// The engine's source for a descriptor. The policy is left to the call, so that a run reports a
/// blocked source instead of skipping it.
pub(super) fn resolve(app: &App, descriptor: &RegisteredSource) -> Result<SourceRef, Reason> {
    let RegisteredSource {
        id,
        name,
        protocol,
        url,
        ..
    } = descriptor;
    if !descriptor.selected {
        return Err(Reason::NotSelected);
    } else if descriptor.status != "ready" {
        return Err(Reason::StatusNotReady);
    } else if url.is_empty() {
        return Err(Reason::MissingUrl);
    }
    let source = local_at(app, url).unwrap_or_else(|| app.engine.source_at(protocol, url));
    if source.replicas().is_empty() && !app.engine.catalog().speaks(protocol) {
        return Err(Reason::UnsupportedProtocol);
    }
    Ok(source.renamed(id, name))
}

/// Such a source can be searched, and nothing else.
pub(super) fn is_a2a(source: &SourceRef) -> bool {
    source.remote().is_some_and(|it| it.protocol == "a2a")
}

/// The configured sources, then the registered ones, as far as the caller may know of them.
pub(super) fn known(app: &App, rights: &Rights) -> Vec<Entry> {
    let configured = |source: SourceRef| {
        let (protocol, url) = match source.remote() {
            Some(remote) => (remote.protocol.clone(), remote.url.clone()),
            None => (
                HTTP_PROTOCOL.into(),
                url_of(app, &source.id)
                    .map(String::from)
                    .unwrap_or_default(),
            ),
        };
        let (id, name) = (source.id.clone(), source.name.clone());
        let descriptor = RegisteredSource {
            id,
            name,
            protocol,
            url,
            ..Default::default()
        };
        Entry {
            descriptor,
            labels: Object::new(),
            source: Ok(source),
            probe: None,
        }
    };
    let mut entries: Vec<_> = app
        .engine
        .configured_sources()
        .into_iter()
        .map(configured)
        .collect();
    for descriptor in &app.engine.settings().sources.registered {
        if entries
            .iter()
            .all(|entry| entry.descriptor.id != descriptor.id)
        {
            entries.push(Entry {
                labels: labels(app, &descriptor.id),
                ..Entry::new(app, rights, descriptor.clone())
            });
        }
    }
    entries.retain(|entry| match &entry.source {
        Ok(source) => is_shown(app, rights, source),
        Err(reason) => *reason != Reason::NotGranted && rights.reaches(&entry.descriptor.id),
    });
    entries
}

impl Entry {
    pub fn new(app: &App, rights: &Rights, descriptor: RegisteredSource) -> Self {
        let source = resolve(app, &descriptor).and_then(|source| {
            if !app.engine.may_use(rights, &source) {
                return Err(Reason::NotGranted);
            }
            let is_configured = !source.replicas().is_empty();
            let allowed = is_configured
                || app
                    .engine
                    .settings()
                    .sources
                    .egress()
                    .check(&descriptor.url)
                    .is_ok();
            if allowed {
                Ok(source)
            } else {
                Err(Reason::SourcePolicyBlocked)
            }
        });
        Self {
            descriptor,
            labels: Object::new(),
            source,
            probe: None,
        }
    }

    fn trouble(&self) -> Option<Reason> {
        let failed = matches!(self.probe, Some(Err(_))).then_some(Reason::ProbeFailed);
        self.source.as_ref().err().copied().or(failed)
    }

    pub fn to_json(&self) -> Value {
        let state = |key: &str, basis: &str, reason: Option<Reason>| match reason {
            Some(reason) => json!({key: false, "basis": basis, "reason": reason}),
            None => json!({key: true, "basis": basis}),
        };
        let mut entry = descriptor_json(&self.descriptor, &self.labels);
        entry["readiness"] = state("ready", LAST_KNOWN, self.source.as_ref().err().copied());
        entry["health"] = state(
            "ok",
            if self.probe.is_some() {
                LIVE
            } else {
                LAST_KNOWN
            },
            self.trouble(),
        );
        if let Some(Err(error)) = &self.probe {
            entry["health"]["error"] = error.to_string().into();
        }
        entry
    }
}

pub(super) fn labels(app: &App, id: &str) -> Object {
    app.store()
        .map(|store| store.labels(id))
        .unwrap_or_default()
}

pub(super) fn descriptor_json(descriptor: &RegisteredSource, labels: &Object) -> Value {
    let name = if descriptor.name.is_empty() {
        &descriptor.id
    } else {
        &descriptor.name
    };
    let mut fields = json!(descriptor);
    fields["name"] = name.as_str().into();
    fields["title"] = name.as_str().into();
    for (key, value) in labels {
        fields[key] = value.clone();
    }
    fields
}

/// A list of sources with its counts.
pub(super) fn summary(entries: &[Entry]) -> Value {
    let selected = entries
        .iter()
        .filter(|entry| entry.descriptor.selected)
        .count();
    let ready = entries
        .iter()
        .filter(|entry| entry.trouble().is_none())
        .count();
    let warn = |entry: &Entry| {
        let reason = entry.trouble().filter(|it| *it != Reason::NotSelected)?;
        Some(reason.explain(&entry.descriptor.id))
    };
    let warnings: Vec<_> = entries.iter().filter_map(warn).collect();
    json!({
        "sources": entries.iter().map(Entry::to_json).collect::<Vec<_>>(),
        "totalSourceCount": entries.len(),
        "selectedSourceCount": selected,
        "readySourceCount": ready,
        "selectedReadySourceCount": ready,
        "unavailableSourceCount": entries.len() - ready,
        "warningCount": warnings.len(),
        "warnings": warnings,
    })
}

pub(super) async fn list(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    RawQuery(query): RawQuery,
) -> Json<Value> {
    Json(sources_json(&app, &caller, asks_for_probe(query.as_deref())).await)
}

/// What `GET /sources` gives.
pub async fn sources_json(app: &App, caller: &Caller, probing: bool) -> Value {
    let mut entries = known(app, &caller.rights);
    if probing {
        let cx = app.engine.context(caller);
        join_all(entries.iter_mut().map(|entry| probe(app, &cx, entry))).await;
    }
    for entry in &mut entries {
        entry.descriptor.url = redacted(&entry.descriptor.url);
    }
    let mut view = summary(&entries);
    view["schemaVersion"] = "llmwiki.agent-bridge.sources.v1".into();
    view["generatedAt"] = now().into();
    view["healthBasis"] = if probing { LIVE } else { LAST_KNOWN }.into();
    for (short, long) in [
        ("registeredCount", "totalSourceCount"),
        ("selectedCount", "selectedSourceCount"),
        ("readyCount", "readySourceCount"),
        ("selectedReadyCount", "selectedReadySourceCount"),
        ("unavailableCount", "unavailableSourceCount"),
    ] {
        view[short] = view[long].clone();
    }
    view
}

async fn probe(app: &App, cx: &Context, entry: &mut Entry) {
    if let Ok(source) = &entry.source {
        let probed = app
            .engine
            .call_source::<method::ProbeSource>(cx, source, method::Nothing {});
        entry.probe = Some(probed.await.result);
    }
}
