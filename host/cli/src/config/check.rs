//! Refuses values that have the right type but cannot work.

use anyhow::bail;
use pontoon_engine::Settings;
use pontoon_server::{ServerSettings, is_loopback, origin_of};

use super::{Loader, tree};
use crate::bridge::PREFIX;

pub(super) fn values(loader: &Loader, settings: &Settings) -> anyhow::Result<()> {
    let refuse = |key: &str, why: &str| {
        let origin = loader.origin(&tree::path(key));
        let origin = origin.as_deref().unwrap_or("the settings");
        bail!("{origin}: `{key}`{why}")
    };
    let (ask, limits) = (&settings.ask, &settings.limits);
    for (key, is_zero) in [
        ("ask.pages", ask.pages == 0),
        ("ask.passage_chars", ask.passage_chars == 0),
        ("ask.evidence_tokens", ask.evidence_tokens == 0),
        ("limits.connections", limits.connections == 0),
        ("limits.stall", limits.stall.0.is_zero()),
        ("sources.timeout", settings.sources.timeout.0.is_zero()),
        ("routing.timeout", settings.routing.timeout.0.is_zero()),
        ("store.timeout", settings.store.timeout.0.is_zero()),
        ("limits.start_timeout", limits.start_timeout.0.is_zero()),
    ] {
        if is_zero {
            return refuse(key, " must be above 0");
        }
    }
    if settings.store.lease.0.as_secs() < 1 {
        return refuse("store.lease", " must be 1s or more");
    }
    if ask.temperature < 0.0 {
        return refuse("ask.temperature", " must be 0 or more");
    }
    for listed in &settings.sources.allowed_origins {
        if let Err(error) = origin_of(listed) {
            return refuse("sources.allowed_origins", &format!(": {error}"));
        }
    }
    Ok(())
}

/// Refuses to open the host to other machines unless the operator has said so.
pub fn check_bind(
    host: &str,
    settings: &ServerSettings,
    has_named_tokens: bool,
) -> anyhow::Result<()> {
    if is_loopback(host) {
        return Ok(());
    }
    if !settings.allow_public_bind {
        bail!(
            "listening on {host} opens the host to other machines; to allow that, set \
             `server.allow_public_bind` or {PREFIX}ALLOW_PUBLIC_BIND=1"
        );
    }
    if !settings.demands_token(has_named_tokens) && !settings.allow_insecure_public_bind {
        bail!(
            "listening on {host} needs a token; set `server.token`, {PREFIX}BEARER_TOKEN or `server.require_token = true`, or do \
             without by `server.allow_insecure_public_bind` or {PREFIX}ALLOW_INSECURE_PUBLIC_BIND=1"
        );
    }
    Ok(())
}
