//! The settings as the console shows them. Every save names the revision that the page showed, and
//! is answered with the settings as they then are.

use axum::Json;
use axum::body::Bytes;
use axum::http::HeaderMap;
use pontoon_engine::settings::AdapterSettings;
use pontoon_engine::{Instance, Kind};
use pontoon_plugin_api::Object;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::http::address::bare_url;
use crate::http::clients::Administrator;
use crate::http::{ApiError, App};
use crate::shared::saved::{Patch, Saved, new_registry, uninterrupted, writable_store};
use crate::shared::sources::descriptor;
use crate::shared::sources::listing::labels;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Edit {
    revision: String,
    /// The runtime that `values` and `reset` are about.
    runtime: Option<String>,
    #[serde(default)]
    values: Object,
    #[serde(default)]
    reset: Vec<String>,
    /// All of the registered ones.
    sources: Option<Value>,
}

/// A runtime as its form shows it. What is left out is as saved.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Trial {
    /// A key that was typed for the address of an older revision must not go to a newer one's.
    revision: String,
    name: String,
    base_url: Option<String>,
    model: Option<String>,
    api_key: Option<String>,
    /// Only list its server's models.
    #[serde(default)]
    only_models: bool,
}

pub(super) async fn show(Administrator(app): Administrator) -> Json<Value> {
    Json(view(&app).await)
}

pub(super) async fn save(
    Administrator(app): Administrator,
    headers: HeaderMap,
    body: Bytes,
) -> Result<Json<Value>, ApiError> {
    let (store, own) = (writable_store(&app, &headers)?, app.clone());
    let Edit {
        revision,
        runtime,
        values,
        reset,
        sources,
    } = super::parse(&body)?;
    require_usable(values.get("apiKey").and_then(Value::as_str))?;
    let sources = sources.map(|it| new_registry(&app, &it)).transpose()?;
    let patch = Patch {
        values,
        reset,
        revision: Some(revision),
    };
    let saved = uninterrupted(async move {
        match (sources, runtime) {
            (Some(sources), _) => {
                let saving = store.save_sources(&own, sources, patch.revision.as_deref());
                saving.await.map(|()| Saved::default())
            }
            (None, Some(name)) => store.save_runtime(&own, &name, patch).await,
            (None, None) => store.save_config(&own, patch).await,
        }
    });
    let warnings = saved.await?.warnings;
    Ok(Json(
        json!({"settings": view(&app).await, "warnings": warnings}),
    ))
}

/// Has a model really write, with settings that need not be saved.
pub(super) async fn try_runtime(
    Administrator(app): Administrator,
    headers: HeaderMap,
    body: Bytes,
) -> Result<Json<Value>, ApiError> {
    let (store, trial) = (
        writable_store(&app, &headers)?,
        super::parse::<Trial>(&body)?,
    );
    let (engine, name) = (&app.engine, &trial.name);
    // They are read first, so that they are no newer than the revision.
    let in_force = engine.settings();
    let overview = store.overview().await;
    if overview.revision != trial.revision {
        return Err(ApiError::stale_settings());
    }
    require_usable(trial.api_key.as_deref())?;
    let is_changeable = overview.runtimes.contains(name);
    let options = match &trial.base_url {
        // Nothing that is stored, such as a key or a header, goes to an address from a request.
        Some(url) => Some(AdapterSettings {
            type_name: Some("openai".into()),
            settings: Object::from_iter([("base_url".into(), url.as_str().into())]),
            ..AdapterSettings::default()
        }),
        None if is_changeable => in_force.adapters.get(name).cloned(),
        None => None,
    };
    let instance = match options {
        Some(mut options) => {
            // Without a model, one would be chosen, with a warning.
            let model = if trial.only_models {
                Some("any".into())
            } else {
                trial.model
            };
            for (key, value) in [("model", model), ("api_key", trial.api_key)] {
                match value {
                    Some(text) if text.is_empty() => drop(options.settings.shift_remove(key)),
                    Some(text) => drop(options.settings.insert(key.into(), text.into())),
                    None => {}
                }
            }
            // Its calls are counted under this name, which a request must not choose.
            let name = if is_changeable { name } else { "trial" };
            engine.open_on_trial(name, options).await
        }
        None => {
            let runtimes = engine.catalog().of_kind(Kind::Runtime);
            let found = runtimes.into_iter().find(|it| it.name == *name);
            Ok(found.ok_or_else(|| ApiError::not_found("there is no such runtime"))?)
        }
    };
    let info = instance
        .as_ref()
        .map(|it| it.model_info())
        .unwrap_or_default();
    let error = match instance {
        Ok(_) if trial.only_models => None,
        Ok(instance) => engine.try_model(&instance).await.err(),
        Err(error) => Some(error),
    };
    let error = error.map(|it| it.to_string());
    Ok(Json(
        json!({"model": info.model, "models": info.models, "error": error}),
    ))
}

