//! Keeps every secret that the host has read out of its logs and errors, even when a plugin or an
//! upstream server repeats one.

use std::borrow::Cow;
use std::sync::Mutex;

use pontoon_plugin_api::Error;

use crate::lock;

pub const MASK: &str = "[hidden]";

/// Hiding anything shorter would garble ordinary words.
const SHORTEST: usize = 6;

static KNOWN: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// Whether a setting's name says that its value is a secret.
pub fn is_secret_key(key: &str) -> bool {
    let key = key.to_lowercase();
    let endings = [
        "key",
        "token",
        "secret",
        "password",
        "authorization",
        "cookie",
        "credentials",
    ];
    endings.iter().any(|ending| key.ends_with(ending))
}

pub fn remember(secret: &str) {
    let mut known = lock(&KNOWN);
    // The credential of a header is often repeated without its scheme.
    let secret = secret.strip_prefix("Bearer ").unwrap_or(secret);
    if secret.len() >= SHORTEST && !known.iter().any(|known| known == secret) {
        known.push(secret.to_owned());
        // One secret may contain another.
        known.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    }
}

pub fn redact(text: &str) -> Cow<'_, str> {
    lock(&KNOWN)
        .iter()
        .fold(Cow::Borrowed(text), |text, secret| {
            if text.contains(secret) {
                text.replace(secret, MASK).into()
            } else {
                text
            }
        })
}

pub fn redact_error(mut error: Error) -> Error {
    error.message = redact(&error.message).into_owned();
    error.hint = error.hint.map(|hint| redact(&hint).into_owned());
    error
}
