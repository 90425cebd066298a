//! The settings that clients may save. The binary knows where they are kept.

use std::sync::Arc;

use pontoon_plugin_api::{Object, async_trait};

use super::sources::descriptor::Descriptor;
use crate::http::settings::ToolExposure;
use crate::http::{ApiError, App};

/// Knows what the bridge's keys mean in Pontoon's settings, and where they are kept. A change is
/// checked, saved and put in force, or none of these.
#[async_trait]
pub trait SettingsStore: Send + Sync + 'static {
    fn runtime(&self) -> RuntimeConnection;

    /// The [`Descriptor::labels`] of a registered source.
    fn labels(&self, id: &str) -> Object;

    async fn save_config(&self, app: &App, patch: Object) -> Result<Saved, ApiError>;

    async fn save_sources(&self, app: &App, sources: Vec<Descriptor>) -> Result<(), ApiError>;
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

/// A tool list costs an editor's model tokens at every turn, so by default only a host that serves
/// the bridge lists more than three.
pub(crate) fn tool_exposure(app: &App) -> ToolExposure {
    let default = match app.store() {
        Some(_) => ToolExposure::Direct,
        None => ToolExposure::Minimal,
    };
    app.settings().mcp_tool_exposure.unwrap_or(default)
}
