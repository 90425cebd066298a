//! Downloads a model from Hugging Face, once.
//!
//! The `hf-hub` crate would bring the Xet client, which is larger than this plugin, for a few GETs.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use pontoon_plugin_api::HostHandle;
use pontoon_plugin_api::prelude::*;
use reqwest::{Client, Response, StatusCode, header};

use crate::{Settings, config};

const STALL: Duration = Duration::from_secs(60);
const MEGABYTE: u64 = 1 << 20;
const HINT: &str = "check `model`; without a network, set it to a folder that holds the model";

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
        self.get(&client()?, config::CONFIG, None).await.map(drop)
    }

    /// The model's folder. It goes on from where an earlier download stopped.
    pub async fn fetch(self) -> Result<PathBuf> {
        let staged = self.folder.with_added_extension("partial");
        if !self.is_done() {
            let _turn = self.turn().await.map_err(|error| self.unwritable(error))?;
            // Another process may have had its turn first.
            if !self.is_done() {
                let _progress = Progress(&self.host);
                self.fetch_into(&staged).await?;
                fs::rename(&staged, &self.folder).map_err(|error| self.unwritable(error))?;
            }
        }
        Ok(self.folder)
    }

    async fn turn(&self) -> io::Result<File> {
        fs::create_dir_all(self.folder.parent().unwrap_or(&self.folder))?;
        let lock = File::create(self.folder.with_added_extension("lock"))?;
        while let Err(TryLockError::WouldBlock) = lock.try_lock() {
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
        Ok(lock)
    }

    async fn fetch_into(&self, staged: &Path) -> Result<()> {
        let client = client()?;
        tracing::info!("downloading {}", self.name);
        for name in config::OPTIONAL.into_iter().chain(config::REQUIRED) {
            // What cannot be run is refused before the large files come.
            if name == config::TOKENIZER {
                config::ModelConfig::read(staged)?;
            }
            match self.save(&client, name, &staged.join(name)).await {
                Err(error) if error.status == Some(404) && config::OPTIONAL.contains(&name) => {}
                saved => saved?,
            }
        }
        Ok(())
    }

    /// While a file is incomplete, its entity tag lies beside it.
    async fn save(&self, client: &Client, name: &str, path: &Path) -> Result<()> {
        let unwritable = |error| self.unwritable(error);
        let tag_file = path.with_added_extension("etag");
        let (tag, length) = (
            fs::read_to_string(&tag_file).ok(),
            path.metadata().map(|it| it.len()).ok(),
        );
        // From the last byte on, since a range past the end would be refused.
        let resume = tag.zip(length.and_then(|it| it.checked_sub(1)));
        let mut response = self.get(client, name, resume.as_ref()).await?;
        let is_rest = response.status() == StatusCode::PARTIAL_CONTENT;
        let mut done = resume.filter(|_| is_rest).map_or(0, |it| it.1);
        let total = done + response.content_length().unwrap_or(0);

        fs::create_dir_all(path.parent().unwrap_or(path)).map_err(unwritable)?;
        let mut file = File::options()
            .create(true)
            .append(true)
            .open(path)
            .map_err(unwritable)?;
        file.set_len(done).map_err(unwritable)?;
        if let Some(tag) = response.headers().get(header::ETAG) {
            fs::write(&tag_file, tag).map_err(unwritable)?;
        }
        while let Some(chunk) = response.chunk().await.map_err(|error| self.failed(error))? {
            file.write_all(&chunk).map_err(unwritable)?;
            let before = done / MEGABYTE;
            done += chunk.len() as u64;
            if done / MEGABYTE > before {
                let message = format!("Downloading {}, in MB", self.name);
                self.host.progress(message, before, total / MEGABYTE);
            }
        }
        let _ = fs::remove_file(tag_file);
        file.sync_all().map_err(unwritable)
    }

    fn unwritable(&self, error: io::Error) -> Error {
        let parent = self.folder.parent().unwrap_or(&self.folder).display();
        Error::failed(format!("cannot save the model: {error}")).hint(format!(
            "make room in {parent}, and let Pontoon write there"
        ))
    }

    async fn get(
        &self,
        client: &Client,
        file: &str,
        resume: Option<&(String, u64)>,
    ) -> Result<Response> {
        let mut request = client.get(format!("{}/{file}", self.url));
        if let Some((tag, from)) = resume {
            request = request
                .header(header::IF_RANGE, tag)
                .header(header::RANGE, format!("bytes={from}-"));
        }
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
            _ => error.hint(HINT),
        })
    }

    fn failed(&self, error: reqwest::Error) -> Error {
        // The address may hold a password, or a signature after a redirect.
        let error = error.without_url();
        let mut cause: &dyn std::error::Error = &error;
        while let Some(deeper) = cause.source() {
            cause = deeper;
        }
        Error::unavailable(format!("cannot download {}: {cause}", self.name)).hint(HINT)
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
