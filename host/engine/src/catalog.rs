//! An immutable picture of what is loaded and open. A change makes a new one.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::hash::BuildHasher;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use pontoon_plugin_api::pipe::wire::Offer;
use pontoon_plugin_api::prelude::*;
use serde::Serialize;

use crate::dispatch::ConcurrencyLimit;
use crate::metrics::BY_ADDRESS;
use crate::plugins::{Loaded, PluginStatus};
use crate::router::HealthTracker;
use crate::runtimes::Knowledge;
use crate::settings::AdapterSettings;
use crate::tools::{ListKey, ToolCache};
use crate::{Settings, lock};

const DEFAULT_WEIGHT: u32 = 100;
/// Clients name addresses, so the health of only this many is remembered.
const MOST_ADDRESSES: usize = 1024;

#[derive(Default)]
pub struct Catalog {
    pub settings: Arc<Settings>,
    pub plugins: Vec<PluginStatus>,
    /// In order of name.
    pub instances: Vec<Arc<Instance>>,
    /// Adapters that could not be opened.
    pub problems: Vec<Problem>,
    /// Agents that the settings name, but that are turned off or could not be opened.
    pub idle_agents: Vec<String>,
    /// By protocol, what reaches a source that is known only by its address.
    pub(crate) inline: BTreeMap<String, Arc<Opened>>,
    /// The addresses that were called, by their hash.
    pub(crate) addresses: Mutex<HashMap<u64, Arc<Instance>>>,
    pub(crate) limit: ConcurrencyLimit,
    pub(crate) agent_limit: ConcurrencyLimit,
    pub(crate) tools: ToolCache,
}

/// Why an adapter is missing.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Problem {
    pub adapter: String,
    /// Empty when no plugin has its type.
    pub plugin: String,
    pub message: String,
    /// Whether it may open later with the same settings.
    #[serde(skip)]
    pub is_temporary: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Source,
    Runtime,
    /// A runtime, as what turns texts into vectors.
    Embedder,
    Agent,
    Tools,
}

/// A named adapter, with the operator's options for it.
pub struct Instance {
    pub name: String,
    pub options: AdapterSettings,
    /// Nobody asked for it, so it is offered only once a probe has passed.
    pub discovered: bool,
    /// It depends on other adapters, and runs only when named.
    pub conditional: bool,
    pub(crate) health: Arc<HealthByKind>,
    pub(crate) limit: ConcurrencyLimit,
    pub(crate) opened: Arc<Opened>,
}

/// A server that lacks its embedding model can still write answers, and a source whose tools fail
/// can still be searched. So those two are tracked apart, in an adapter that is something else too.
#[derive(Default)]
pub(crate) struct HealthByKind {
    main: HealthTracker,
    embedder: HealthTracker,
    tools: HealthTracker,
}

/// What a plugin opened. It lasts as long as its parameters stay the same.
pub(crate) struct Opened {
    pub adapter: Adapter,
    pub offer: Offer,
    pub knowledge: Knowledge,
    pub parameters: OpenParameters,
    pub last_tools: Mutex<HashMap<ListKey, Toolset>>,
    /// Keeps the plugin's process alive until the last call on it has ended. Last, so that the
    /// adapter is closed first.
    pub loaded: Arc<Loaded>,
}

/// Everything that an adapter was opened with.
#[derive(Clone, PartialEq)]
pub(crate) struct OpenParameters {
    pub name: String,
    pub type_name: String,
    pub settings: Object,
    pub egress: Egress,
    pub reply_limit: usize,
    pub require_sandbox: bool,
}

impl Catalog {
    pub fn instance(&self, name: &str) -> Option<&Arc<Instance>> {
        self.instances.iter().find(|instance| instance.name == name)
    }

    pub fn of_kind(&self, kind: Kind) -> Vec<Arc<Instance>> {
        self.instances
            .iter()
            .filter(|instance| instance.is(kind))
            .cloned()
            .collect()
    }

    /// With `all`, also those that serve only callbacks and whoever names them.
    pub(crate) fn runtimes(&self, all: bool) -> Vec<Arc<Instance>> {
        let mut runtimes = self.instances.clone();
        runtimes.retain(|it| it.implements(Kind::Runtime) && (all || !it.options.callbacks_only));
        runtimes
    }