/// A slip in pasting must not replace a key that works.
fn require_usable(api_key: Option<&str>) -> Result<(), ApiError> {
    if api_key.is_some_and(|it| it.chars().any(|it| !it.is_ascii() || it.is_control())) {
        let message = "`apiKey`: it has a character that no key has; paste it again";
        return Err(ApiError::invalid_settings(message));
    }
    Ok(())
}

async fn view(app: &App) -> Value {
    // It is read first, so that a save in between leaves the page with too old a revision.
    let overview = match app.store() {
        Some(store) => store.overview().await,
        None => Default::default(),
    };
    let (server, catalog) = (app.settings(), app.engine.catalog());
    let engine = &catalog.settings;
    let changeable = overview.runtimes.iter().filter_map(|name| {
        let options = engine.adapters.get(name)?;
        let text = |key| {
            options
                .settings
                .get(key)
                .and_then(Value::as_str)
                .unwrap_or_default()
        };
        Some(json!({
            "name": name,
            "baseUrl": bare_url(text("base_url")),
            "model": text("model"),
            "hasKey": options.settings.get("api_key").is_some_and(|it| !it.is_null()),
            "weight": options.weight,
            "problem": catalog.problems.iter().find(|it| it.adapter == *name).map(|it| &it.message),
        }))
    });
    let fixed = |it: &Instance| json!({"name": it.name, "model": it.model_info().model, "weight": it.weight()});
    let runtimes = catalog.of_kind(Kind::Runtime);
    let others = runtimes
        .iter()
        .filter(|it| !overview.runtimes.contains(&it.name) && !it.options.callbacks_only);
    let registered = engine.sources.registered.iter();
    let configured = app.engine.configured_sources().into_iter();
    json!({
        "runtimes": changeable.collect::<Value>(),
        "fixedRuntimes": others.map(|it| fixed(it)).collect::<Value>(),
        "sources": Vec::from_iter(registered.map(|it| descriptor::shown(it, labels(app, &it.id)))),
        "fixedSources": configured.map(|it| json!({"name": it.name, "isLocal": it.remote().is_none()})).collect::<Value>(),
        "hasToken": server.has_token(),
        "sourceTimeoutMs": engine.sources.timeout.0.as_secs_f64() * 1e3,
        "runtimeTimeoutMs": engine.routing.timeout.0.as_secs_f64() * 1e3,
        "sourcePolicy": engine.sources.policy,
        "runtimeProfile": json!(server.identity())["profile"],
        "allowedSourceOrigins": engine.sources.allowed_origins,
        "allowedOrigins": server.allowed_origins,
        "host": server.host,
        "port": app.address().map_or(server.port, |it| it.port()),
        "allowPublicBind": server.allow_public_bind,
        "allowInsecurePublicBind": server.allow_insecure_public_bind,
        "saved": overview,
    })
}
