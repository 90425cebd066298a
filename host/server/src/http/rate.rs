//! Holds each named token to its rate.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use axum::http::StatusCode;
use pontoon_engine::tokens::{Allowance, Token};

use super::error::ApiError;

/// What each token has left of its rate, in this process.
#[derive(Default)]
pub(crate) struct Allowances(Mutex<HashMap<String, Allowance>>);

impl Allowances {
    /// Counts a request against the token's rate.
    pub fn spend(&self, token: &Token) -> Result<(), ApiError> {
        let Some(rate) = token.grant.rate else {
            return Ok(());
        };
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let (name, now) = (token.caller_name(), Instant::now());
        if !all.contains_key(&name) {
            // Otherwise revoked tokens would stay for good.
            all.retain(|_, allowance| !allowance.is_full(now));
        }
        let allowance = all.entry(name).or_insert_with(|| Allowance::full(now));
        allowance.spend(rate, now).map_err(|wait| {
            let seconds = wait.as_secs() + u64::from(wait.subsec_nanos() > 0);
            let message =
                format!("this token has used its rate of {rate}; try again in {seconds} s");
            let status = StatusCode::TOO_MANY_REQUESTS;
            let mut error = ApiError::new(status, "rate_limit_exceeded", message);
            error.retry_after = Some(seconds);
            error
        })
    }
}
