//! Names the sources that a request can reach, and calls one.

use std::collections::BTreeMap;
use std::sync::Arc;

use pontoon_plugin_api::prelude::*;

use crate::callbacks::Callbacks;
use crate::router::{Route, Routed, Want};
use crate::secrets::redact_error;
use crate::settings::RegisteredSource;
use crate::{Engine, Instance, Kind, suggest};

/// A source as one request knows it.
#[derive(Clone)]
pub struct SourceRef {
    /// Prefixes its citations' ids.
    pub id: String,
    /// What to call it in front of people.
    pub name: String,
    target: Target,
}

#[derive(Clone)]
enum Target {
    /// Never empty.
    Replicas(Vec<Arc<Instance>>),
    Address(Remote),
}

impl SourceRef {
    /// The adapters behind it; none when it is known only by its address.
    pub fn replicas(&self) -> &[Arc<Instance>] {
        match &self.target {
            Target::Replicas(replicas) => replicas,
            Target::Address(_) => &[],
        }
    }

    /// The server behind it; none for a source on this host.
    pub fn remote(&self) -> Option<&Remote> {
        match &self.target {
            Target::Replicas(replicas) => replicas.first()?.source_info()?.remote.as_ref(),
            Target::Address(remote) => Some(remote),
        }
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
            let name = instance
                .options
                .replica_of
                .as_ref()
                .unwrap_or(&instance.name);
            groups.entry(name.clone()).or_default().push(instance);
        }
        let source = |(id, replicas): (String, _)| SourceRef {
            name: id.clone(),
            id,
            target: Target::Replicas(replicas),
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
            remote.is_some_and(|it| {
                it.protocol == protocol && it.url.trim_end_matches('/') == url.trim_end_matches('/')
            })
        };
        let configured = self.catalog().instances.iter().any(is_there).then(|| {
            self.configured_sources()
                .into_iter()
                .find(|it| it.replicas().iter().any(is_there))
        });
        configured.flatten().unwrap_or_else(|| SourceRef {
            id: String::new(),
            name: String::new(),
            target: Target::Address(Remote::new(protocol, url)),
        })
    }

    /// Calls a source under its deadline, failing over among its replicas.
    pub async fn call_source<T, F>(
        &self,
        cx: &Context,
        source: &SourceRef,
        call: impl Fn(Arc<dyn Source>, Context) -> F + Send + Sync,
    ) -> Routed<T>
    where
        F: Future<Output = Result<T>> + Send,
    {
        if let Err(error) = self.require_source(&cx.rights, source) {
            return Routed::refused(error);
        }
        let call_on = |adapter: &Adapter, cx: Context| {
            let called = adapter.source.clone().map(|source| call(source, cx));
            async {
                called
                    .ok_or_else(|| Error::unsupported("the adapter is not a source"))?
                    .await
            }
        };
        let remote = match &source.target {
            Target::Replicas(replicas) => {
                let call = |instance: Arc<Instance>, cx| call_on(instance.adapter(), cx);
                return self
                    .route(&cx.quiet(), Kind::Source, replicas, &Want::default(), call)
                    .await;
            }
            Target::Address(remote) => remote,
        };
        let catalog = self.catalog();
        let result = match catalog.inline.get(&remote.protocol) {
            Some(opened) => {
                let settings = &catalog.settings.sources;
                let endpoint =
                    Endpoint::new(&remote.protocol, &remote.url).egress(settings.egress());
                let cx = cx.quiet().with_timeout(settings.timeout.0);
                let cx = cx.with_call(|call| call.endpoint = Some(endpoint));
                let cx = cx.with_host(Callbacks::for_questions(self));
                let meter = self.meter(crate::metrics::BY_ADDRESS, Kind::Source, "");
                let result = cx.guard(call_on(&opened.adapter, cx.clone())).await;
                meter.end(result.as_ref().err());
                result.map_err(redact_error)
            }
            None => Err(Error::unsupported(format!(
                "no plugin speaks `{}`",
                remote.protocol
            ))),
        };
        Routed {
            result,
            route: Route::default(),
        }
    }
}
