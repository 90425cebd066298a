//! Builds a caller's toolbox from the adapters' lists, and keeps it until one of them changes.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use pontoon_plugin_api::method::{ListTools, Nothing};
use pontoon_plugin_api::prelude::*;

use super::names::{Wanted, prefixed};
use super::policy::RESOURCES;
use super::resources::ResourceProvider;
use super::{OfferedPrompt, OfferedTool, ToolGroup, ToolPolicy, Toolbox};
use crate::access::is_operators_own;
use crate::dispatch::{ArgumentSchema, Input, Invocation, Purpose, Target};
use crate::plugins::State;
use crate::router::RouteRequest;
use crate::{Catalog, Engine, Instance, Kind, lock};

const RELIST_TIMEOUT: Duration = Duration::from_secs(2);
/// Clients give up on a list after 30 s or more, and would then have no tools at all.
const SERVER_WAIT: Duration = Duration::from_secs(25);
const RETRY_AFTER: Duration = Duration::from_secs(10);
/// Clients come and go, so only this many lists are kept.
const MOST_LISTS: usize = 256;

/// Toolboxes by what they depend on, so that a call does not cost a listing too.
pub(crate) type ToolCache = Mutex<Arc<Mutex<HashMap<ToolboxKey, Arc<Toolbox>>>>>;

/// Who asks: its name, its rights, and the sources that it is limited to.
pub(crate) type ListKey = (String, [bool; 6], Option<Vec<String>>);

#[derive(PartialEq, Eq, Hash)]
pub(crate) struct ToolboxKey {
    caller: ListKey,
    globs: [Vec<String>; 2],
    /// A client may have a server's session to itself, with tools of its own.
    client: Option<String>,
    reach: Reach,
}

/// Whose tools a toolbox holds.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Reach {
    All,
    /// The bundled plugins', under their own names.
    BuiltIn,
    /// Those, and one group's, under the names that callers use.
    BuiltInAnd(Option<String>),
}

impl ToolboxKey {
    fn new(cx: &Context, reach: Reach) -> Self {
        let client = cx.client.as_ref().map(|it| match it.lasting {
            true => it.id.clone(),
            false => it.revision.clone(),
        });
        let globs = [cx.rights.allow_tools.clone(), cx.rights.deny_tools.clone()];
        Self {
            caller: list_key(cx),
            globs,
            client,
            reach,
        }
    }
}

fn list_key(cx: &Context) -> ListKey {
    let rights = &cx.rights;
    let flags = [
        rights.write,
        rights.drafts,
        rights.agents,
        rights.no_private,
        cx.depth > 0,
        cx.cached_only,
    ];
    (cx.caller.clone(), flags, rights.only_sources.clone())
}

impl Engine {
    pub(super) fn cached_toolbox(&self, cx: &Context, reach: &Reach) -> Option<Arc<Toolbox>> {
        let cache = lock(&self.catalog().tools).clone();
        let known = lock(&cache)
            .get(&ToolboxKey::new(cx, reach.clone()))?
            .clone();
        known
            .retry_at
            .is_none_or(|at| Instant::now() < at)
            .then_some(known)
    }

    pub(super) async fn toolbox_of(&self, cx: &Context, reach: Reach) -> Arc<Toolbox> {
        if cx.rights.no_questions {
            return Arc::default();
        }
        if let Some(known) = self.cached_toolbox(cx, &reach) {
            return known;
        }
        let catalog = self.catalog();
        // A change swaps the whole map, so a listing that it overtakes is stored where nobody looks.
        let cache = lock(&catalog.tools).clone();
        let mut groups = self.tool_groups(&catalog);
        let (count, has_others) = (groups.len(), groups.iter().any(|it| !it.is_built_in));
        groups.retain(|group| match &reach {
            Reach::All => true,
            Reach::BuiltIn => group.is_built_in,
            Reach::BuiltInAnd(other) => group.is_built_in || other.as_ref() == Some(&group.name),
        });
        let reach = if groups.len() == count && reach != Reach::BuiltIn {
            Reach::All
        } else {
            reach
        };

        let (mut toolbox, mut sets) = (Toolbox::default(), Vec::new());
        let lists = join_all(groups.iter().map(|it| self.list_tools_of(cx, it))).await;
        for (group, (set, failure)) in groups.into_iter().zip(lists) {
            let earlier = lock(&self.0.listing_failures).remove(&group.name);
            if let Some(error) = failure {
                toolbox.retry_at = Some(Instant::now() + RETRY_AFTER);
                let line = format!("`{}` cannot list its tools: {error}", group.name);
                if earlier.as_ref() != Some(&line) {
                    tracing::warn!("{line}");
                }
                lock(&self.0.listing_failures).insert(group.name.clone(), line.clone());
                toolbox
                    .failures
                    .extend(is_operators_own(cx).then_some(line));
            }
            sets.push((group, set));
        }
        let (tools, prompts) = wanted_names(&sets);
        let is_present = |name: &str| is_present(&catalog, name);
        let is_kept = has_others && reach != Reach::BuiltIn;
        let with_resources = sets.iter().filter(|(_, set)| set.resources);
        let providers: Vec<_> = with_resources
            .map(|(group, _)| group.name.as_str())
            .collect();
        let (names, order) = self.0.tool_names.assign(
            self.environment(),
            is_kept,
            [&tools, &prompts],
            &providers,
            &is_present,
        );
        toolbox.fill(cx, sets, names);
        // Of two that have one URI, the one that was there first keeps it.
        toolbox
            .resources
            .sort_by_key(|it| order.iter().position(|name| *name == it.group.name));

        let toolbox = Arc::new(toolbox);
        if !cx.is_cancelled() {
            insert_bounded(
                &mut lock(&cache),
                ToolboxKey::new(cx, reach),
                toolbox.clone(),
            );
        }
        toolbox
    }

