//! Builds a catalog: decides which instances the settings and plugins call for, and opens them.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::future::join_all;
use pontoon_plugin_api::pipe::wire::Offer;
use pontoon_plugin_api::prelude::*;
use pontoon_plugin_api::{HostHandle, Notice, schema};

use crate::catalog::{OpenParameters, Opened};
use crate::dispatch::ConcurrencyLimit;
use crate::embed::BackgroundEmbedding;
use crate::plugins::{Form, Loaded, State, check_settings, settings_for};
use crate::runtimes::Knowledge;
use crate::secrets::redact_error;
use crate::settings::{AdapterSettings, resolve_secrets};
use crate::{Catalog, Engine, Instance, Problem, Settings, suggest};

/// An adapter type, and the plugin that has it.
#[derive(Clone, Copy)]
struct Type<'a> {
    loaded: &'a Arc<Loaded>,
    info: &'a TypeInfo,
}

struct PlannedInstance<'a> {
    name: String,
    options: AdapterSettings,
    of: Type<'a>,
    discovered: bool,
}

/// With `is_retry`, an adapter that could not be opened is tried again only if its trouble may pass.
pub(crate) async fn build(engine: &Engine, is_retry: bool) -> Catalog {
    let (settings, old) = (engine.0.latest_settings.load_full(), engine.catalog());
    let (loaded, mut plugins) = engine.0.folders.snapshot(engine.environment(), &settings);
    let types = types_of(&loaded);
    let (wanted, mut problems) = plan(&settings, &types);
    let builder = Builder {
        engine,
        settings: &settings,
        old: &old,
        is_retry,
    };

    let mut instances = Vec::new();
    for (instance, problem) in join_all(wanted.iter().map(|it| builder.instance(it))).await {
        instances.extend(instance);
        problems.extend(problem);
    }
    instances.sort_by(|a, b| a.name.cmp(&b.name));
    let inline = builder.inline(&types, &mut problems).await;
    for problem in problems
        .iter()
        .filter(|problem| !old.problems.contains(problem))
    {
        tracing::warn!("adapter `{}`: {}", problem.adapter, problem.message);
    }

    for status in plugins.iter_mut().filter(|status| status.in_use) {
        let own = instances
            .iter()
            .filter(|instance| instance.plugin() == status.name);
        // A new version that could open nothing leaves the old one serving, so that one is shown.
        let mut versions = own
            .clone()
            .map(|it| &it.opened.loaded.plugin.manifest().version);
        if let Some(old) = versions.clone().next()
            && versions.all(|version| *version != status.version)
        {
            status.version = old.clone();
        }
        status.adapters = own.map(|instance| instance.name.clone()).collect();
        let problem = problems
            .iter()
            .find(|problem| problem.plugin == status.name);
        let trouble = problem.map(|it| format!("adapter `{}`: {}", it.adapter, it.message));
        let own_types = types.iter().filter(|it| it.plugin() == status.name);
        let is_wanted = wanted.iter().any(|it| it.of.plugin() == status.name);
        let unset = || {
            own_types
                .clone()
                .find_map(unconfigured)
                .filter(|_| !is_wanted)
        };
        let Some(trouble) = trouble.or_else(|| status.path.as_ref().and_then(|_| unset())) else {
            continue;
        };
        if status.state == State::Ready && status.adapters.is_empty() {
            status.state = State::NeedsConfiguration;
        }
        status.last_error.get_or_insert(trouble);
    }

    let limit = old.limit.resized(Some(settings.routing.max_concurrent));
    let agent_limit = old
        .agent_limit
        .resized(Some(settings.agents.max_concurrent));
    // Only opening tells an instance's kinds, but the types that are discovered are agents.
    let is_idle_agent = |(name, options): &(&String, &AdapterSettings)| {
        let of = find_type(options.type_name.as_ref().unwrap_or(name), &types);
        of.is_ok_and(|of| of.info.start == Start::Discovered)
            && instances.iter().all(|it| it.name != **name)
    };
    let idle_agents = settings
        .adapters
        .iter()
        .filter(is_idle_agent)
        .map(|(name, _)| name.clone())
        .collect();
    Catalog {
        settings,
        plugins,
        instances,
        problems,
        idle_agents,
        inline,
        addresses: Default::default(),
        limit,
        agent_limit,
        tools: Default::default(),
    }
}

