//! The authorisation code flow, with the redirect caught on loopback.

use std::net::Ipv4Addr;
use std::time::Duration;

use axum::Router;
use axum::http::Uri;
use axum::routing::get;
use pontoon_plugin_api::http::Url;
use pontoon_plugin_api::prelude::*;
use rmcp::transport::auth::{AuthError, AuthorizationRequest, AuthorizationSession};
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot};
use tokio_util::task::AbortOnDropHandle;

use super::Tokens;
use crate::settings::Config;

/// Lets the browser have its page before the listener goes.
const LAST_REPLY: Duration = Duration::from_millis(200);

pub(crate) async fn login(cx: &Context, config: &Config, url: &Url) -> Result<()> {
    let (settings, tokens) = (&config.settings.oauth, Tokens::new(config, url));
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, settings.port))
        .await
        .map_err(|error| {
            Error::unavailable(format!(
                "the port for the redirect cannot be opened: {error}"
            ))
            .hint("change `oauth.port`")
        })?;
    let origin = format!("http://{}", listener.local_addr().map_err(Error::failed)?);
    let redirect = format!("{origin}/callback");

    let (mut manager, store) = tokens.manager().await.map_err(failed)?;
    manager.set_metadata(manager.resolve_metadata().await.map_err(failed)?.metadata);
    let mut request = AuthorizationRequest::new(&redirect);
    request.scopes = match settings.scopes.as_slice() {
        [] => manager.select_scopes(None, &[]),
        given => given.to_vec(),
    };
    (request.client_id, request.client_secret) =
        (settings.client_id.clone(), settings.client_secret.clone());
    if request.client_id.is_none() {
        // Done here, and not by the session, because a secret that it gives must be kept.
        let scopes: Vec<_> = request.scopes.iter().map(String::as_str).collect();
        let client = manager.register_client("Pontoon", &redirect, &scopes).await.map_err(|error| {
            failed(error).hint("if the server takes OAuth, register a client with it, and set `oauth.client_id` and `oauth.port`")
        })?;
        (request.client_id, request.client_secret) = (Some(client.client_id), client.client_secret);
    }
    let secret = request.client_secret.clone();
    let session = AuthorizationSession::new(manager, request)
        .await
        .map_err(|(_, it)| failed(it))?;
    let page = Url::parse(session.get_authorization_url()).map_err(Error::bad_reply)?;

    let (visits, mut visited) = mpsc::channel(1);
    let callback = async move |uri: Uri| {
        let (reply, replied) = oneshot::channel::<&'static str>();
        let _ = visits.send((uri, reply)).await;
        replied
            .await
            .unwrap_or("This is not the login that Pontoon waits for.")
    };
    let router = Router::new().route("/callback", get(callback));
    let _serving =
        AbortOnDropHandle::new(tokio::spawn(axum::serve(listener, router).into_future()));
    cx.emit(Event::text(page.as_str())).await;

    while let Some((uri, reply)) = visited.recv().await {
        // Any page in the browser can visit this port, and must not end the login.
        let visit = Url::parse(&format!("{origin}{uri}")).ok();
        let Some(visit) = visit.filter(|it| parameter(it, "state") == parameter(&page, "state"))
        else {
            continue;
        };
        let finish = async {
            if let Some(reason) =
                parameter(&visit, "error_description").or(parameter(&visit, "error"))
            {
                return Err(AuthError::AuthorizationFailed(reason));
            }
            session.handle_callback_url(visit.as_str()).await?;
            let _lock = tokens.lock().await?;
            tokens.save(&store, secret).await.map(drop)
        };
        let outcome = finish.await.map_err(failed);
        let _ = reply.send(match outcome {
            Ok(()) => "Pontoon is logged in. You can close this page.",
            Err(_) => "The login failed. The terminal says why.",
        });
        tokio::time::sleep(LAST_REPLY).await;
        return outcome;
    }
    Err(Error::failed("the port for the redirect was closed"))
}

fn parameter(url: &Url, name: &str) -> Option<String> {
    let found = url.query_pairs().find(|(key, _)| key == name);
    found.map(|(_, value)| value.into())
}

fn failed(error: AuthError) -> Error {
    Error::new(ErrorKind::Unauthorized, "the login failed").upstream(&error.to_string())
}
