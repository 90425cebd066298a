//! What every request passes, in order: origin, preflight, public page, `Host`, token, rate, body limits.

use axum::body::{Body, HttpBody};
use axum::extract::{DefaultBodyLimit, Request};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use pontoon_engine::Caller;

use super::address::{ip_of, without_port};
use super::app::CheckedSettings;
use super::clients::{Client, tokens_unavailable};
use super::{ApiError, App, Next, body, is_loopback};

const METHODS: HeaderValue = HeaderValue::from_static("GET, POST, PUT, DELETE, OPTIONS");
const HEADERS: HeaderValue = HeaderValue::from_static(
    "authorization, content-type, A2A-Version, x-request-id, x-trace-id, \
     mcp-protocol-version, mcp-session-id, mcp-method, mcp-name, last-event-id",
);

/// Marks the refusal of a request because the store could not say whether a token is necessary.
#[derive(Clone, Copy)]
pub(crate) struct StoreUnreadable;

/// The requests that an edge wants some of the guards to let pass.
#[derive(Clone, Copy)]
pub(crate) struct Exemptions {
    /// Needs no token, and may come by any host name.
    pub is_public: fn(&Request) -> bool,
    /// Does not count against a token's rate.
    pub is_unmetered: fn(&Request) -> bool,
}

impl Exemptions {
    pub const NONE: Self = Self {
        is_public: |_| false,
        is_unmetered: |_| false,
    };
}

