//! Request bodies, within the limits on size and depth.

use std::time::Instant;

use axum::body::{Body, Bytes, HttpBody};
use axum::http::StatusCode;
use futures_util::StreamExt;
use pontoon_engine::settings::Limits;
use serde_json::Value;

use super::ApiError;

/// A whole body gets this many times `limits.stall`, or a byte now and then would keep it open.
const STALLS_IN_A_BODY: u32 = 10;

/// Most clients read no reply until they have sent everything, so a body of up to this many times
/// the limit is read and thrown away. Hanging up would hide the refusal from them.
const DISCARD_FACTOR: usize = 8;

/// Reads a whole body, without a byte order mark.
pub(crate) async fn read(body: Body, limits: &Limits) -> Result<Bytes, ApiError> {
    let limit = limits.request_bytes;
    let too_large = || {
        let message =
            format!("the body is over {limit} bytes; send less, or raise `limits.request_bytes`");
        ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, "body_too_large", message)
    };
    let stalled = |_| {
        ApiError::new(
            StatusCode::REQUEST_TIMEOUT,
            "bad_request",
            "the body came too slowly; send it at once, or raise `limits.stall`",
        )
    };
    let most_read = limit.saturating_mul(DISCARD_FACTOR);
    if body.size_hint().lower() > most_read as u64 {
        return Err(too_large());
    }
    let (mut chunks, mut kept, mut seen) = (body.into_data_stream(), Vec::new(), 0);
    let (started, stall) = (Instant::now(), limits.stall.0);
    let timeout = || {
        stall
            .saturating_mul(STALLS_IN_A_BODY)
            .saturating_sub(started.elapsed())
            .min(stall)
    };
    while let Some(chunk) = tokio::time::timeout(timeout(), chunks.next())
        .await
        .map_err(stalled)?
    {
        let chunk = chunk.map_err(|_| ApiError::bad_request("the body was cut short"))?;
        seen += chunk.len();
        if seen <= limit {
            kept.extend_from_slice(&chunk);
        } else if seen > most_read {
            break;
        }
    }
    if seen > limit {
        return Err(too_large());
    }
    if depth(&kept) > limits.json_depth {
        return Err(invalid_json(format!(
            "the body is nested more than {} deep; flatten it, or raise `limits.json_depth`",
            limits.json_depth
        )));
    }
    let start = if kept.starts_with("\u{feff}".as_bytes()) {
        3
    } else {
        0
    };
    Ok(Bytes::from(kept).slice(start..))
}

/// A body is JSON whatever its `Content-Type`, and an empty one is `{}`.
pub(crate) fn json(body: &[u8]) -> Result<Value, ApiError> {
    if body.trim_ascii().is_empty() {
        return Ok(Value::Object(Default::default()));
    }
    serde_json::from_slice(body)
        .map_err(|error| invalid_json(format!("the body is not JSON: {error}")))
}

fn invalid_json(message: String) -> ApiError {
    ApiError::new(StatusCode::BAD_REQUEST, "invalid_json", message)
}

/// How deeply JSON text nests, found without building anything.
fn depth(json: &[u8]) -> usize {
    let (mut open, mut deepest, mut in_string) = (0_usize, 0, false);
    let mut bytes = json.iter();
    while let Some(byte) = bytes.next() {
        match (byte, in_string) {
            (b'"', _) => in_string = !in_string,
            (b'\\', true) => _ = bytes.next(),
            (b'[' | b'{', false) => open += 1,
            (b']' | b'}', false) => open = open.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(open);
    }
    deepest
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn depth_ignores_what_is_inside_strings(
            levels in prop::collection::vec((any::<bool>(), r#"[\[\]{}"\\a]{0,6}"#), 0..12),
        ) {
            let nested = levels.iter().fold(Value::Null, |inner, (is_list, text)| match is_list {
                true => json!([text, inner]),
                false => json!({text: inner}),
            });
            prop_assert_eq!(depth(nested.to_string().as_bytes()), levels.len());
        }
    }
}
