//! Where a call goes, and on what terms.

use std::collections::BTreeMap;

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

/// The source that one call is for.
pub struct Target<'a> {
    pub client: &'a Client,
    pub protocol: Protocol,
    pub url: Url,
    /// Holds for every address but the origin of a configured source.
    pub egress: &'a Egress,
    /// Absent for a source given in a request.
    pub configured: Option<&'a Configured>,
}

/// A server that the operator's settings name.
#[derive(Clone)]
pub struct Configured {
    pub protocol: Protocol,
    pub url: Url,
    pub credentials: Headers,
}

impl Configured {
    pub fn new(
        protocol: Protocol,
        url: &str,
        token: Option<&str>,
        headers: &BTreeMap<String, String>,
    ) -> Result<Self> {
        let mut credentials = Headers::new();
        if let Some(token) = token.map(str::trim).filter(|token| !token.is_empty()) {
            credentials.set("authorization", &format!("Bearer {token}"))?;
        }
        for (name, value) in headers {
            credentials.set(name, value)?;
        }
        Ok(Self {
            protocol,
            url: http::parse_url(url)?,
            credentials,
        })
    }
}

/// A [`Target`] for work that outlasts one call.
#[derive(Clone)]
pub struct Server {
    pub client: Client,
    pub protocol: Protocol,
    pub url: Url,
    pub egress: Egress,
    pub configured: Option<Configured>,
}

impl Server {
    pub fn target(&self) -> Target<'_> {
        Target {
            client: &self.client,
            protocol: self.protocol,
            url: self.url.clone(),
            egress: &self.egress,
            configured: self.configured.as_ref(),
        }
    }
}

impl<'a> Target<'a> {
    pub fn to_server(&self) -> Server {
        Server {
            client: self.client.clone(),
            protocol: self.protocol,
            url: self.url.clone(),
            egress: self.egress.clone(),
            configured: self.configured.cloned(),
        }
    }

    pub fn route(&self, segments: &[&str]) -> Url {
        http::join(&self.url, segments)
    }

    pub fn get(&self, url: Url) -> Request<'a> {
        self.request(Client::get, url)
    }

    pub fn post(&self, url: Url, body: &impl Serialize) -> Request<'a> {
        self.request(Client::post, url).json(body)
    }

    pub fn delete(&self, url: Url) -> Request<'a> {
        self.request(Client::delete, url)
    }

    /// Every request starts here, and gets either the credentials or the policy.
    fn request(&self, start: fn(&'a Client, Url) -> Request<'a>, url: Url) -> Request<'a> {
        match self
            .configured
            .filter(|configured| configured.url.origin() == url.origin())
        {
            Some(configured) => start(self.client, url).headers(&configured.credentials),
            None => start(self.client, url).egress(self.egress),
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
        match (error.status, self.configured) {
            (Some(401 | 403), Some(_)) => error.hint("check its `token` and `headers`"),
            (Some(401 | 403), None) => {
                error.hint("only a source named in the settings can be given credentials")
            }
            (Some(404 | 405), _) => error.hint("check its URL and protocol"),
            _ => error,
        }
    }
}
