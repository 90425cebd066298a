//! Where a call goes, and with which credentials or policy.

use pontoon_plugin_api::http::{self, Client, Headers, Request, Url};
use pontoon_plugin_api::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Protocol {
    #[default]
    LlmwikiHttp,
    Mcp,
    A2a,
}

impl Protocol {
    pub const ALL: [Self; 3] = [Self::LlmwikiHttp, Self::Mcp, Self::A2a];

    pub fn name(self) -> &'static str {
        match self {
            Self::LlmwikiHttp => "llmwiki-http",
            Self::Mcp => "mcp",
            Self::A2a => "a2a",
        }
    }

    pub fn named(name: &str) -> Result<Self> {
        Self::ALL
            .into_iter()
            .find(|protocol| protocol.name() == name)
            .ok_or_else(|| {
                Error::invalid("the source's protocol is unknown")
                    .hint("use llmwiki-http, mcp or a2a")
            })
    }
}

/// The server that a call is for.
#[derive(Clone)]
pub struct Target {
    pub client: Client,
    pub protocol: Protocol,
    pub url: Url,
    /// Holds for every address but the origin of a configured server.
    pub egress: Egress,
    /// Set for a server that the operator's settings name, and absent for one given in a request.
    pub credentials: Option<Headers>,
}

impl Target {
    pub fn route(&self, segments: &[&str]) -> Url {
        http::join(&self.url, segments)
    }

    pub fn get(&self, url: Url) -> Request<'_> {
        self.request(Client::get, url)
    }

    pub fn post(&self, url: Url, body: &impl Serialize) -> Request<'_> {
        self.request(Client::post, url).json(body)
    }

    pub fn delete(&self, url: Url) -> Request<'_> {
        self.request(Client::delete, url)
    }

    /// Every request starts here, and gets either the credentials or the policy.
    fn request(&self, start: fn(&Client, Url) -> Request<'_>, url: Url) -> Request<'_> {
        let is_own = self.url.origin() == url.origin();
        match &self.credentials {
            Some(credentials) if is_own => start(&self.client, url).headers(credentials),
            _ => start(&self.client, url).egress(&self.egress),
        }
    }

    /// Sends a request and returns the body of its successful response.
    pub async fn fetch(&self, request: Request<'_>) -> Result<String> {
        request
            .send()
            .await
            .map_err(|error| self.advise(error))?
            .text()
            .await
    }

    pub fn advise(&self, error: Error) -> Error {
        match (error.status, &self.credentials) {
            (Some(401 | 403), Some(_)) => error.hint("check its `token` and `headers`"),
            (Some(401 | 403), None) => {
                error.hint("only a source named in the settings can be given credentials")
            }
            (Some(404 | 405), _) => error.hint("check its URL and protocol"),
            _ => error,
        }
    }
}
