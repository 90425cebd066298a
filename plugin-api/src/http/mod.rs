//! An HTTP client that keeps the host's egress policy and size limit. Needs the `http` feature.
//!
//! It follows no redirects, and its errors never hold a URL, a body or a header's value, so they
//! can be returned as they are. Only a [`Complaint`] keeps a server's words, for the operator.
//! It has no timeout once connected: the host ends a call by dropping
//! its future, which covers the body too.
//!
//! ```
//! use pontoon_plugin_api::http::{self, Client};
//! use pontoon_plugin_api::prelude::*;
//!
//! async fn titles(client: &Client, endpoint: &Endpoint) -> Result<Vec<String>> {
//!     let url = http::join(&http::parse_url(&endpoint.url)?, &["titles"]);
//!     client.get(url).egress(&endpoint.egress).send().await?.json().await
//! }
//! ```
//!
//! `HTTP_PROXY`, `HTTPS_PROXY`, `ALL_PROXY` and `NO_PROXY` are honoured, except for loopback and
//! for a request that is held to a policy.

mod address;
mod complaint;
mod egress;
mod models;
mod pool;
mod request;
mod response;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use address::{join, parse_url};
pub use complaint::{Complaint, fetch};
pub use models::{blame_unlisted, briefly, unchosen_model, unlisted_model};
use pool::{Lane, Pools};
pub use request::{Headers, Request};
use reqwest::Method;
pub use response::{Events, Response};
#[doc(no_inline)]
pub use url::Url;

use crate::Setup;

/// For a [`Setup`] that names no limit.
const DEFAULT_REPLY_LIMIT: usize = 16 << 20;

/// Makes requests over pooled connections, which its clones share.
///
/// Making one costs nothing: root certificates are loaded by the first https request.
#[derive(Clone)]
pub struct Client {
    who: &'static str,
    limit: usize,
    pools: Arc<Pools>,
}

impl Client {
    /// A client whose errors call the other side `who`, such as "the model server".
    pub fn new(who: &'static str, setup: &Setup) -> Self {
        let limit = if setup.reply_limit == 0 {
            DEFAULT_REPLY_LIMIT
        } else {
            setup.reply_limit
        };
        Self {
            who,
            limit,
            pools: Arc::new(Pools::new(pool::system_lookup())),
        }
    }

    /// The pool for an address that the operator wrote, for a library that makes its own requests.
    /// It follows no redirects, but its errors may hold the URL, and it keeps no size limit.
    pub async fn pool_for(&self, url: &Url) -> crate::Result<reqwest::Client> {
        address::require_http(url)?;
        let lane = Lane::of_configured(url);
        self.pools
            .client(lane, url.scheme() == "https")
            .await
            .cloned()
    }

    /// Starts a GET request.
    pub fn get(&self, url: Url) -> Request<'_> {
        Request::new(self, Method::GET, url)
    }

    /// Starts a POST request.
    pub fn post(&self, url: Url) -> Request<'_> {
        Request::new(self, Method::POST, url)
    }

    /// Starts a DELETE request.
    pub fn delete(&self, url: Url) -> Request<'_> {
        Request::new(self, Method::DELETE, url)
    }
}
