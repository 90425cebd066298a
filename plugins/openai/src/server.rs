//! The server's address and credentials.

use pontoon_plugin_api::http::{self, Client, Headers, Request, Url};
use pontoon_plugin_api::prelude::*;
use serde::Serialize;

use crate::Settings;

pub struct Server {
    client: Client,
    headers: Headers,
    /// Where OpenAI's routes are.
    pub base: Url,
    /// The same without `/v1`, where Ollama and llama.cpp have routes of their own.
    pub root: Url,
}

impl Server {
    pub fn new(settings: &Settings, setup: &Setup) -> Result<Self> {
        let given = http::parse_url(&settings.base_url)?;
        let path = ["/", "/chat/completions", "/responses", "/embeddings"]
            .iter()
            .fold(given.path(), |path, end| path.trim_end_matches(end));
        let at = |path| {
            let mut url = given.clone();
            url.set_path(path);
            url
        };
        Ok(Self {
            client: Client::new("the model server", setup),
            headers: Headers::with_credentials(settings.api_key.as_deref(), &settings.headers)?,
            base: at(path),
            root: at(path.trim_end_matches("/v1")),
        })
    }

    pub fn get(&self, under: &Url, route: &[&str]) -> Request<'_> {
        let request = self.client.get(http::join(under, route));
        request.headers(&self.headers)
    }

    pub fn post(&self, under: &Url, route: &[&str], body: &impl Serialize) -> Request<'_> {
        let request = self.client.post(http::join(under, route));
        request.headers(&self.headers).json(body)
    }
}
