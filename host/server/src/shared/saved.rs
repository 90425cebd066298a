//! The settings that clients may save. The binary knows where they are kept.

use std::sync::Arc;

use axum::http::HeaderMap;
use pontoon_plugin_api::{Object, async_trait};
use serde::Serialize;
use serde_json::Value;

use super::sources::descriptor::{Descriptor, duplicate, parse_registry};
use crate::http::guards::require_own_page;
use crate::http::settings::ToolExposure;
use crate::http::{ApiError, App};

/// Knows what the bridge's keys mean in Pontoon's settings, and where they are kept. A change is
/// checked, saved and put in force, or none of these.
#[async_trait]
pub trait SettingsStore: Send + Sync + 'static {
    fn runtime(&self) -> RuntimeConnection;

    /// The [`Descriptor::labels`] of a registered source.
    fn labels(&self, id: &str) -> Object;

    /// What the console shows besides the settings in force.
    async fn overview(&self) -> Overview;

    async fn save_config(&self, app: &App, patch: Patch) -> Result<Saved, ApiError>;

    /// The patch has `baseUrl`, `model`, `apiKey` and `weight`.
    async fn save_runtime(&self, app: &App, name: &str, patch: Patch) -> Result<Saved, ApiError>;

    async fn save_sources(
        &self,
        app: &App,
        sources: Vec<Descriptor>,
        revision: Option<&str>,
    ) -> Result<(), ApiError>;
}

/// A change to some of the bridge's keys.
#[derive(Default)]
pub struct Patch {
    pub values: Object,
    /// The keys whose saved values are to be taken back.
    pub reset: Vec<String>,
    /// The save is refused unless this is still [`Overview::revision`].
    pub revision: Option<String>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Overview {
    /// It is another after every change.
    pub revision: String,
    /// The runtimes that a request may change.
    #[serde(skip)]
    pub runtimes: Vec<String>,
    /// They apply from the next start.
    pub saved_host: Option<Value>,
    pub saved_port: Option<Value>,
    /// The file, variable or flag that sets the token at each start.
    pub token_origin: Option<String>,
}

/// The model server that the bridge's keys describe.
#[derive(Debug, Clone, Default)]
pub struct RuntimeConnection {
    /// Empty when there is none.
    pub base_url: String,
    pub model: String,
    pub has_api_key: bool,
    /// `env`, `settings` or `default`.
    pub base_url_source: &'static str,
    pub model_source: &'static str,
    /// The operator has set `runtimeAdapter` to the ACP agent, which then writes the answers.
    pub uses_acp_agent: bool,
}

/// What became of each key of a patch.
#[derive(Debug, Default)]
pub struct Saved {
    pub applied: Vec<String>,
    pub restart_required: Vec<String>,
    pub warnings: Vec<String>,
}

impl App {
    /// Lets the settings routes save.
    #[must_use]
    pub fn with_store(mut self, store: Arc<dyn SettingsStore>) -> Self {
        Arc::make_mut(&mut self.extensions).insert(store);
        self
    }

    pub(crate) fn store(&self) -> Option<Arc<dyn SettingsStore>> {
        self.extensions.get().cloned()
    }
}

/// The store, for a request that may save.
pub(crate) fn writable_store(
    app: &App,
    headers: &HeaderMap,
) -> Result<Arc<dyn SettingsStore>, ApiError> {
    require_own_page(app, headers)?;
    app.store()
        .ok_or_else(|| ApiError::not_saved("this host keeps no settings file"))
}

/// A list of sources to register, none of which has the id of a configured one.
pub(crate) fn new_registry(app: &App, list: &Value) -> Result<Vec<Descriptor>, ApiError> {
    let (sources, configured) = (parse_registry(list)?, app.engine.configured_sources());
    let mut ids = sources.iter().map(|it| &it.source.id);
    match ids.find(|id| configured.iter().any(|it| it.id == **id)) {
        Some(taken) => Err(duplicate(taken)),
        None => Ok(sources),
    }
}

/// A client that hangs up must not leave a change saved but not in force.
pub(crate) async fn uninterrupted<T: Send + 'static>(
    change: impl Future<Output = Result<T, ApiError>> + Send + 'static,
) -> Result<T, ApiError> {
    tokio::spawn(change).await.map_err(ApiError::internal)?
}

/// A tool list costs an editor's model tokens at every turn, so by default only a host that serves
/// the bridge lists more than three.
pub(crate) fn tool_exposure(app: &App) -> ToolExposure {
    let default = match app.store() {
        Some(_) => ToolExposure::Direct,
        None => ToolExposure::Minimal,
    };
    app.settings().mcp_tool_exposure.unwrap_or(default)
}
