//! Who a request comes from, by its bearer token, and whether it may call now. See `docs/reference/authentication.md`.

use std::time::Duration;

use axum::body::Body;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::Response;
use futures_util::StreamExt;
use pontoon_engine::Caller;
use pontoon_engine::tokens::{self, Scope, Token};
use pontoon_plugin_api::Context;
use subtle::ConstantTimeEq;

use super::app::CheckedSettings;
use super::{ApiError, App};

/// How often an open stream's token is looked up again.
const RECHECK: Duration = Duration::from_secs(2);

/// The guards put one in each request, beside its [`Caller`].
#[derive(Clone)]
pub(crate) struct Client {
    /// Unset for the holder of `server.token`, and on a host that demands no token.
    pub token: Option<Token>,
    /// It was let in only because no token was necessary.
    is_anonymous: bool,
}

/// The host, for a client that may see and change how it is set up.
pub(crate) struct Administrator(pub App);

/// The host, and the context for a call by this request's client.
pub(crate) struct ClientCall(pub App, pub Context);

impl Client {
    pub async fn identify(
        app: &App,
        checked: &CheckedSettings,
        headers: &HeaderMap,
    ) -> Result<Self, ApiError> {
        let sent = bearer(headers);
        let own = checked.token.as_deref().zip(sent);
        if own.is_some_and(|(own, sent)| sent.ct_eq(own.as_bytes()).into()) {
            return Ok(Self {
                token: None,
                is_anonymous: false,
            });
        }
        let named = sent.and_then(|it| str::from_utf8(it).ok());
        let Some(secret) = named.filter(|it| tokens::is_named(it)) else {
            // Some clients insist on sending a key, whether or not one is needed.
            if !checked.settings.demands_token(app.has_had_named_tokens()) {
                return Ok(Self {
                    token: None,
                    is_anonymous: true,
                });
            }
            return Err(unauthorized(
                "send a token of this host as `Authorization: Bearer TOKEN`",
            ));
        };
        // The cause may name the database, and this client is still a stranger.
        let found = Box::pin(app.engine.token_for(secret))
            .await
            .map_err(|error| {
                tracing::error!("a token cannot be checked: {error}");
                tokens_unavailable()
            })?;
        let token = found.ok_or_else(|| {
            unauthorized("this token is unknown or revoked; ask the operator for another")
        })?;
        if token.grant.has_expired() {
            return Err(unauthorized(
                "this token has expired; ask the operator for another",
            ));
        }
        Ok(Self {
            token: Some(token),
            is_anonymous: false,
        })
    }

    pub fn caller(&self, app: &App) -> Caller {
        let mut caller = app.caller("http");
        if let Some(token) = &self.token {
            caller.name = token.caller_name();
            caller.rights = token.grant.rights(&caller.rights);
        }
        caller
    }

    pub fn administers(&self) -> bool {
        let token = self.token.as_ref();
        token.is_none_or(|it| it.grant.has(Scope::Admin))
    }

    /// A stream may stay open for days, so it ends when its client would no longer be let in.
    pub fn until_revoked(self, app: &App, stream: Response) -> Response {
        if self.token.is_none() && !self.is_anonymous {
            return stream;
        }
        let app = app.clone();
        let revoked = async move {
            loop {
                tokio::time::sleep(RECHECK).await;
                let (client, app) = (self.clone(), app.clone());
                // Were it part of the stream, a stalled reader would hold a connection to the store.
                let lookup = tokio::spawn(async move { client.is_locked_out(&app).await });
                if matches!(lookup.await, Ok(Ok(true))) {
                    return;
                }
            }
        };
        stream.map(|body| Body::from_stream(body.into_data_stream().take_until(revoked)))
    }

    async fn is_locked_out(&self, app: &App) -> pontoon_plugin_api::Result<bool> {
        match &self.token {
            Some(token) => app.engine.has_lapsed(token).await,
            None => app
                .look_for_named_tokens()
                .await
                .map(|()| app.demands_token()),
        }
    }
}

impl FromRequestParts<App> for Administrator {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, ApiError> {
        let client = parts.extensions.get::<Client>();
        if client.is_some_and(Client::administers) {
            return Ok(Self(app.clone()));
        }
        Err(ApiError::forbidden(
            "this token may not administer the host; use one with the scope `admin`",
        ))
    }
}

impl FromRequestParts<App> for ClientCall {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, ApiError> {
        let caller = parts.extensions.get::<Caller>();
        let caller = caller.ok_or_else(|| ApiError::internal("the request has no caller"))?;
        Ok(Self(app.clone(), app.engine.context(caller)))
    }
}

pub(crate) fn tokens_unavailable() -> ApiError {
    let message = "tokens cannot be checked now; the operator's log says why";
    ApiError::unavailable(message)
}

fn unauthorized(message: &str) -> ApiError {
    ApiError::new(StatusCode::UNAUTHORIZED, "bridge_unauthorized", message)
}

fn bearer(headers: &HeaderMap) -> Option<&[u8]> {
    let sent = headers.get(header::AUTHORIZATION)?;
    let (scheme, token) = sent.as_bytes().split_at_checked(7)?;
    scheme
        .eq_ignore_ascii_case(b"bearer ")
        .then(|| token.trim_ascii())
}
