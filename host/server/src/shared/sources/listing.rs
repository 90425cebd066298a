//! The sources that clients are shown, and the way back from a descriptor to the engine's source.

use futures_util::future::join_all;
use pontoon_engine::SourceRef;
use pontoon_engine::settings::RegisteredSource;
use pontoon_plugin_api::prelude::*;
use serde::Serialize;
use serde_json::{Value, json};

use super::address::{is_shown, local_at, url_of};
use super::client::SourceClient;
use super::descriptor::{self, Descriptor, HTTP_PROTOCOL};
use crate::http::App;
use crate::http::address::bare_url;
use crate::shared::llmwiki::now;

const LAST_KNOWN: &str = "last_known_status_bridge_policy";
pub(crate) const LIVE: &str = "live_probe";

/// Why a source cannot be used.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Reason {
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
pub(crate) struct SourceEntry {
    pub descriptor: RegisteredSource,
    labels: Object,
    /// The engine's source, if it is ready.
    pub source: Result<SourceRef, Reason>,
    /// Set once it has been probed.
    probe: Option<Result<()>>,
}

/// Reads the sources that a request brings.
pub(crate) fn inline(list: &Value) -> Result<Vec<RegisteredSource>> {
    let list = list
        .as_array()
        .ok_or_else(|| Error::invalid("`knowledgeSources` must be a list"))?;
    let parse =
        |(index, entry): (usize, &Value)| Some(descriptor::parse(index, entry.as_object()?));
    Ok(list.iter().enumerate().filter_map(parse).collect())
}

/// The engine's source for a descriptor. The policy is left to the call, so that a run reports a
/// blocked source instead of skipping it.
pub(crate) fn resolve(app: &App, descriptor: &RegisteredSource) -> Result<SourceRef, Reason> {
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
pub(crate) fn is_a2a(source: &SourceRef) -> bool {
    source.remote().is_some_and(|it| it.protocol == "a2a")
}

/// The configured sources, then the registered ones, as far as the caller may know of them.
pub(crate) fn known(app: &App, rights: &Rights) -> Vec<SourceEntry> {
    let configured = |source: SourceRef| {
        let (protocol, url) = match source.remote() {
            Some(remote) => (remote.protocol.clone(), Some(remote.url.clone())),
            None => (
                HTTP_PROTOCOL.into(),
                url_of(app, &source.id).map(Into::into),
            ),
        };
        let descriptor = RegisteredSource {
            id: source.id.clone(),
            name: source.name.clone(),
            protocol,
            url: url.unwrap_or_default(),
            ..Default::default()
        };
        SourceEntry::of(descriptor, Ok(source))
    };
    let mut entries = Vec::from_iter(app.engine.configured_sources().into_iter().map(configured));
    for descriptor in &app.engine.settings().sources.registered {
        if entries.iter().all(|it| it.descriptor.id != descriptor.id) {
            entries.push(SourceEntry {
                labels: labels(app, &descriptor.id),
                ..SourceEntry::new(app, rights, descriptor.clone())
            });
        }
    }
    entries.retain(|entry| match &entry.source {
        Ok(source) => is_shown(app, rights, source),
        Err(reason) => *reason != Reason::NotGranted && rights.reaches(&entry.descriptor.id),
    });
    entries
}

impl SourceEntry {
    pub fn new(app: &App, rights: &Rights, descriptor: RegisteredSource) -> Self {
        let egress = app.engine.settings().sources.egress();
        let source = match resolve(app, &descriptor) {
            Ok(source) if !app.engine.may_use(rights, &source) => Err(Reason::NotGranted),
            // The policy is not for the sources that the operator configured.
            Ok(source)
                if source.replicas().is_empty() && egress.check(&descriptor.url).is_err() =>
            {
                Err(Reason::SourcePolicyBlocked)
            }
            resolved => resolved,
        };
        Self::of(descriptor, source)
    }

    fn of(descriptor: RegisteredSource, source: Result<SourceRef, Reason>) -> Self {
        Self {
            descriptor,
            labels: Object::new(),
            source,
            probe: None,
        }
    }

    fn problem(&self) -> Option<Reason> {
        let failed = matches!(self.probe, Some(Err(_))).then_some(Reason::ProbeFailed);
        self.source.as_ref().err().copied().or(failed)
    }

    pub fn view(&self) -> SourceView {
        let (unready, unhealthy) = (self.source.as_ref().err().copied(), self.problem());
        SourceView {
            descriptor: descriptor::shown(&self.descriptor, self.labels.clone()),
            readiness: Readiness {
                ready: unready.is_none(),
                basis: LAST_KNOWN,
                reason: unready,
            },
            health: Health {
                ok: unhealthy.is_none(),
                basis: if self.probe.is_some() {
                    LIVE
                } else {
                    LAST_KNOWN
                },
                reason: unhealthy,
                error: self
                    .probe
                    .as_ref()
                    .and_then(|it| Some(it.as_ref().err()?.to_string())),
            },
        }
    }
}

#[derive(Serialize)]
pub(crate) struct SourceView {
    #[serde(flatten)]
    pub descriptor: Descriptor,
    pub readiness: Readiness,
    health: Health,
}

#[derive(Serialize)]
pub(crate) struct Readiness {
    ready: bool,
    basis: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<Reason>,
}

#[derive(Serialize)]
struct Health {
    ok: bool,
    basis: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<Reason>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

pub(crate) fn labels(app: &App, id: &str) -> Object {
    app.store()
        .map(|store| store.labels(id))
        .unwrap_or_default()
}

/// A list of sources with its counts.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Summary {
    sources: Vec<SourceView>,
    pub total_source_count: usize,
    pub selected_source_count: usize,
    ready_source_count: usize,
    pub selected_ready_source_count: usize,
    pub unavailable_source_count: usize,
    warning_count: usize,
    warnings: Vec<String>,
}

pub(crate) fn summary(entries: &[SourceEntry]) -> Summary {
    let ready = entries.iter().filter(|it| it.problem().is_none()).count();
    let warn = |entry: &SourceEntry| {
        let reason = entry.problem().filter(|it| *it != Reason::NotSelected)?;
        Some(reason.explain(&entry.descriptor.id))
    };
    let warnings: Vec<_> = entries.iter().filter_map(warn).collect();
    Summary {
        sources: entries.iter().map(SourceEntry::view).collect(),
        total_source_count: entries.len(),
        selected_source_count: entries.iter().filter(|it| it.descriptor.selected).count(),
        ready_source_count: ready,
        selected_ready_source_count: ready,
        unavailable_source_count: entries.len() - ready,
        warning_count: warnings.len(),
        warnings,
    }
}

/// What `GET /sources` gives.
pub async fn sources_json(app: &App, cx: &Context, probing: bool) -> Value {
    let mut entries = known(app, &cx.rights);
    if probing {
        join_all(entries.iter_mut().map(|entry| probe(app, cx, entry))).await;
    }
    for entry in &mut entries {
        entry.descriptor.url = bare_url(&entry.descriptor.url);
    }
    let mut view = json!(summary(&entries));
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

async fn probe(app: &App, cx: &Context, entry: &mut SourceEntry) {
    if let Ok(source) = &entry.source {
        entry.probe = Some(SourceClient::new(app, cx, source).probe().await);
    }
}