/// Opens an adapter that is in no catalog, to try its settings.
pub(crate) async fn open_apart(
    engine: &Engine,
    name: &str,
    options: AdapterSettings,
) -> Result<Arc<Instance>> {
    let (settings, old) = (engine.settings(), engine.catalog());
    let (loaded, _) = engine.0.folders.snapshot(engine.environment(), &settings);
    let of = find_type(
        options.type_name.as_deref().unwrap_or(name),
        &types_of(&loaded),
    )?;
    let builder = Builder {
        engine,
        settings: &settings,
        old: &old,
        is_retry: false,
    };
    let opened = builder
        .open(name, of, &settings_for(of.info, &options), None)
        .await;
    Ok(Arc::new(Instance {
        name: name.into(),
        options,
        discovered: false,
        conditional: false,
        health: Default::default(),
        limit: ConcurrencyLimit::default(),
        opened: opened.map_err(redact_error)?,
    }))
}

fn types_of(loaded: &[Arc<Loaded>]) -> Vec<Type<'_>> {
    let mut types = Vec::new();
    for loaded in loaded {
        let adapters = loaded.plugin.manifest().adapters.iter();
        types.extend(adapters.map(|info| Type { loaded, info }));
    }
    types
}

impl Type<'_> {
    fn plugin(&self) -> &str {
        &self.loaded.plugin.manifest().name
    }
}

/// The instances that the settings name, then one for each unnamed type that needs no settings.
fn plan<'a>(
    settings: &'a Settings,
    types: &[Type<'a>],
) -> (Vec<PlannedInstance<'a>>, Vec<Problem>) {
    let (mut wanted, mut problems, mut named) = (Vec::new(), Vec::new(), Vec::new());
    for (name, options) in &settings.adapters {
        match find_type(options.type_name.as_ref().unwrap_or(name), types) {
            Ok(of) => {
                named.push(of.info);
                if options.enabled {
                    wanted.push(PlannedInstance {
                        name: name.clone(),
                        options: options.clone(),
                        of,
                        discovered: false,
                    });
                }
            }
            Err(error) if options.enabled => problems.push(problem(name, "", error)),
            Err(_) => {}
        }
    }
    for &of in types {
        let (starts, discovered) = match of.info.start {
            Start::Automatic => (true, false),
            Start::Discovered => (settings.agents.discover, true),
            Start::Conditional => (true, true),
            _ => continue,
        };
        let is_named = named.iter().any(|info| std::ptr::eq(*info, of.info));
        if !starts || is_named || !schema::required(&of.info.settings_schema).is_empty() {
            continue;
        }
        let is_taken = |name: &str| {
            settings.adapters.contains_key(name) || wanted.iter().any(|it| it.name == name)
        };
        let mut name = of.info.name.clone();
        // A wiki may well be called `research`, and should not cost its owner that curator.
        if of.info.start == Start::Conditional && is_taken(&name) {
            name = format!("{}-{name}", of.plugin());
        }
        if is_taken(&name) {
            let error = Error::invalid("another adapter has this name").hint(format!(
                "give it its own, with `type = \"{}/{name}\"` under [adapters.NAME]",
                of.plugin()
            ));
            problems.extend((!discovered).then(|| problem(&name, of.plugin(), error)));
        } else {
            wanted.push(PlannedInstance {
                name,
                options: AdapterSettings::default(),
                of,
                discovered,
            });
        }
    }
    (wanted, problems)
}

