//! What the bridge's settings routes save, as changes to Pontoon's own saved settings.

use pontoon_plugin_api::{Object, async_trait};
use pontoon_server::bridge::{
    ACP_ADAPTER, Descriptor, Overview, Patch, RuntimeConnection, Saved, SettingsStore,
};
use pontoon_server::{ApiError, App};

use super::keys::{self, IDENTITY, Key, PREFIX, PROFILE, RUNTIME_ADAPTER};
use super::runtimes;
use crate::config::Layer;
use crate::saved::{Change, LiveSettings};

#[async_trait]
impl SettingsStore for LiveSettings {
    fn runtime(&self) -> RuntimeConnection {
        self.current().connection.clone()
    }

    fn labels(&self, id: &str) -> Object {
        let current = self.current();
        current.source_labels.get(id).cloned().unwrap_or_default()
    }

    async fn overview(&self) -> Overview {
        let current = self.settled().await;
        let saved = |key| current.find(key, &[Layer::Saved]).map(|it| it.0);
        Overview {
            revision: current.revision.clone(),
            runtimes: runtimes::changeable(&current),
            saved_host: saved("server.host"),
            saved_port: saved("server.port"),
            token_origin: current.operators_origin("server.token"),
        }
    }

    async fn save_runtime(&self, app: &App, name: &str, patch: Patch) -> Result<Saved, ApiError> {
        runtimes::save(self, app, name, patch).await
    }

    async fn save_config(&self, app: &App, given: Patch) -> Result<Saved, ApiError> {
        let mut patch = keys::check_all(&given.values).map_err(ApiError::invalid_settings)?;
        let uses_acp_agent = self.runtime().uses_acp_agent;
        // A client may send back what is in force, but even that is not saved: it starts a program.
        if patch
            .get(RUNTIME_ADAPTER)
            .is_some_and(|it| it == ACP_ADAPTER)
        {
            if !uses_acp_agent {
                return Err(ApiError::invalid_settings(format!(
                    "`{RUNTIME_ADAPTER}`: a request cannot make the host start a program; set {PREFIX}RUNTIME_ADAPTER where it starts"
                )));
            }
            patch.shift_remove(RUNTIME_ADAPTER);
        }
        let mut saved = Saved::default();
        for name in keys::NOT_BY_REQUEST {
            if patch.shift_remove(name).is_some() {
                (saved.warnings).push(format!(
                    "`{name}` was not saved; set it where the host starts"
                ));
            }
        }
        // A new profile brings its own names.
        let identity = IDENTITY.into_iter().filter(|_| patch.contains_key(PROFILE));
        let mut values: Object = identity.map(|name| (name.into(), "".into())).collect();
        values.extend(patch.clone());
        values.retain(|name, _| name != RUNTIME_ADAPTER || uses_acp_agent);
        let changes = values
            .iter()
            .filter_map(|(name, value)| Some(Key::named(name)?.changes(value)));
        let reset = given
            .reset
            .iter()
            .filter(|it| ["host", "port"].contains(&it.as_str()));
        let reset = reset.map(|name| Change::new(&format!("server.{name}"), None));
        let changes = changes.flatten().chain(reset).collect();
        let is_shared = self.save(app, changes, given.revision.as_deref()).await?;

        let running = app.settings();
        let port = app.address().map_or(running.port, |address| address.port());
        for (name, value) in patch {
            let mut settings = Key::named(&name).into_iter().flat_map(|key| key.settings);
            if let Some(above) = settings.find_map(|setting| self.overrider(setting, &value)) {
                let warning = format!("{above} overrides the saved `{name}`");
                if is_shared {
                    saved.warnings.push(warning);
                    continue;
                }
                saved.warnings.push(format!("after a restart, {warning}"));
            }
            if (name == "host" && value != *running.host) || (name == "port" && value != port) {
                saved.restart_required.push(name);
            } else {
                saved.applied.push(name);
            }
        }
        Ok(saved)
    }

    async fn save_sources(
        &self,
        app: &App,
        sources: Vec<Descriptor>,
        revision: Option<&str>,
    ) -> Result<(), ApiError> {
        self.save_registry(app, &sources, revision).await
    }
}
