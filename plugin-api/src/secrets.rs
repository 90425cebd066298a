//! Takes known secrets out of text.

use std::borrow::Cow;

/// Hiding anything shorter would garble ordinary words.
const SHORTEST: usize = 6;
const SCHEMES: [&str; 3] = ["bearer", "basic", "token"];
const NAME_ENDINGS: [&str; 7] = [
    "key",
    "token",
    "secret",
    "password",
    "authorization",
    "cookie",
    "credentials",
];

/// A set of secrets to hide. The host hides those in the settings; an adapter uses this for any
/// that it gets elsewhere.
#[derive(Clone, Default)]
pub struct Secrets(Vec<String>);

impl Secrets {
    /// What is shown in a secret's place.
    pub const MASK: &str = "[hidden]";

    /// An empty set.
    pub const fn new() -> Self {
        Self(Vec::new())
    }

    /// Whether the name of a setting or a variable says that its value is a secret.
    pub fn is_secret_name(name: &str) -> bool {
        let name = name.to_lowercase();
        NAME_ENDINGS.iter().any(|ending| name.ends_with(ending))
    }

    /// Adds one, unless it is under six bytes long.
    pub fn add(&mut self, secret: &str) {
        // The credential of a header is often repeated without its scheme.
        let secret = match secret.split_once(' ') {
            Some((scheme, rest)) if SCHEMES.iter().any(|it| it.eq_ignore_ascii_case(scheme)) => {
                rest
            }
            _ => secret,
        };
        if secret.len() >= SHORTEST && !self.0.iter().any(|known| known == secret) {
            self.0.push(secret.to_owned());
            // One secret may contain another.
            self.0.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        }
    }

    /// The text with each of them masked.
    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut text = Cow::Borrowed(text);
        for secret in &self.0 {
            if text.contains(secret) {
                text = text.replace(secret, Self::MASK).into();
            }
        }
        text
    }
}
