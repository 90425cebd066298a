//! What a caller's limits let it reach. Every edge asks here, for calls and for listings alike.

use std::sync::Arc;

use pontoon_plugin_api::prelude::*;

use crate::ask::Question;
use crate::settings::RegisteredSource;
use crate::sources::is_at;
use crate::{Catalog, Engine, Instance, SourceRef};

/// The name of the caller on the command line and on standard input. No client over HTTP has it.
pub const OPERATOR: &str = "owner";

/// The name of the caller when the host acts by itself, as in a probe.
pub(crate) const HOST: &str = "host";

/// Whether the operator makes this call in person, and not a client or an adapter.
pub fn is_operators_own(call: &Call) -> bool {
    call.caller == OPERATOR && call.depth == 0
}

/// Whether the caller must not learn of every adapter.
pub fn is_limited(rights: &Rights) -> bool {
    rights.no_questions || rights.only_sources.is_some() || rights.only_agents.is_some()
}

/// Refuses a caller that may use no source, model or adapter's tool.
pub fn require_questions(rights: &Rights) -> Result<()> {
    if rights.no_questions {
        return Err(Error::denied("this caller may not ask questions")
            .hint("use a token with the scope `ask`"));
    }
    Ok(())
}

/// An agent with tools of its own can read any source's files, so a caller with limited sources
/// gets it only by name.
pub(crate) fn may_run(catalog: &Catalog, rights: &Rights, agent: &str) -> bool {
    match &rights.only_agents {
        Some(names) => names.iter().any(|name| name == agent),
        None => {
            rights.only_sources.is_none()
                || catalog.instance(agent).is_some_and(|it| it.is_tools_only())
        }
    }
}

impl Catalog {
    /// The agents that the settings and the caller's limits let run.
    pub fn agents_for(&self, rights: &Rights) -> Vec<Arc<Instance>> {
        let mut agents = self.agents();
        agents.retain(|agent| may_run(self, rights, &agent.name));
        agents
    }
}

impl Engine {
    /// Judges a source by what it is, never by the id that a request gave it.
    pub fn may_use(&self, rights: &Rights, source: &SourceRef) -> bool {
        if let Some(first) = source.replicas().first() {
            return rights.reaches(first.source_name());
        }
        let Some(remote) = source.remote() else {
            return false;
        };
        let is_there = |it: &&RegisteredSource| is_at(remote, &it.protocol, &it.url);
        let settings = self.settings();
        let mut registered = settings
            .sources
            .registered
            .iter()
            .filter(is_there)
            .peekable();
        if registered.peek().is_none() {
            return !rights.no_questions && !rights.no_inline_sources;
        }
        registered.any(|it| rights.reaches(&it.id))
    }

    /// Refuses a question that names a source out of the caller's reach.
    pub fn check_question(&self, rights: &Rights, question: &Question) -> Result<()> {
        require_questions(rights)?;
        let mut sources = question.sources.iter().flatten();
        sources.try_for_each(|(source, _)| self.require_source(rights, source))
    }

    /// The refusal is the same whether or not the host has such a source.
    pub(crate) fn require_source(&self, rights: &Rights, source: &SourceRef) -> Result<()> {
        if self.may_use(rights, source) {
            return Ok(());
        }
        require_questions(rights)?;
        Err(
            Error::denied(format!("this caller may not use the source `{}`", source.id)).hint(
                "choose from those that the host lists; any other address needs a token with the scope `inline-sources`",
            ),
        )
    }
}
