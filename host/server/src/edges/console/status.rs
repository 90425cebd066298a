//! The state of the plugins, their adapters and the sources.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Json;
use axum::extract::Extension;
use futures_util::future::{join, join_all};
use pontoon_engine::{Instance, Kind, SourceRef};
use pontoon_plugin_api::Object;
use serde_json::{Value, json};

use crate::http::clients::{Administrator, Client, ClientCall};
use crate::shared::sources::address::default_sources;
use crate::shared::sources::client::SourceClient;

const PROBE_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) async fn show(
    ClientCall(app, cx): ClientCall,
    Extension(client): Extension<Client>,
) -> Json<Value> {
    let (catalog, work) = (app.engine.catalog(), app.engine.work().borrow().clone());
    let adapter = |it: &Instance| {
        json!({
            "name": it.name,
            "type": it.type_name(),
            "kinds": it.kinds(),
            "weight": it.weight(),
            "vitals": it.health().report(),
            "work": work.get(&it.name),
        })
    };
    let registered = &catalog.settings.sources.registered;
    let source = |it: SourceRef| {
        json!({
            "id": it.id,
            "name": it.name,
            "registered": registered.iter().any(|entry| entry.id == it.id),
            "servedAs": it.replicas().first().filter(|_| it.remote().is_none())
                .map(|first| first.options.replica_of.as_ref().unwrap_or(&first.name)),
        })
    };
    let registered = registered
        .iter()
        .map(|it| json!({"id": it.id, "name": it.name, "protocol": it.protocol}));
    let mut status = json!({
        "version": env!("CARGO_PKG_VERSION"),
        "client": {"name": client.token.as_ref().map(|it| &it.name), "administers": client.administers()},
        "hasModel": !catalog.of_kind(Kind::Runtime).is_empty(),
        "sources": default_sources(&app, &cx.rights).map(source).collect::<Value>(),
    });
    if client.administers() {
        let adapters = catalog.instances.iter().filter(has_health);
        status["plugins"] = json!(catalog.plugins);
        status["problems"] = json!(catalog.problems);
        status["adapters"] = adapters.map(|it| adapter(it)).collect();
        status["registered"] = registered.collect();
    }
    Json(status)
}

/// Contacts everything. An adapter's health records the outcome. A registered source has no
/// adapter, so the reply holds each source's outcome.
pub(super) async fn probe(_: Administrator, ClientCall(app, cx): ClientCall) -> Json<Object> {
    let (app, engine, catalog) = (&app, &app.engine, app.engine.catalog());
    let cx = &cx.with_timeout(PROBE_TIMEOUT);
    let sources = default_sources(app, &cx.rights).map(|source| async move {
        let started = Instant::now();
        let probed = SourceClient::new(app, cx, &source).probe().await;
        let error = probed.err().map(|error| error.to_string());
        let latency = started.elapsed().as_secs_f64() * 1000.0;
        (source.id, json!({"error": error, "latencyMs": latency}))
    });
    let adapters = join_all(
        catalog
            .instances
            .iter()
            .filter(has_health)
            // The operator did not set it up, so an open page must not keep calling its server.
            .filter(|it| !it.options.callbacks_only)
            .map(|it| engine.probe(cx, it)),
    );
    let (sources, _) = join(join_all(sources), adapters).await;
    Json(sources.into_iter().collect())
}

/// An agent that only builds on other adapters has no health of its own to show.
fn has_health(instance: &&Arc<Instance>) -> bool {
    !(instance.conditional && instance.discovered)
}
