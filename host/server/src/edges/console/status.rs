//! The state of the plugins, their adapters and the sources, and what they have been used for.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Json;
use axum::extract::{Extension, Query};
use futures_util::future::{join, join_all};
use pontoon_engine::plugins::PluginStatus;
use pontoon_engine::usage::Grouping;
use pontoon_engine::{Instance, Kind, SourceRef};
use pontoon_plugin_api::{Context, Object};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::http::clients::{Administrator, Client, ClientCall};
use crate::http::{ApiError, App};
use crate::shared::sources::address::default_sources;
use crate::shared::sources::client::SourceClient;

const DAY_MS: i64 = 86_400_000;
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
    let source = |it: SourceRef| json!({"id": it.id, "name": it.name});
    let plugin = |it: &PluginStatus| {
        let mut shown = json!(it);
        (shown["grants"], shown["path"]) = (
            json!(it.grants),
            json!(it.path.as_ref().map(|it| it.display().to_string())),
        );
        shown
    };
    let may_ask = !cx.rights.no_questions;
    let cx = if client.administers() {
        as_host(&app, cx)
    } else {
        cx
    };
    let registered = registered
        .iter()
        .map(|it| json!({"id": it.id, "name": it.name, "protocol": it.protocol}));
    let mut status = json!({
        "version": env!("CARGO_PKG_VERSION"),
        "client": {"name": client.token.as_ref().map(|it| &it.name), "administers": client.administers(), "mayAsk": may_ask},
        "hasModel": !catalog.of_kind(Kind::Runtime).is_empty(),
        "sources": default_sources(&app, &cx.rights).map(source).collect::<Value>(),
    });
    if client.administers() {
        let adapters = catalog.instances.iter().filter(has_health);
        let folders = catalog.settings.plugin_dirs.iter();
        status["plugins"] = catalog.plugins.iter().map(plugin).collect();
        status["pluginFolders"] = folders.map(|it| it.display().to_string()).collect();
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
    let cx = &as_host(app, cx).with_timeout(PROBE_TIMEOUT);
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

/// The names of each adapter's tools.
pub(super) async fn tools(
    _: Administrator,
    ClientCall(app, cx): ClientCall,
) -> Json<BTreeMap<String, Vec<String>>> {
    let cx = as_host(&app, cx).with_timeout(PROBE_TIMEOUT);
    let mut names = BTreeMap::<_, Vec<_>>::new();
    for offered in &app.engine.toolbox(&cx).await.tools {
        let own = names.entry(offered.group.name.clone()).or_default();
        own.push(offered.tool.name.clone());
    }
    Json(names)
}

#[derive(Deserialize)]
pub(super) struct Period {
    /// Counted in UTC, with today.
    days: u16,
}

pub(super) async fn usage(
    Administrator(app): Administrator,
    Query(Period { days }): Query<Period>,
) -> Result<Json<Value>, ApiError> {
    let tomorrow = jiff::Timestamp::now().as_millisecond() / DAY_MS + 1;
    let since = (tomorrow - i64::from(days)) * DAY_MS;
    let by = |grouping| app.engine.usage(grouping, since);
    Ok(Json(json!({
        "sinceMs": since,
        "day": by(Grouping::Day).await?,
        "caller": by(Grouping::Caller).await?,
        "adapter": by(Grouping::Adapter).await?,
    })))
}

/// An administrator sees what the host has, whatever else its token may do.
fn as_host(app: &App, cx: Context) -> Context {
    cx.with_call(|call| call.rights = app.caller("http").rights)
}

/// An agent that only builds on other adapters has no health of its own to show.
fn has_health(instance: &&Arc<Instance>) -> bool {
    !(instance.conditional && instance.discovered)
}
