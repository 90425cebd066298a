//! The operator's login to a remote server: one file, shared by every Pontoon process.

mod login;

use std::fs::File;
use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

use pontoon_plugin_api::http::Url;
use pontoon_plugin_api::prelude::*;
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, CredentialStore, InMemoryCredentialStore, OAuthClientConfig,
    StoredCredentials,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub(crate) use self::login::login;
use crate::cache::write_private;
use crate::settings::Config;

/// A token is renewed this many seconds early, or at nine tenths of a shorter life.
const MARGIN: u64 = 30;

#[derive(Clone)]
pub(crate) struct Tokens {
    file: PathBuf,
    url: Url,
}

#[derive(Serialize, Deserialize)]
struct Login {
    /// The server that it is for. No other is sent its tokens.
    url: String,
    client_secret: Option<String>,
    credentials: StoredCredentials,
}

impl Tokens {
    pub fn new(config: &Config, url: &Url) -> Self {
        Self {
            file: config.setup.data_dir.join("oauth.json"),
            url: url.clone(),
        }
    }

    /// The access token, renewed if it is about to expire. None without a login.
    pub async fn current(&self) -> Result<Option<String>, AuthError> {
        match self.read() {
            Some(login) if login.is_expiring() => {
                let token = login.access_token();
                Ok(self.renew(token.clone()).await?.or(Some(token)))
            }
            login => Ok(login.map(|it| it.access_token())),
        }
    }

    /// A token in place of this one. None if only a new login would give one.
    pub async fn renew(&self, stale: String) -> Result<Option<String>, AuthError> {
        let tokens = self.clone();
        // A refresh token may work only once, so its successor is saved even if the call is cancelled.
        let renewing = tokio::spawn(async move {
            let _lock = tokens.lock().await?;
            match tokens.read() {
                Some(login) if login.access_token() == stale => tokens.refresh(login).await,
                // Another process got there first.
                login => Ok(login.map(|it| it.access_token())),
            }
        });
        renewing.await.map_err(store_error)?
    }

    async fn refresh(&self, login: Login) -> Result<Option<String>, AuthError> {
        if !login.field("refresh_token").is_string() {
            return Ok(None);
        }
        let (mut manager, store) = self.manager().await?;
        manager.set_metadata(manager.resolve_metadata().await?.metadata);
        let mut client = OAuthClientConfig::new(&login.credentials.client_id, self.url.as_str());
        client.client_secret.clone_from(&login.client_secret);
        manager.configure_client(client)?;
        store.save(login.credentials).await?;
        match manager.refresh_token().await {
            Ok(_) => Ok(Some(
                self.save(&store, login.client_secret).await?.access_token(),
            )),
            Err(AuthError::AuthorizationRequired | AuthError::TokenRefreshRejected(_)) => Ok(None),
            Err(error) => Err(error),
        }
    }

    async fn manager(&self) -> Result<(AuthorizationManager, InMemoryCredentialStore), AuthError> {
        // A company's own server often has its authorisation server at a private address too.
        let mut manager =
            AuthorizationManager::new_allowing_private_addresses(self.url.clone()).await?;
        let store = InMemoryCredentialStore::new();
        manager.set_credential_store(store.clone());
        Ok((manager, store))
    }

    fn read(&self) -> Option<Login> {
        let login: Login = serde_json::from_slice(&std::fs::read(&self.file).ok()?).ok()?;
        (login.url == self.url.as_str()).then_some(login)
    }

    async fn save(
        &self,
        store: &InMemoryCredentialStore,
        client_secret: Option<String>,
    ) -> Result<Login, AuthError> {
        let login = Login {
            url: self.url.to_string(),
            client_secret,
            credentials: store
                .load()
                .await?
                .ok_or(AuthError::AuthorizationRequired)?,
        };
        let written = write_private(&self.file, json!(login).to_string().as_bytes());
        written
            .and_then(|file| file.sync_all())
            .map_err(store_error)?;
        Ok(login)
    }

    /// Held, against other processes too, until the file is dropped.
    async fn lock(&self) -> Result<File, AuthError> {
        let path = self.file.with_extension("lock");
        let locking = tokio::task::spawn_blocking(move || {
            std::fs::create_dir_all(path.parent().unwrap_or(&path))?;
            let file = File::create(path)?;
            file.lock().map(|()| file)
        });
        locking.await.map_err(store_error)?.map_err(store_error)
    }
}

impl Login {
    fn field(&self, name: &str) -> Value {
        json!(self.credentials.token_response)[name].clone()
    }

    fn access_token(&self) -> String {
        self.field("access_token")
            .as_str()
            .unwrap_or_default()
            .into()
    }

    fn is_expiring(&self) -> bool {
        let now = SystemTime::now()
            .duration_since(UNIX_EPOCH)
            .unwrap_or_default()
            .as_secs();
        let times = self
            .field("expires_in")
            .as_u64()
            .zip(self.credentials.token_received_at);
        times.is_some_and(|(life, received)| {
            now.saturating_sub(received) >= life - MARGIN.min(life / 10)
        })
    }
}

fn store_error(error: impl std::fmt::Display) -> AuthError {
    AuthError::CredentialStoreError(error.to_string())
}

/// The details may quote a server, so they are for the operator alone.
pub(crate) fn explain(error: &AuthError) -> Error {
    let message = match error {
        AuthError::CredentialStoreError(_) => "the login cannot be saved",
        _ => "the login could not be renewed",
    };
    Error::new(ErrorKind::Unauthorized, message).upstream(&error.to_string())
}
