use std::path::PathBuf;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::HostHandle;
use crate::pipe::PROTOCOL;
use crate::prelude::*;

type Opener = Arc<dyn Fn(Object, Setup) -> BoxFuture<'static, Result<Adapter>> + Send + Sync>;

/// A name, a version and some adapter types.
#[derive(Clone)]
pub struct Plugin {
    manifest: Manifest,
    openers: Vec<Opener>,
}

/// A type of adapter: the settings of its instances, and how to open one.
pub struct AdapterType {
    info: TypeInfo,
    opener: Opener,
}

/// What the host gives an instance when it opens it.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Setup {
    /// The operator's name for the instance.
    pub name: String,
    /// What relative paths in the settings start from. See [`resolve_path`](crate::resolve_path).
    pub base_dir: PathBuf,
    /// A folder of its own for what must last. It may not exist yet.
    pub data_dir: PathBuf,
    /// A folder for what can be rebuilt, shared by the plugin's instances. It may not exist yet.
    pub cache_dir: PathBuf,
    /// The most bytes to accept in one reply from another server or program.
    pub reply_limit: usize,
    /// What a source may connect to, for addresses that its settings do not name.
    pub egress: Egress,
    /// Whether the host stays up, so that watching and warming up pay off.
    pub serving: bool,
    /// The operator allows no unconfined plugin, so one that is linked into the host must start no
    /// server of its own. It is never set for a plugin that is confined itself.
    pub require_sandbox: bool,
    /// How background work reaches the host.
    pub host: HostHandle,
}

/// The settings of an adapter type that has none.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct NoSettings {}

impl Plugin {
    /// A plugin with no adapter types yet.
    pub fn new(name: &str, version: &str) -> Self {
        Self {
            manifest: Manifest::new(name, version).protocol(PROTOCOL),
            openers: Vec::new(),
        }
    }

    /// Adds one line on what it does.
    #[must_use]
    pub fn description(mut self, description: &str) -> Self {
        self.manifest.description = description.into();
        self
    }

    /// Adds an adapter type.
    #[must_use]
    pub fn adapter(mut self, adapter: AdapterType) -> Self {
        self.manifest.adapters.push(adapter.info);
        self.openers.push(adapter.opener);
        self
    }

    /// Adds a source without settings, under the plugin's name.
    #[must_use]
    pub fn source(self, source: impl Source) -> Self {
        self.fixed(Adapter::new().source(Arc::new(source)))
    }

    /// Adds a runtime without settings, under the plugin's name.
    #[must_use]
    pub fn runtime(self, runtime: impl Runtime) -> Self {
        self.fixed(Adapter::new().runtime(Arc::new(runtime)))
    }

    /// Adds an agent without settings, under the plugin's name.
    #[must_use]
    pub fn agent(self, agent: impl Agent) -> Self {
        self.fixed(Adapter::new().agent(Arc::new(agent)))
    }

    /// Adds tools without settings, under the plugin's name.
    #[must_use]
    pub fn tools(self, tools: impl Tools) -> Self {
        self.fixed(Adapter::new().tools(Arc::new(tools)))
    }

    /// A plugin that is somewhere else. `open` is given the name of a type.
    #[doc(hidden)]
    pub fn from_manifest(
        manifest: Manifest,
        open: impl Fn(&str, Object, Setup) -> BoxFuture<'static, Result<Adapter>>
        + Clone
        + Send
        + Sync
        + 'static,
    ) -> Self {
        let plugin =
            Self::new(&manifest.name, &manifest.version).description(&manifest.description);
        manifest.adapters.into_iter().fold(plugin, |plugin, info| {
            let (open, name) = (open.clone(), info.name.clone());
            plugin.adapter(AdapterType::untyped(info, move |settings, setup| {
                open(&name, settings, setup)
            }))
        })
    }

    /// What the plugin says in the handshake.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// Opens an instance of one of its types.
    pub async fn open(&self, type_name: &str, settings: Object, setup: Setup) -> Result<Adapter> {
        let types = &self.manifest.adapters;
        let index = types
            .iter()
            .position(|info| info.name == type_name)
            .ok_or_else(|| {
                let plugin = &self.manifest.name;
                Error::not_found(format!(
                    "plugin `{plugin}` has no adapter type `{type_name}`"
                ))
            })?;
        self.openers[index](settings, setup).await
    }

    /// Several shorthands in a row make one instance of several kinds.
    fn fixed(mut self, added: Adapter) -> Self {
        let name = self.manifest.name.clone();
        let earlier = self
            .manifest
            .adapters
            .iter()
            .position(|info| info.name == name)
            .map(|at| {
                self.manifest.adapters.remove(at);
                self.openers.remove(at)
            });
        self.adapter(AdapterType::new(&name, move |_: NoSettings, setup| {
            let (earlier, added) = (earlier.clone(), added.clone());
            async move {
                let Some(earlier) = earlier else {
                    return Ok(added);
                };
                let earlier = earlier(Object::new(), setup).await?;
                Ok(Adapter {
                    source: added.source.or(earlier.source),
                    runtime: added.runtime.or(earlier.runtime),
                    agent: added.agent.or(earlier.agent),
                    tools: added.tools.or(earlier.tools),
                })
            }
        }))
    }
}

impl AdapterType {
    /// A type whose instances are made by `open` from settings of type `S`.
    ///
    /// The host checks the operator's settings against the schema of `S` first. Doc comments on
    /// its fields become their descriptions.
    pub fn new<S, F>(name: &str, open: impl Fn(S, Setup) -> F + Send + Sync + 'static) -> Self
    where
        S: DeserializeOwned + JsonSchema,
        F: Future<Output = Result<Adapter>> + Send + 'static,
    {
        let info = TypeInfo::new(name).settings_schema(schema_of::<S>());
        Self::untyped(info, move |settings, setup| match parse_object(&settings) {
            Ok(settings) => open(settings, setup).boxed(),
            Err(error) => std::future::ready(Err(error)).boxed(),
        })
    }

    /// Adds one line on what it does.
    #[must_use]
    pub fn description(mut self, description: &str) -> Self {
        self.info.description = description.into();
        self
    }

    /// Says when it gets an instance without being named in the settings.
    #[must_use]
    pub fn start(mut self, start: Start) -> Self {
        self.info.start = start;
        self
    }

    /// Declares the protocols in which it can reach the [`Endpoint`] that a call carries. The host
    /// opens one instance with empty settings for all such calls.
    #[must_use]
    pub fn protocols(mut self, protocols: impl IntoField<Vec<String>>) -> Self {
        self.info.protocols = protocols.into_field();
        self
    }

    pub(crate) fn untyped(
        info: TypeInfo,
        open: impl Fn(Object, Setup) -> BoxFuture<'static, Result<Adapter>> + Send + Sync + 'static,
    ) -> Self {
        Self {
            info,
            opener: Arc::new(open),
        }
    }
}
