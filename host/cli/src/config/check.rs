//! Refuses values that have the right type but cannot work.

use anyhow::bail;
use pontoon_engine::Settings;
use pontoon_server::origin_of;

use super::Loader;

pub(super) fn values(loader: &Loader, settings: &Settings) -> anyhow::Result<()> {
    let origin = |path: &[&str]| loader.origin(path).map_or("the settings", |(_, it)| it);
    let Settings {
        ask,
        sources,
        routing,
        limits,
        ..
    } = settings;
    for (path, is_zero) in [
        (["ask", "pages"], ask.pages == 0),
        (["ask", "passage_chars"], ask.passage_chars == 0),
        (["ask", "evidence_tokens"], ask.evidence_tokens == 0),
        (["limits", "connections"], limits.connections == 0),
        (["limits", "stall"], limits.stall.0.is_zero()),
        (["sources", "timeout"], sources.timeout.0.is_zero()),
        (["routing", "timeout"], routing.timeout.0.is_zero()),
        (["store", "timeout"], settings.store.timeout.0.is_zero()),
        (
            ["limits", "start_timeout"],
            limits.start_timeout.0.is_zero(),
        ),
    ] {
        if is_zero {
            bail!("{}: `{}` must be above 0", origin(&path), path.join("."));
        }
    }
    if settings.store.lease.0.as_secs() < 1 {
        bail!(
            "{}: `store.lease` must be 1s or more",
            origin(&["store", "lease"])
        );
    }
    if ask.temperature < 0.0 {
        bail!(
            "{}: `ask.temperature` must be 0 or more",
            origin(&["ask", "temperature"])
        );
    }
    for listed in &sources.allowed_origins {
        if let Err(error) = origin_of(listed) {
            bail!(
                "{}: `sources.allowed_origins`: {error}",
                origin(&["sources", "allowed_origins"])
            );
        }
    }
    Ok(())
}