    /// The built-in ones first, and then in order of name.
    fn tool_groups(&self, catalog: &Catalog) -> Vec<Arc<ToolGroup>> {
        let is_built_in = |instance: &Arc<Instance>| {
            let bundled = self.environment().bundled.iter().map(Plugin::manifest);
            let mut types = bundled
                .filter(|it| it.name == instance.plugin())
                .flat_map(|it| &it.adapters);
            types.any(|it| it.name == instance.type_name() && it.start != Start::Manual)
        };
        let mut by_name = BTreeMap::<String, Vec<_>>::new();
        for instance in catalog.of_kind(Kind::Tools) {
            by_name
                .entry(instance.source_name().into())
                .or_default()
                .push(instance);
        }
        let group = |(name, replicas): (_, Vec<_>)| {
            let is_built_in = replicas.iter().all(is_built_in);
            Arc::new(ToolGroup {
                name,
                replicas,
                is_built_in,
            })
        };
        let mut groups: Vec<_> = by_name.into_iter().map(group).collect();
        groups.sort_by_key(|it| !it.is_built_in);
        groups
    }

    /// On failure, its last list too: calls to those tools then say why they fail, and an adapter
    /// that hangs holds the others up only briefly.
    async fn list_tools_of(&self, cx: &Context, group: &ToolGroup) -> (Toolset, Option<Error>) {
        let (key, opened) = (list_key(cx), &group.replicas[0].opened);
        let last = lock(&opened.last_tools).get(&key).cloned();
        let usual = self.settings().limits.start_timeout.0;
        let (quiet, any) = (cx.quiet(), RouteRequest::default());
        let target = Target::Pool(Kind::Tools, &group.replicas, &any);
        let mut call = Invocation::<ListTools>::new(&quiet, target, Input::Fixed(Nothing {}));
        call.request.purpose = Purpose::Upkeep;
        call.request.attempt_timeout = match last {
            Some(_) => RELIST_TIMEOUT,
            // A server would go on starting in the background, but a command has only this chance.
            None if opened.loaded.starts_servers() && !self.environment().serving => Duration::MAX,
            None => {
                let usual = if opened.loaded.starts_servers() {
                    usual.max(SERVER_WAIT)
                } else {
                    usual
                };
                let own = opened.loaded.defaults.start_timeout;
                usual.max(own.map_or(usual, |it| it.0))
            }
        };
        let (set, failure) = match self.dispatch(call).await.result {
            Ok(set) => (set, None),
            Err(error) => (last.unwrap_or_default(), Some(error)),
        };
        insert_bounded(&mut lock(&opened.last_tools), key, set.clone());
        (set, failure)
    }
}

