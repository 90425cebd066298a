//! What the edges that speak MCP have in common.

use pontoon_plugin_api::{Error, ErrorKind};
use rmcp::model::{CacheScope, ErrorData};
use rmcp::transport::StreamableHttpServerConfig;

/// Lists differ by caller, and change whenever a plugin or a page does.
pub(crate) const NOT_CACHED: (Option<u64>, Option<CacheScope>) =
    (Some(0), Some(CacheScope::Private));

pub(crate) fn protocol_error(error: Error) -> ErrorData {
    match error.kind {
        ErrorKind::InvalidRequest | ErrorKind::NotFound | ErrorKind::Denied => {
            ErrorData::invalid_params(error.to_string(), None)
        }
        _ => ErrorData::internal_error(error.to_string(), None),
    }
}

/// Without sessions any replica can answer. `Host`, origin and size are the guards' business.
pub(crate) fn stateless() -> StreamableHttpServerConfig {
    StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(usize::MAX)
        .disable_allowed_hosts()
}
