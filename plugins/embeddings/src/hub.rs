//! Downloads a model from Hugging Face, once.
//!
//! The `hf-hub` crate would bring the Xet client, which is larger than this plugin, for six GETs.

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use pontoon_plugin_api::HostHandle;
use pontoon_plugin_api::prelude::*;
use reqwest::{Client, Response, StatusCode};

use crate::{Settings, recipe};

const STALL: Duration = Duration::from_secs(60);
const MEGABYTE: u64 = 1 << 20;
const CURE: &str = "check `model`; without a network, set it to a folder that holds the model";

#[derive(Clone)]
pub struct Download {
    name: String,
    url: String,
    token: Option<String>,
    /// It gets this name only when it is whole.
    folder: PathBuf,
    host: HostHandle,
}

/// Clears the progress, however the download ends.
struct Progress<'a>(&'a HostHandle);

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        self.0.progress("", 0, 0);
    }
}

impl Download {
    pub fn new(settings: &Settings, setup: Setup) -> Result<Self> {
        let name = &settings.model;
        let is_part = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphanumeric())
                && part
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        if !name
            .split_once('/')
            .is_some_and(|(owner, model)| is_part(owner) && is_part(model))
        {
            return Err(Error::invalid(format!("`model` is {name:?}, which is no folder and no model's name"))
                .hint("give a folder that exists, or a name such as sentence-transformers/all-MiniLM-L6-v2"));
        }
        Ok(Self {
            url: format!(
                "{}/{name}/resolve/main",
                settings.hub_url.trim_end_matches('/')
            ),
            token: settings.hub_token.clone(),
            folder: setup.cache_dir.join(name),
            name: name.clone(),
            host: setup.host,
        })
    }

    pub fn is_done(&self) -> bool {
        self.folder.is_dir()
    }

    pub async fn probe(&self) -> Result<()> {
        self.get(&client()?, recipe::CONFIG).await.map(drop)
    }

    /// The model's folder.
    pub async fn fetch(self) -> Result<PathBuf> {
        if self.is_done() {
            return Ok(self.folder);
        }
        let parent = self.folder.parent().unwrap_or(&self.folder);
        let unwritable = |error: io::Error| {
            Error::failed(format!("cannot save the model: {error}")).hint(format!(
                "make room in {}, and let Pontoon write there",
                parent.display()
            ))
        };
        std::fs::create_dir_all(parent).map_err(unwritable)?;
        let staged = tempfile::tempdir_in(parent).map_err(unwritable)?;
        let (client, progress) = (client()?, Progress(&self.host));
        tracing::info!("downloading {}", self.name);
        for name in recipe::OPTIONAL.into_iter().chain(recipe::REQUIRED) {
            // What cannot be run is refused before the large files come.
            if name == recipe::TOKENIZER {
                recipe::Recipe::read(staged.path())?;
            }
            let mut response = match self.get(&client, name).await {
                Err(error) if error.status == Some(404) && recipe::OPTIONAL.contains(&name) => {
                    continue;
                }
                response => response?,
            };
            let path = staged.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap_or(&path)).map_err(unwritable)?;
            let mut file = std::fs::File::create(path).map_err(unwritable)?;
            let (total, mut done) = (response.content_length().unwrap_or(0), 0);
            while let Some(chunk) = response.chunk().await.map_err(|error| self.failed(error))? {
                file.write_all(&chunk).map_err(unwritable)?;
                let before = done / MEGABYTE;
                done += chunk.len() as u64;
                if done / MEGABYTE > before {
                    let message = format!("Downloading {}, in MB", self.name);
                    progress.0.progress(message, before, total / MEGABYTE);
                }
            }
            file.sync_all().map_err(unwritable)?;
        }
        match std::fs::rename(staged.path(), &self.folder) {
            // Another process may have been quicker.
            Err(error) if !self.is_done() => Err(unwritable(error)),
            _ => Ok(self.folder.clone()),
        }
    }

    async fn get(&self, client: &Client, file: &str) -> Result<Response> {
        let mut request = client.get(format!("{}/{file}", self.url));
        if let Some(token) = &self.token {
            request = request.bearer_auth(token.trim());
        }
        let response = request.send().await.map_err(|error| self.failed(error))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let mut error = Error::from_status("the hub", status.as_u16());
        error.message += &format!(" for {file} of {}", self.name);
        Err(match status {
            // The hub does not tell a private model from one that does not exist.
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                error.hint("check `model`, and `hub_token` if it is private")
            }
            _ => error.hint(CURE),
        })
    }

    fn failed(&self, error: reqwest::Error) -> Error {
        // The address may hold a password, or a signature after a redirect.
        let error = error.without_url();
        let mut cause: &dyn std::error::Error = &error;
        while let Some(deeper) = cause.source() {
            cause = deeper;
        }
        Error::unavailable(format!("cannot download {}: {cause}", self.name)).hint(CURE)
    }
}

fn client() -> Result<Client> {
    #[allow(deprecated, reason = "the rest of Pontoon uses ring too")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder = Client::builder().connect_timeout(STALL).read_timeout(STALL);
    builder
        .build()
        .map_err(|error| Error::failed(format!("cannot start a download: {error}")))
}
