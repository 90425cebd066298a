//! Names the sources that a request can reach, and calls one.

use std::collections::BTreeMap;
use std::sync::Arc;

use pontoon_plugin_api::method::{Describe, Method, Nothing};
use pontoon_plugin_api::prelude::*;

use crate::dispatch::{Input, Invocation, Target};
use crate::router::{Route, Routed};
use crate::settings::RegisteredSource;
use crate::{Engine, Instance, Kind, suggest};

/// A source as one request knows it.
#[derive(Clone)]
pub struct SourceRef {
    /// Prefixes its citations' ids.
    pub id: String,
    /// What to call it in front of people.
    pub name: String,
    backend: Backend,
}

#[derive(Clone)]
enum Backend {
    /// Never empty.
    Replicas(Vec<Arc<Instance>>),
    Address(Remote),
}

impl SourceRef {
    /// The adapters behind it; none when it is known only by its address.
    pub fn replicas(&self) -> &[Arc<Instance>] {
        match &self.backend {
            Backend::Replicas(replicas) => replicas,
            Backend::Address(_) => &[],
        }
    }

    /// The server behind it; none for a source on this host.
    pub fn remote(&self) -> Option<&Remote> {
        match &self.backend {
            Backend::Replicas(replicas) => replicas.first()?.source_info()?.remote.as_ref(),
            Backend::Address(remote) => Some(remote),
        }
    }

    /// Set when no adapter of the settings is behind it.
    pub(crate) fn address(&self) -> Option<&Remote> {
        self.remote().filter(|_| self.replicas().is_empty())
    }

    /// The same source under the id and name that a request gave it.
    pub fn renamed(self, id: &str, name: &str) -> Self {
        let name = if name.is_empty() { id } else { name };
        Self {
            id: id.into(),
            name: name.into(),
            ..self
        }
    }
}

impl Engine {
    /// The sources that adapters provide, with replicas grouped, in order of name.
    pub fn configured_sources(&self) -> Vec<SourceRef> {
        let mut groups = BTreeMap::<String, Vec<_>>::new();
        for instance in self.catalog().of_kind(Kind::Source) {
            let name = instance.source_name().to_owned();
            groups.entry(name).or_default().push(instance);
        }
        let source = |(id, replicas): (String, _)| SourceRef {
            name: id.clone(),
            id,
            backend: Backend::Replicas(replicas),
        };
        groups.into_iter().map(source).collect()
    }

    /// What a question is put to unless it says otherwise: the configured sources, then the
    /// registered ones that are selected and ready.
    pub fn sources(&self) -> Vec<SourceRef> {
        let catalog = self.catalog();
        let mut sources = self.configured_sources();
        let usable = |it: &&RegisteredSource| {
            it.selected
                && it.status == "ready"
                && !it.url.is_empty()
                && catalog.speaks(&it.protocol)
        };
        for entry in catalog.settings.sources.registered.iter().filter(usable) {
            if sources.iter().all(|source| source.id != entry.id) {
                sources.push(
                    self.source_at(&entry.protocol, &entry.url)
                        .renamed(&entry.id, &entry.name),
                );
            }
        }
        sources
    }

    /// One of [`Engine::sources`].
    pub fn source(&self, id: &str) -> Result<SourceRef> {
        let sources = self.sources();
        sources
            .iter()
            .find(|source| source.id == id)
            .cloned()
            .ok_or_else(|| {
                Error::not_found(format!("there is no source `{id}`"))
                    .hint(suggest(id, sources.iter().map(|source| source.id.as_str())))
            })
    }

    /// The source at an address. One that the operator configured there is used with its
    /// credentials; any other is reached without them, under the egress policy.
    pub fn source_at(&self, protocol: &str, url: &str) -> SourceRef {
        let is_there = |instance: &Arc<Instance>| {
            let remote = instance.source_info().and_then(|info| info.remote.as_ref());
            remote.is_some_and(|it| is_at(it, protocol, url))
        };
        let configured = self.catalog().instances.iter().any(is_there).then(|| {
            self.configured_sources()
                .into_iter()
                .find(|it| it.replicas().iter().any(is_there))
        });
        configured.flatten().unwrap_or_else(|| SourceRef {
            id: String::new(),
            name: String::new(),
            backend: Backend::Address(Remote::new(protocol, url)),
        })
    }

    /// Calls one of a source's methods, failing over among its replicas.
    pub async fn call_source<M: Method>(
        &self,
        cx: &Context,
        source: &SourceRef,
        input: M::Input,
    ) -> Routed<M::Output> {
        let call = Invocation::<M>::new(cx, Target::Source(source), Input::Fixed(input));
        let mut routed = self.dispatch(call).await;
        if source.address().is_some() {
            // There was nobody to choose from.
            routed.route = Route::default();
        }
        routed
    }

    /// What a source says of itself.
    pub async fn describe_source(&self, cx: &Context, source: &SourceRef) -> Result<Description> {
        let described = self.call_source::<Describe>(cx, source, Nothing {});
        described.await.result
    }
}

pub(crate) fn is_at(remote: &Remote, protocol: &str, url: &str) -> bool {
    remote.protocol == protocol && remote.url.trim_end_matches('/') == url.trim_end_matches('/')
}