/// Passes a request to `next`, if the guards admit it.
pub(crate) async fn guard(
    app: &App,
    exemptions: Exemptions,
    mut request: Request,
    next: impl Next,
) -> Response {
    // The guards apply the operator's own limit.
    DefaultBodyLimit::disable().apply(&mut request);
    let lookup = app.look_for_named_tokens().await;
    let checked = app.checked();
    let origin = request.headers().get(header::ORIGIN).cloned();
    // SDKs add headers of their own. It is the origin that decides who may call, not these.
    let wanted = request
        .headers()
        .get(header::ACCESS_CONTROL_REQUEST_HEADERS)
        .and_then(|wanted| {
            HeaderValue::from_bytes(&[HEADERS.as_bytes(), b", ", wanted.as_bytes()].concat()).ok()
        });
    let is_foreign = Page::of(app, &checked, request.headers()) == Some(Page::Foreign);
    let mut response = if is_foreign {
        let message = "this origin may not call the host; add it to `server.allowed_origins`";
        origin_not_allowed(message).into_response()
    } else {
        let admitted = admit(app, &checked, exemptions, lookup, request, next);
        admitted.await.into_response()
    };
    let is_unauthorized = response.status() == StatusCode::UNAUTHORIZED;
    let headers = response.headers_mut();
    headers.append(header::VARY, HeaderValue::from_static("Origin"));
    headers.insert(
        header::X_CONTENT_TYPE_OPTIONS,
        HeaderValue::from_static("nosniff"),
    );
    if is_unauthorized {
        headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    headers.insert(
        header::ACCESS_CONTROL_ALLOW_HEADERS,
        wanted.unwrap_or(HEADERS),
    );
    headers.insert(header::ACCESS_CONTROL_ALLOW_METHODS, METHODS);
    if let Some(origin) = origin.filter(|_| !is_foreign) {
        headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
        headers.insert(
            header::ACCESS_CONTROL_EXPOSE_HEADERS,
            HeaderValue::from_static("mcp-session-id, retry-after"),
        );
    }
    response
}

async fn admit(
    app: &App,
    checked: &CheckedSettings,
    exemptions: Exemptions,
    lookup: pontoon_plugin_api::Result<()>,
    request: Request,
    next: impl Next,
) -> Result<Response, ApiError> {
    if request.method() == Method::OPTIONS {
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    if (exemptions.is_public)(&request) {
        return Ok(next(request).await);
    }
    if !app.demands_token() && !allows_host(checked, request.headers()) {
        let message = "the host does not answer to this name; add it to `server.allowed_hosts`, or set `server.token` or `server.public_url`";
        return Err(host_not_allowed(message));
    }
    if let Err(error) = lookup {
        // The cause may name the database, and this client may be a stranger.
        tracing::error!(
            "clients are refused, since the store may hold named tokens and cannot be read: \
             {error}; to serve without tokens, set `server.require_token = false`"
        );
        let mut refusal = tokens_unavailable().into_response();
        refusal.extensions_mut().insert(StoreUnreadable);
        return Ok(refusal);
    }
    let client = Client::identify(app, checked, request.headers()).await?;
    let caller = client.caller(app);
    let mut response = serve(
        app,
        checked,
        exemptions,
        client,
        caller.clone(),
        request,
        next,
    )
    .await
    .into_response();
    // For the audit log, which is outside the guards.
    response.extensions_mut().insert(caller);
    Ok(response)
}

/// Answers a client whose token is good, if its limits allow.
async fn serve(
    app: &App,
    checked: &CheckedSettings,
    exemptions: Exemptions,
    client: Client,
    mut caller: Caller,
    mut request: Request,
    next: impl Next,
) -> Result<Response, ApiError> {
    let metered = client
        .token
        .as_ref()
        .filter(|_| !(exemptions.is_unmetered)(&request));
    if let Some(token) = metered {
        app.allowances.spend(token)?;
    }
    if !request.body().is_end_stream() {
        let settings = app.engine.settings();
        let bytes = body::read(std::mem::take(request.body_mut()), &settings.limits).await?;
        if let Some(token) = metered
            && let Err(spent) = Box::pin(app.engine.require_budget(token)).await
            && !may_follow_up(request.uri().path(), &bytes)
        {
            return Err(spent.into());
        }
        *request.body_mut() = Body::from(bytes);
    }
    // A page on loopback may be any development server, running any package, so it may only read.
    if let Some(Page::Loopback | Page::Foreign) = Page::of(app, checked, request.headers()) {
        caller.rights = caller.rights.write(false).agents(false);
        // Not even the one that writes the bridge's answers.
        caller.rights.only_agents = Some(Vec::new());
    }
    request.extensions_mut().insert(caller);
    request.extensions_mut().insert(client.clone());
    let mut response = next(request).await;
    let media_type = response.headers().get(header::CONTENT_TYPE);
    if !media_type.is_some_and(|it| it.as_bytes().starts_with(b"text/event-stream")) {
        return Ok(response);
    }
    // Otherwise nginx holds events back until its buffer is full.
    let unbuffered = HeaderValue::from_static("no");
    response
        .headers_mut()
        .insert("x-accel-buffering", unbuffered);
    Ok(client.until_revoked(app, response))
}

/// Whether a request may only read or cancel a run, which a spent budget must not prevent. One route
/// serves all of JSON-RPC, so work that it starts is refused where it reaches an adapter.
fn may_follow_up(path: &str, sent: &[u8]) -> bool {
    path.ends_with(":cancel")
        || path.ends_with(":subscribe")
        || body::json(sent).is_ok_and(|it| it["jsonrpc"].is_string())
}

/// Refuses every web page but the host's own. A client that is no page sends no `Origin`.
pub(crate) fn require_own_page(app: &App, headers: &HeaderMap) -> Result<(), ApiError> {
    match Page::of(app, &app.checked(), headers) {
        None | Some(Page::Own) => Ok(()),
        Some(_) => Err(origin_not_allowed(
            "other pages may not change the settings; use this host's /settings",
        )),
    }
}

fn origin_not_allowed(message: &str) -> ApiError {
    ApiError::forbidden(message).coded("origin_not_allowed")
}

pub(crate) fn host_not_allowed(message: &str) -> ApiError {
    ApiError::forbidden(message).coded("host_not_allowed")
}

/// The web page that a request comes from.
#[derive(PartialEq)]
enum Page {
    Own,
    /// In `server.allowed_origins`.
    Listed,
    Loopback,
    Foreign,
}

impl Page {
    fn of(app: &App, checked: &CheckedSettings, headers: &HeaderMap) -> Option<Self> {
        let origin = headers.get(header::ORIGIN)?;
        let authority = web_authority(origin);
        let is_host =
            (authority.zip(host(headers))).is_some_and(|(a, b)| a.eq_ignore_ascii_case(b));
        let is_own = match &checked.public_url {
            // `Host` has no scheme, so it would let a page on plain HTTP pass for the public one.
            Some(url) => url.origin == *origin || is_host && allows_host(checked, headers),
            None => is_host && (app.demands_token() || allows_host(checked, headers)),
        };
        Some(match authority {
            _ if is_own => Self::Own,
            _ if checked.origins.iter().any(|listed| listed == origin) => Self::Listed,
            Some(authority) if is_loopback(without_port(authority)) => Self::Loopback,
            _ => Self::Foreign,
        })
    }
}

/// The authority of an http or https origin.
fn web_authority(origin: &HeaderValue) -> Option<&str> {
    let (scheme, authority) = origin.to_str().ok()?.split_once("://")?;
    let is_plain = !authority.contains(['/', '\\', '@', '?', '#']);
    (is_plain && matches!(scheme, "http" | "https")).then_some(authority)
}

/// A page on any site can point its own name at this machine, so only known names are served.
fn allows_host(checked: &CheckedSettings, headers: &HeaderMap) -> bool {
    // Browsers always send one.
    let Some(host) = host(headers) else {
        return !headers.contains_key(header::HOST);
    };
    let (name, settings) = (without_port(host), &checked.settings);
    let is_named =
        |known: &String| known.eq_ignore_ascii_case(name) || known.eq_ignore_ascii_case(host);
    is_loopback(name)
        || settings
            .allowed_hosts
            .iter()
            .chain([&settings.host])
            .any(is_named)
        || (ip_of(name).is_some() && !is_loopback(&settings.host))
}

pub(crate) fn host(headers: &HeaderMap) -> Option<&str> {
    headers.get(header::HOST)?.to_str().ok()
}