    /// The agents that the settings let run.
    pub fn agents(&self) -> Vec<Arc<Instance>> {
        let mut agents = self.of_kind(Kind::Agent);
        agents.retain(|agent| agent.is_tools_only() || !self.settings.agents.tools_only);
        agents
    }

    /// Whether a source that speaks `protocol` can be reached by its address.
    pub fn speaks(&self, protocol: &str) -> bool {
        self.inline.contains_key(protocol)
    }

    /// An instance for one address, so that its failures count against no other.
    pub(crate) fn at_address(&self, address: &Remote) -> Result<Arc<Instance>> {
        let Remote { protocol, url, .. } = address;
        let opened = (self.inline.get(protocol))
            .ok_or_else(|| Error::unsupported(format!("no plugin speaks `{protocol}`")))?;
        let mut known = lock(&self.addresses);
        if known.len() >= MOST_ADDRESSES {
            known.clear();
        }
        let key = known.hasher().hash_one((protocol, url));
        let instance = known.entry(key).or_insert_with(|| {
            Arc::new(Instance {
                name: BY_ADDRESS.into(),
                options: AdapterSettings::default(),
                discovered: false,
                conditional: false,
                health: Arc::default(),
                limit: ConcurrencyLimit::default(),
                opened: opened.clone(),
            })
        });
        Ok(instance.clone())
    }
}

impl Kind {
    pub const ALL: [Self; 5] = [
        Self::Source,
        Self::Runtime,
        Self::Embedder,
        Self::Agent,
        Self::Tools,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Source => "source",
            Self::Runtime => "runtime",
            Self::Embedder => "embedder",
            Self::Agent => "agent",
            Self::Tools => "tools",
        }
    }
}

impl Instance {
    pub fn plugin(&self) -> &str {
        &self.opened.loaded.plugin.manifest().name
    }

    pub fn type_name(&self) -> &str {
        &self.opened.parameters.type_name
    }

    /// Whether clients' requests may use it as that kind.
    pub fn is(&self, kind: Kind) -> bool {
        self.implements(kind) && !(kind == Kind::Runtime && self.options.callbacks_only)
    }

    fn implements(&self, kind: Kind) -> bool {
        let adapter = self.adapter();
        match kind {
            Kind::Source => adapter.source.is_some(),
            Kind::Runtime => self.runtime_info().is_some_and(|it| !it.embed_only),
            Kind::Embedder => self.embedder().is_some(),
            Kind::Agent => adapter.agent.is_some(),
            Kind::Tools => adapter.tools.is_some(),
        }
    }

    pub fn kinds(&self) -> Vec<Kind> {
        Kind::ALL
            .into_iter()
            .filter(|kind| self.implements(*kind))
            .collect()
    }

    /// The source or the set of tools that it is, or is a replica of.
    pub(crate) fn source_name(&self) -> &str {
        self.options.replica_of.as_ref().unwrap_or(&self.name)
    }

    pub fn source_info(&self) -> Option<&SourceInfo> {
        self.opened.offer.source.as_ref()
    }

    pub fn runtime_info(&self) -> Option<&RuntimeInfo> {
        self.opened.offer.runtime.as_ref()
    }

    pub fn embedder(&self) -> Option<&Embedder> {
        self.runtime_info()?.embedder.as_ref()
    }

    pub fn health(&self) -> &HealthTracker {
        &self.health.main
    }

    pub(crate) fn health_as(&self, kind: Kind) -> &HealthTracker {
        let is_also = |other: Kind| other != kind && self.implements(other);
        match kind {
            Kind::Embedder if is_also(Kind::Runtime) => &self.health.embedder,
            Kind::Tools if Kind::ALL.into_iter().any(is_also) => &self.health.tools,
            _ => &self.health.main,
        }
    }

    pub fn agent_info(&self) -> Option<&AgentInfo> {
        self.opened.offer.agent.as_ref()
    }

    pub(crate) fn is_tools_only(&self) -> bool {
        self.agent_info().is_some_and(|info| info.tools_only)
    }

