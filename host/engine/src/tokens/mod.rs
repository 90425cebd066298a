//! Named tokens: making, finding and revoking them. The store holds only their hashes, and is read
//! for each request, so that a change holds at once in every process that shares it.

mod grant;
mod rate;

use pontoon_plugin_api::{Error, Result};
use serde::Serialize;
use sha2::{Digest, Sha256};

pub use self::grant::{Grant, Scope};
pub use self::rate::{Allowance, Rate};
use crate::store::{Store, now};
use crate::{Engine, hex, suggest};

/// Tells a named token from any other bearer, and lets secret scanners find one.
const PREFIX: &str = "pontoon_";
const SECRET_BYTES: usize = 32;
const LONGEST_NAME: usize = 64;

#[derive(Debug, Clone, Serialize)]
pub struct Token {
    pub name: String,
    #[serde(skip)]
    pub(crate) hash: String,
    #[serde(flatten)]
    pub grant: Grant,
    /// Milliseconds since 1970.
    pub created_ms: i64,
}

impl Token {
    /// Owns its sessions. A later token of the same name may reach less, so it is another caller.
    pub fn caller_name(&self) -> String {
        let id = self.hash.get(..12).unwrap_or_default();
        format!("token:{}:{id}", self.name)
    }
}

/// Whether a bearer has the form of a named token.
pub fn is_named(bearer: &str) -> bool {
    let secret = bearer.strip_prefix(PREFIX);
    secret.is_some_and(|it| it.len() == 2 * SECRET_BYTES)
}

impl Engine {
    /// Makes a token, and returns it with the secret, which is kept nowhere.
    pub async fn add_token(&self, name: &str, grant: Grant) -> Result<(Token, String)> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "._@-".contains(c);
        if !(1..=LONGEST_NAME).contains(&name.len()) || !name.chars().all(is_plain) {
            return Err(
                Error::invalid("that is not a name for a token").hint(format!(
                    "use 1 to {LONGEST_NAME} letters, digits, dots, dashes, `_` and `@`"
                )),
            );
        }
        grant.check()?;
        let secret = format!("{PREFIX}{}", hex(&rand::random::<[u8; SECRET_BYTES]>()));
        let token = Token {
            name: name.into(),
            hash: hash(&secret),
            grant,
            created_ms: now(),
        };
        if !self.store().await?.add_token(&token).await? {
            return Err(Error::invalid(format!("there is already a token `{name}`"))
                .hint("choose another name, or revoke that one first"));
        }
        Ok((token, secret))
    }

    /// Takes back a token whose secret nobody has seen, as if it had never been made.
    pub async fn withdraw_token(&self, token: &Token) -> Result<()> {
        self.store().await?.delete_token(&token.hash).await
    }

    /// Whether a token was ever made, even if all are revoked by now. No store is made to find out.
    pub async fn has_had_tokens(&self) -> Result<bool> {
        let marker = Store::token_marker(&self.settings().store, self.environment());
        if marker.as_ref().is_some_and(|file| file.exists()) {
            return Ok(true);
        }
        let has_had = self.has_store() && self.open_store().await?.has_had_tokens().await?;
        if let Some(file) = marker.filter(|_| has_had) {
            // Where this fails, the store itself still says so.
            let _ = std::fs::write(file, "A token was made, so every client needs one.\n");
        }
        Ok(has_had)
    }

    /// In order of name.
    pub async fn tokens(&self) -> Result<Vec<Token>> {
        self.store().await?.tokens().await
    }

    /// The token that has this secret, unless it is revoked.
    pub async fn token_for(&self, secret: &str) -> Result<Option<Token>> {
        self.store().await?.token(&hash(secret)).await
    }

    /// Whether it has expired or is revoked.
    pub async fn has_lapsed(&self, token: &Token) -> Result<bool> {
        Ok(token.grant.has_expired() || self.store().await?.token(&token.hash).await?.is_none())
    }

    pub async fn revoke_token(&self, name: &str) -> Result<()> {
        if self.store().await?.revoke_token(name).await? {
            return Ok(());
        }
        let tokens = self.tokens().await?;
        // Not repeated, since the secret may have been given in its place.
        Err(Error::not_found("there is no token of that name")
            .hint(suggest(name, tokens.iter().map(|it| it.name.as_str()))))
    }
}

/// A secret of 256 random bits needs neither a salt nor a slow hash.
fn hash(secret: &str) -> String {
    hex(&Sha256::digest(secret))
}
