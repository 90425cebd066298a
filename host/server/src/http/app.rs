//! What every route shares.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::{Arc, OnceLock};

use arc_swap::ArcSwap;
use axum::http::Extensions;
use pontoon_engine::{Caller, Engine};
use pontoon_plugin_api::{Error, Result, Rights};
use tokio_util::sync::CancellationToken;

use super::address::origin_of;
use super::named_tokens::NamedTokens;
use super::public_url::PublicUrl;
use super::rate::Allowances;
use super::settings::ServerSettings;

/// A cheap handle to the engine and the server's own settings.
#[derive(Clone)]
pub struct App {
    pub engine: Engine,
    /// Cancelled when the host starts to shut down. Streams that never end by themselves watch it.
    pub stopping: CancellationToken,
    /// The work that a drain waits for. Closed once one has begun.
    pub(crate) requests: tokio_util::task::TaskTracker,
    /// One value of each type, for the layers above.
    pub(crate) extensions: Arc<Extensions>,
    pub(crate) allowances: Arc<Allowances>,
    shared: Arc<Shared>,
}

struct Shared {
    checked: ArcSwap<CheckedSettings>,
    address: OnceLock<SocketAddr>,
    named_tokens: NamedTokens,
}

/// The server's settings, checked and ready for the guards.
pub struct CheckedSettings {
    pub(crate) settings: Arc<ServerSettings>,
    pub(crate) token: Option<String>,
    pub(crate) origins: Vec<String>,
    pub(crate) public_url: Option<PublicUrl>,
}

impl CheckedSettings {
    fn new(engine: &Engine, settings: ServerSettings) -> Result<Self> {
        let token = settings.token.as_ref().filter(|_| settings.has_token());
        let token = token.map(|it| it.reveal("server.token", &engine.environment().base_dir));
        let token = token.transpose()?.map(|token| token.trim().to_owned());
        if token
            .as_ref()
            .is_some_and(|it| it.is_empty() || it.contains(char::is_control))
        {
            return Err(
                Error::invalid("`server.token` is blank, or is not one line of text")
                    .hint("give it a value, or remove the setting"),
            );
        }
        let under = |key: &str, error: Error| Error::invalid(format!("`server.{key}`: {error}"));
        let public_url = settings.public_url.as_deref().map(PublicUrl::parse);
        let public_url = public_url
            .transpose()
            .map_err(|error| under("public_url", error))?;
        let origins: Result<_> = settings
            .allowed_origins
            .iter()
            .map(|it| origin_of(it))
            .collect();
        let origins = origins.map_err(|error| under("allowed_origins", error))?;
        Ok(Self {
            settings: Arc::new(settings),
            token,
            origins,
            public_url,
        })
    }
}

impl App {
    pub fn new(engine: Engine, settings: ServerSettings) -> Result<Self> {
        let checked = ArcSwap::from_pointee(CheckedSettings::new(&engine, settings)?);
        let shared = Shared {
            checked,
            address: OnceLock::new(),
            named_tokens: NamedTokens::default(),
        };
        Ok(Self {
            engine,
            stopping: CancellationToken::new(),
            requests: Default::default(),
            extensions: Arc::default(),
            allowances: Arc::default(),
            shared: Arc::new(shared),
        })
    }

    pub fn settings(&self) -> Arc<ServerSettings> {
        self.shared.checked.load().settings.clone()
    }

    /// Checks new settings, so that they can be refused before anything is saved.
    pub fn prepare(&self, settings: ServerSettings) -> Result<CheckedSettings> {
        CheckedSettings::new(&self.engine, settings)
    }

    /// Puts new settings in force for the requests that follow.
    pub fn apply(&self, checked: CheckedSettings) {
        self.shared.checked.store(Arc::new(checked));
    }

    /// Finds out whether a named token has closed the host, unless the settings decide that.
    pub async fn look_for_named_tokens(&self) -> Result<()> {
        if !self.settings().depends_on_named_tokens() {
            return Ok(());
        }
        self.shared.named_tokens.look(&self.engine).await
    }

    /// As of the last [`App::look_for_named_tokens`].
    pub fn has_had_named_tokens(&self) -> bool {
        self.shared.named_tokens.were_found()
    }

    /// Whether clients must send a token, as of the last look.
    pub fn demands_token(&self) -> bool {
        self.settings().demands_token(self.has_had_named_tokens())
    }

    /// A client of the edge `actor`, with the most that the settings let any client do.
    pub fn caller(&self, actor: &str) -> Caller {
        let settings = self.settings();
        // Without a token, any program on the machine could have a coding agent run commands.
        let is_safe = self.demands_token() || self.engine.settings().agents.tools_only;
        let rights = Rights::new()
            .write(settings.write)
            .drafts(settings.drafts)
            .agents(settings.agents && is_safe);
        Caller {
            name: "local".into(),
            actor: actor.into(),
            rights,
        }
    }

    /// The address that it listens on, once it does.
    pub fn address(&self) -> Option<SocketAddr> {
        self.shared.address.get().copied()
    }

    /// Where clients reach this host, with no slash at the end.
    pub fn url(&self) -> String {
        let checked = self.checked();
        if let Some(PublicUrl { origin, prefix }) = &checked.public_url {
            return format!("{origin}{prefix}");
        }
        let mut address = self
            .address()
            .unwrap_or((Ipv4Addr::LOCALHOST, checked.settings.port).into());
        match address {
            _ if !address.ip().is_unspecified() => {}
            SocketAddr::V4(_) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
            SocketAddr::V6(_) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
        }
        format!("http://{address}")
    }

    /// A route's path as clients see it.
    pub(crate) fn path(&self, route: &str) -> String {
        let checked = self.shared.checked.load();
        let prefix = checked.public_url.as_ref().map_or("", |it| &it.prefix);
        format!("{prefix}{route}")
    }

    /// Records the address that it listens on.
    pub fn listening_on(&self, address: SocketAddr) {
        self.shared.address.get_or_init(|| address);
    }

    pub(crate) fn checked(&self) -> Arc<CheckedSettings> {
        self.shared.checked.load_full()
    }
}