fn find_type<'a>(name: &str, types: &[Type<'a>]) -> Result<Type<'a>> {
    let mut matches = types.iter().filter(|it| match name.split_once('/') {
        Some((plugin, name)) => it.plugin() == plugin && it.info.name == name,
        None => it.info.name == name,
    });
    match (matches.next(), matches.next()) {
        (Some(only), None) => Ok(*only),
        (Some(first), Some(second)) => Err(Error::invalid(format!(
            "plugins `{}` and `{}` both have the type `{name}`",
            first.plugin(),
            second.plugin()
        ))
        .hint(format!("write `type = \"{}/{name}\"`", first.plugin()))),
        _ => Err(
            Error::not_found(format!("no loaded plugin has the type `{name}`"))
                .hint(suggest(name, types.iter().map(|it| it.info.name.as_str()))),
        ),
    }
}

fn unconfigured(of: &Type<'_>) -> Option<String> {
    let (required, name) = (schema::required(&of.info.settings_schema), &of.info.name);
    (!required.is_empty()).then(|| {
        format!(
            "set `{}` under [adapters.{name}.settings]",
            required.join("`, `")
        )
    })
}

fn problem(adapter: &str, plugin: &str, error: Error) -> Problem {
    Problem {
        adapter: adapter.into(),
        plugin: plugin.into(),
        is_temporary: error.kind == ErrorKind::Unavailable,
        message: redact_error(error).to_string(),
    }
}

struct Builder<'a> {
    engine: &'a Engine,
    settings: &'a Settings,
    old: &'a Catalog,
    is_retry: bool,
}

