//! Whether the host can do what it was set up to do.

use std::collections::BTreeMap;

use futures_util::future::join_all;
use serde::Serialize;

use crate::access::HOST;
use crate::engine::background_context;
use crate::{Engine, Kind};

#[derive(Debug, Default)]
pub struct Readiness {
    /// The store works, every adapter was opened, and each kind has a healthy one.
    pub is_ready: bool,
    pub is_store_ok: bool,
    pub adapters: Vec<AdapterHealth>,
}

#[derive(Debug, Serialize)]
pub struct AdapterHealth {
    pub name: String,
    pub enabled: bool,
    pub healthy: bool,
}

impl Engine {
    /// Probes the adapters, unless that was done lately. Agents that nobody named are not looked
    /// for, and runtimes that serve only callbacks are not contacted.
    pub async fn readiness(&self) -> Readiness {
        // In a task of its own, so that a slow probe's result is there for the next check even when
        // this one's caller has given up.
        let (engine, turn) = (
            self.clone(),
            self.0.metrics.checking.clone().lock_owned().await,
        );
        let check = tokio::spawn(async move {
            let _turn = turn;
            engine.check_readiness().await
        });
        check.await.unwrap_or_default()
    }

    async fn check_readiness(&self) -> Readiness {
        let (catalog, cx) = (self.catalog(), background_context(HOST, "probe"));
        let named: Vec<_> = catalog
            .instances
            .iter()
            .filter(|it| !it.discovered && !it.options.callbacks_only)
            .collect();
        let check = async |instance| {
            if self.probe_cached(&cx, instance).await.is_ok() {
                self.try_if_ejected(&cx, instance).await;
            }
        };
        join_all(named.iter().copied().map(check)).await;

        let (mut adapters, mut served) = (Vec::new(), BTreeMap::<_, bool>::new());
        for instance in &named {
            let healthy = instance.health().report().healthy;
            // Without an embedder, searches go on by keywords.
            for kind in instance
                .kinds()
                .into_iter()
                .filter(|it| *it != Kind::Embedder)
            {
                *served.entry(kind.name()).or_default() |= healthy;
            }
            adapters.push(AdapterHealth {
                name: instance.name.clone(),
                enabled: true,
                healthy,
            });
        }
        let unopened = catalog
            .problems
            .iter()
            .map(|problem| (&problem.adapter, true));
        let off = catalog
            .settings
            .adapters
            .iter()
            .filter(|(_, it)| !it.enabled)
            .map(|(name, _)| (name, false));
        adapters.extend(unopened.chain(off).map(|(name, enabled)| AdapterHealth {
            name: name.clone(),
            enabled,
            healthy: false,
        }));
        adapters.sort_by(|a, b| a.name.cmp(&b.name));

        let is_store_ok = self.check_store().await.is_ok();
        let is_ready = is_store_ok && catalog.problems.is_empty() && served.values().all(|it| *it);
        Readiness {
            is_ready,
            is_store_ok,
            adapters,
        }
    }
}