    /// Whether something keeps this agent from writing at `read-only`.
    pub fn enforces_read_only(&self) -> bool {
        let declared = self.agent_info().is_some_and(|it| !it.read_only_unenforced);
        self.options.enforces_read_only.unwrap_or(declared)
    }

    /// Refuses an option that the operator would believe in, though nothing reads it.
    pub(crate) fn check_options(&self) -> Result<()> {
        use Kind::{Agent, Embedder, Runtime, Source, Tools};
        // Named in full, so that a new option does not compile until it is placed.
        let AdapterSettings {
            type_name: _,
            enabled: _,
            max_concurrent: _,
            timeout: _,
            settings: _,
            alternatives: _,
            weight,
            capabilities,
            replica_of,
            access,
            enforces_read_only,
            read_only_tools,
            allow,
            deny,
            prefix,
            callbacks_only,
            price,
        } = &self.options;
        crate::ToolPolicy::new(allow.as_deref().unwrap_or_default(), deny)?;
        let options: [(&str, bool, &[Kind]); 11] = [
            ("weight", weight.is_some(), &Kind::ALL),
            ("capabilities", capabilities.is_some(), &[Runtime, Agent]),
            ("price", price.is_some(), &[Runtime, Embedder, Agent]),
            ("replica_of", replica_of.is_some(), &[Source, Tools]),
            ("access", access.is_some(), &[Agent]),
            ("enforces_read_only", enforces_read_only.is_some(), &[Agent]),
            ("read_only_tools", !read_only_tools.is_empty(), &[Tools]),
            ("allow", allow.is_some(), &[Tools]),
            ("deny", !deny.is_empty(), &[Tools]),
            ("prefix", prefix.is_some(), &[Tools]),
            ("callbacks_only", *callbacks_only, &[Runtime]),
        ];
        let idle = options
            .into_iter()
            .find(|(_, is_set, kinds)| *is_set && !kinds.iter().any(|it| self.implements(*it)));
        let Some((key, _, kinds)) = idle else {
            return Ok(());
        };
        let names = |kinds: &[Kind], joint| {
            let names: Vec<_> = kinds.iter().map(|kind| kind.name()).collect();
            names.join(joint)
        };
        Err(Error::invalid(format!(
            "`{key}` has no effect on an adapter of the kind {}",
            names(&self.kinds(), " and ")
        ))
        .hint(format!(
            "remove it from [adapters.{}]; it is for the kind {}",
            self.name,
            names(kinds, " or ")
        )))
    }

    pub fn weight(&self) -> u32 {
        let declared = || self.agent_info()?.weight;
        self.options
            .weight
            .or_else(declared)
            .unwrap_or(DEFAULT_WEIGHT)
    }

    pub fn capabilities(&self, kind: Kind) -> Cow<'_, [String]> {
        let declared = match kind {
            _ if self.options.capabilities.is_some() => self.options.capabilities.as_ref(),
            Kind::Source => self.source_info().map(|info| &info.operations),
            Kind::Runtime => return self.model_info().capabilities.clone().into(),
            Kind::Agent => self.agent_info().map(|info| &info.capabilities),
            Kind::Embedder | Kind::Tools => None,
        };
        declared.map(Cow::from).unwrap_or_default()
    }

    /// All that a call can need of it: its capabilities, and a runtime's parameters.
    pub(crate) fn abilities(&self, kind: Kind) -> Cow<'_, [String]> {
        let mut abilities = self.capabilities(kind);
        if kind == Kind::Runtime {
            abilities
                .to_mut()
                .extend_from_slice(&self.model_info().parameters);
        }
        abilities
    }

    pub(crate) fn timeout(&self, kind: Kind, settings: &Settings) -> Duration {
        let usual = match kind {
            Kind::Source => settings.sources.timeout,
            Kind::Agent => settings.agents.timeout,
            Kind::Runtime | Kind::Embedder | Kind::Tools => settings.routing.timeout,
        };
        self.options.timeout.unwrap_or(usual).0
    }

    pub(crate) fn adapter(&self) -> &Adapter {
        &self.opened.adapter
    }
}
