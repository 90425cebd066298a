//! The runtimes that the console may add, change and remove: the bridge's, and others like it.

use pontoon_server::bridge::{Patch, Saved};
use pontoon_server::{ApiError, App};

use super::ADAPTER;
use super::keys::{self, Key, OF_RUNTIME};
use crate::config::Layer;
use crate::saved::{Change, Current, LiveSettings};

/// A request does not choose a name freely, or it could take one to which a variable gives a key.
const PREFIX: &str = "model-";

fn is_changeable(current: &Current, name: &str) -> bool {
    let is_numbered = name
        .strip_prefix(PREFIX)
        .is_some_and(|it| it.parse::<u16>().is_ok());
    name == ADAPTER
        || is_numbered
            && current
                .operators_origin(&format!("adapters.{name}"))
                .is_none()
}

pub fn changeable(current: &Current) -> Vec<String> {
    let adapters = current.find("adapters", Layer::ALL).map(|it| it.0);
    let names = adapters
        .iter()
        .filter_map(|it| it.as_object())
        .flat_map(|it| it.keys());
    names
        .filter(|it| is_changeable(current, it))
        .cloned()
        .collect()
}

pub async fn save(
    live: &LiveSettings,
    app: &App,
    name: &str,
    patch: Patch,
) -> Result<Saved, ApiError> {
    let current = live.current();
    if !is_changeable(&current, name) {
        let message = format!("the runtime `{name}` can be changed only where the host starts");
        return Err(ApiError::invalid_settings(message));
    }
    let values = keys::check_all(&patch.values).map_err(ApiError::invalid_settings)?;
    let (mut changes, mut saved) = (Vec::new(), Saved::default());
    for key in OF_RUNTIME.into_iter().filter_map(Key::named) {
        let is_reset = patch.reset.iter().any(|it| it == key.name);
        let Some(value) = values
            .get(key.name)
            .cloned()
            .or(is_reset.then(|| "".into()))
        else {
            continue;
        };
        let own = |setting: &str| setting.replacen(ADAPTER, name, 1);
        for change in key.changes(&value) {
            changes.push(Change::new(
                &own(&change.key),
                change.value.filter(|_| !is_reset),
            ));
        }
        let mut settings = key.settings.iter();
        let origin = settings.find_map(|it| live.overrider(&own(it), &value));
        let warning = |origin| {
            format!(
                "after a restart, {origin} overrides the saved `{}`",
                key.name
            )
        };
        saved.warnings.extend(origin.map(warning));
    }
    live.save(app, changes, patch.revision.as_deref()).await?;
    Ok(saved)
}