impl Builder<'_> {
    async fn instance(
        &self,
        wanted: &PlannedInstance<'_>,
    ) -> (Option<Arc<Instance>>, Option<Problem>) {
        let old = self.old.instance(&wanted.name);
        let is_lasting = |it: &&Problem| it.adapter == wanted.name && !it.is_temporary;
        if self.is_retry
            && let Some(problem) = self.old.problems.iter().find(is_lasting)
        {
            return (old.cloned(), Some(problem.clone()));
        }
        let earlier = old.map(|old| &old.opened);
        let settings = settings_for(wanted.of.info, &wanted.options);
        let (opened, trouble) = match self.open(&wanted.name, wanted.of, &settings, earlier).await {
            Ok(opened) => (Some(opened), None),
            Err(error) => {
                // A new version that cannot open leaves the old one serving. New settings that
                // cannot must not, or the operator would believe that they apply.
                let same = old.filter(|old| {
                    old.options.settings == wanted.options.settings
                        && old.type_name() == wanted.of.info.name
                        && old.opened.loaded.demands == wanted.of.loaded.demands
                });
                let problem = problem(&wanted.name, wanted.of.plugin(), error);
                (same.map(|old| old.opened.clone()), Some(problem))
            }
        };
        let instance = opened.map(|opened| {
            let same = old.filter(|old| Arc::ptr_eq(&old.opened, &opened));
            let limit = old.map_or_else(ConcurrencyLimit::default, |old| old.limit.clone());
            Arc::new(Instance {
                name: wanted.name.clone(),
                options: wanted.of.loaded.defaults.under(&wanted.options),
                discovered: wanted.discovered,
                conditional: wanted.of.info.start == Start::Conditional,
                health: same.map(|old| old.health.clone()).unwrap_or_default(),
                limit: limit.resized(wanted.options.max_concurrent),
                opened,
            })
        });
        // Only an open adapter tells its kinds.
        match instance.as_ref().map(|it| it.check_options()) {
            Some(Err(error)) => (None, Some(problem(&wanted.name, wanted.of.plugin(), error))),
            _ => (instance, trouble),
        }
    }

    async fn inline(
        &self,
        types: &[Type<'_>],
        problems: &mut Vec<Problem>,
    ) -> BTreeMap<String, Arc<Opened>> {
        let mut inline = BTreeMap::new();
        for of in types {
            let Some(first) = of.info.protocols.first() else {
                continue;
            };
            match self
                .open(
                    &of.info.name,
                    *of,
                    &Object::new(),
                    self.old.inline.get(first),
                )
                .await
            {
                Ok(opened) => {
                    inline.extend(
                        of.info
                            .protocols
                            .iter()
                            .map(|it| (it.clone(), opened.clone())),
                    );
                }
                Err(error) => problems.push(problem(&of.info.name, of.plugin(), error)),
            }
        }
        inline
    }

    async fn open(
        &self,
        name: &str,
        of: Type<'_>,
        settings: &Object,
        earlier: Option<&Arc<Opened>>,
    ) -> Result<Arc<Opened>> {
        let parameters = OpenParameters {
            name: name.into(),
            type_name: of.info.name.clone(),
            settings: resolve_secrets(settings, &self.engine.environment().base_dir)?,
            egress: self.settings.sources.egress(),
            reply_limit: self.settings.limits.reply_bytes,
            require_sandbox: self.settings.require_sandbox && of.loaded.form == Form::Linked,
        };
        if let Some(same) =
            earlier.filter(|it| it.parameters == parameters && Arc::ptr_eq(&it.loaded, of.loaded))
        {
            return Ok(same.clone());
        }
        crate::secrets::remember_marked(&of.info.settings_schema, &parameters.settings);
        check_settings(of.info, &parameters.settings, of.loaded.form)?;
        let setup = self.setup(&parameters, of.plugin());
        let opening =
            of.loaded
                .plugin
                .open(&parameters.type_name, parameters.settings.clone(), setup);
        let cx = Context::new(Call::new()).with_timeout(self.settings.limits.start_timeout.0);
        let start = std::time::Instant::now();
        let adapter = cx
            .guard(opening)
            .await
            .map_err(|error| of.loaded.explain(error, start))?;
        let offer = Offer::of(&adapter);
        Ok(Arc::new(Opened {
            knowledge: Knowledge::new(offer.runtime.as_ref()),
            offer,
            adapter,
            parameters,
            last_tools: Default::default(),
            loaded: of.loaded.clone(),
        }))
    }

    fn setup(&self, parameters: &OpenParameters, plugin: &str) -> Setup {
        let environment = self.engine.environment();
        let (engine, name) = (self.engine.weak(), parameters.name.clone());
        let mut setup = Setup::default();
        setup.name = name.clone();
        setup.base_dir = environment.base_dir.clone();
        setup.data_dir = environment
            .data_dir
            .join("adapters")
            .join(folder_name(&name));
        setup.cache_dir = environment.cache_dir.join(plugin);
        setup.reply_limit = parameters.reply_limit;
        setup.egress = parameters.egress.clone();
        setup.serving = environment.serving;
        setup.require_sandbox = parameters.require_sandbox;
        setup.host = HostHandle::new(move |notice| {
            let Some(engine) = engine.upgrade() else {
                return;
            };
            match notice {
                Notice::ToolsChanged => engine.tools_changed(),
                Notice::TellClient {
                    client, message, ..
                } => engine.tell_client(&name, client, message),
                Notice::Progress {
                    message,
                    done,
                    total,
                    ..
                } => {
                    let work = crate::engine::Work {
                        message,
                        done,
                        total,
                    };
                    engine.0.work.send_modify(|all| {
                        if done < total {
                            all.insert(name.clone(), work)
                        } else {
                            all.remove(&name)
                        };
                    });
                }
                _ => {}
            }
        })
        .with_embedding(Arc::new(BackgroundEmbedding {
            engine: self.engine.weak(),
            adapter: parameters.name.clone(),
        }));
        setup
    }
}

/// An adapter's name is any text; its folder's name must be one component, and differ as it does.
pub(crate) fn folder_name(name: &str) -> String {
    let escape = |c: char| match c {
        '-' | '_' => c.to_string(),
        _ if c.is_alphanumeric() => c.to_string(),
        _ => format!("%{:x}%", u32::from(c)),
    };
    name.chars().map(escape).collect()
}