impl Toolbox {
    /// `names` has one for each tool and each prompt, in order.
    fn fill(
        &mut self,
        cx: &Context,
        sets: Vec<(Arc<ToolGroup>, Toolset)>,
        names: [Vec<String>; 2],
    ) {
        let [mut tool_names, mut prompt_names] = names.map(Vec::into_iter);
        let built_in = sets
            .iter()
            .filter(|(group, _)| group.is_built_in && cx.depth > 0);
        let kept: Vec<_> = built_in
            .flat_map(|(_, set)| &set.tools)
            .map(|it| it.name.clone())
            .collect();
        let (callers, mut instructions) = (ToolPolicy::of_caller(&cx.rights), Vec::new());
        for (group, set) in sets {
            let policies: Vec<_> = group
                .replicas
                .iter()
                .map(|it| ToolPolicy::of_adapter(&it.options))
                .collect();
            // An adapter that does not know of a limit on sources could show any source.
            let is_in_reach = set.keeps_to_sources || cx.rights.reaches(&group.name);
            let allows = |own: &str, public: &str| {
                is_in_reach
                    && policies.iter().all(|it| it.allows(&[own]))
                    && callers.allows(&[public, &format!("{}/{own}", group.name)])
            };
            let mut is_used = false;
            // A policy may have taken away the very tool that reads.
            let mut listed = set.tools.iter().filter(|it| it.read_only && !it.unlisted);
            let is_whole = listed.all(|it| allows(&it.name, &it.name));
            for (tool, mut name) in set.tools.into_iter().zip(&mut tool_names) {
                if !allows(&tool.name, &name) || tool.callbacks_only && cx.depth == 0 {
                    continue;
                }
                // Curators are written against the bundled tools' own names.
                if group.is_built_in && cx.depth > 0 {
                    name.clone_from(&tool.name);
                } else if kept.contains(&name) {
                    name = prefixed(&group.name, &tool.name);
                }
                self.add(cx, &group, tool, name);
                is_used = true;
            }
            for (prompt, name) in set.prompts.into_iter().zip(&mut prompt_names) {
                if allows(&prompt.name, &name) {
                    self.prompts.push(OfferedPrompt::new(&group, prompt, name));
                    is_used = true;
                }
            }
            if set.resources && allows(RESOURCES, RESOURCES) {
                let (group, templates, prefixes) =
                    (group.clone(), set.resource_templates, set.uri_prefixes);
                self.resources.push(ResourceProvider {
                    group,
                    templates,
                    prefixes,
                });
                is_used = true;
            }
            self.read_sources
                .extend(set.reads_sources.into_iter().filter(|_| is_whole));
            instructions.extend(Some(set.instructions).filter(|it| is_used && !it.is_empty()));
        }
        self.instructions = instructions.join("\n\n");
    }

    fn add(&mut self, cx: &Context, group: &Arc<ToolGroup>, tool: Tool, name: String) {
        let mut tool = tool.with_effect_flags();
        let own_name = std::mem::replace(&mut tool.name, name);
        let is_marked = |it: &Arc<Instance>| it.options.read_only_tools.contains(&own_name);
        tool.read_only |= !tool.needs_write && group.replicas.iter().any(is_marked);
        // A tool that says nothing may write. Only the operator is trusted with it regardless.
        if !(cx.rights.write || !tool.needs_write && (tool.read_only || is_operators_own(cx))) {
            return self.withheld.push(tool.name);
        }
        let mut route = RouteRequest::default();
        if !tool.read_only && !tool.idempotent {
            route.writers = group.replicas.iter().map(|it| it.name.clone()).collect();
        }
        let (group, schema) = (group.clone(), ArgumentSchema::default());
        self.tools.push(Arc::new(OfferedTool {
            tool,
            group,
            own_name,
            route,
            schema,
        }));
    }
}

fn wanted_names(sets: &[(Arc<ToolGroup>, Toolset)]) -> (Vec<Wanted<'_>>, Vec<Wanted<'_>>) {
    let (mut tools, mut prompts) = (Vec::new(), Vec::new());
    for (group, set) in sets {
        let prefix = group
            .replicas
            .iter()
            .find_map(|it| it.options.prefix.as_deref());
        let wanted = |name| Wanted {
            group: &group.name,
            name,
            prefix,
            is_built_in: group.is_built_in,
        };
        tools.extend(set.tools.iter().map(|it| wanted(&it.name)));
        prompts.extend(set.prompts.iter().map(|it| wanted(&it.name)));
    }
    (tools, prompts)
}

/// An adapter that is only out of order keeps its names.
fn is_present(catalog: &Catalog, group: &str) -> bool {
    let mut named = catalog
        .settings
        .adapters
        .iter()
        .filter(|(_, it)| it.enabled);
    catalog.instances.iter().any(|it| it.source_name() == group)
        || named.any(|(name, it)| it.replica_of.as_ref().unwrap_or(name) == group)
        || catalog.problems.iter().any(|it| it.adapter == group)
        || catalog
            .plugins
            .iter()
            .any(|it| it.name == group && it.state == State::Failed)
}

fn insert_bounded<K: Eq + std::hash::Hash, V>(map: &mut HashMap<K, V>, key: K, value: V) {
    if map.len() >= MOST_LISTS {
        map.clear();
    }
    map.insert(key, value);
}
