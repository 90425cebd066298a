//! What a token allows.

use std::collections::BTreeSet;
use std::str::FromStr;

use pontoon_plugin_api::{Error, Result, Rights};
use serde::{Deserialize, Serialize};

use super::Rate;
use crate::store::now;
use crate::suggest;
use crate::usage::Budget;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Scope {
    Ask,
    Agents,
    Write,
    InlineSources,
    Admin,
}

/// It is stored as JSON. A limit that a later release adds must not be passed over by this one, so
/// an unknown field makes the token unusable.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Grant {
    pub scopes: BTreeSet<Scope>,
    /// Unset means all.
    pub sources: Option<Vec<String>>,
    /// Unset means all that cannot get round `sources`.
    pub agents: Option<Vec<String>>,
    /// Unset means no limit.
    pub rate: Option<Rate>,
    /// Milliseconds since 1970. Unset means never.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires_ms: Option<i64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub budgets: Vec<Budget>,
    /// Globs for the only tools that it may use. Empty means all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub allow: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub deny: Vec<String>,
}

impl Scope {
    const ALL: [Self; 5] = [
        Self::Ask,
        Self::Agents,
        Self::Write,
        Self::InlineSources,
        Self::Admin,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Ask => "ask",
            Self::Agents => "agents",
            Self::Write => "write",
            Self::InlineSources => "inline-sources",
            Self::Admin => "admin",
        }
    }
}

impl FromStr for Scope {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let known = Self::ALL.into_iter().find(|scope| scope.name() == name);
        known.ok_or_else(|| {
            Error::invalid(format!("there is no scope `{name}`"))
                .hint(suggest(name, Self::ALL.map(Self::name)))
        })
    }
}

impl Grant {
    pub fn has(&self, scope: Scope) -> bool {
        self.scopes.contains(&scope)
    }

    pub fn has_expired(&self) -> bool {
        self.expires_ms.is_some_and(|at| at <= now())
    }

    /// The part of `most`, which is what the host allows any client, that this grants.
    pub fn rights(&self, most: &Rights) -> Rights {
        Rights::new()
            .write(most.write && self.has(Scope::Write))
            .drafts(most.drafts)
            .agents(most.agents && self.has(Scope::Agents))
            .only_sources(self.sources.clone())
            .only_agents(self.agents.clone())
            .allow_tools(self.allow.clone())
            .deny_tools(self.deny.clone())
            .no_questions(!self.has(Scope::Ask))
            .no_inline_sources(!self.has(Scope::InlineSources))
            .read_only_agents(!self.has(Scope::Write))
    }

    /// Refuses a grant that would not do what it seems to.
    pub(super) fn check(&self) -> Result<()> {
        crate::ToolPolicy::new(&self.allow, &self.deny)?;
        let refuse = |cause: &str, hint: &str| Err(Error::invalid(cause).hint(hint));
        let mut names = self.sources.iter().chain(&self.agents).flatten();
        if names.any(|name| name.trim().is_empty()) {
            refuse("a source's or an agent's name is empty", "give its name")
        } else if self.has_expired() {
            refuse("the token would have expired already", "give a later time")
        } else if self.has(Scope::Admin) && (self.sources.is_some() || self.agents.is_some()) {
            refuse(
                "an administrator can change the settings, so no limit on sources or agents would hold",
                "make a token for each purpose",
            )
        } else if self.has(Scope::Admin) && !(self.allow.is_empty() && self.deny.is_empty()) {
            refuse(
                "an administrator can change the settings, so no limit on tools would hold",
                "make a token for each purpose",
            )
        } else if self.agents.is_some() && !self.has(Scope::Agents) {
            refuse(
                "the token names agents but may not run any",
                "add the scope `agents`",
            )
        } else if !self.has(Scope::Ask)
            && (self.sources.is_some() || self.has(Scope::InlineSources))
        {
            refuse(
                "the token has sources but may not use any",
                "add the scope `ask`",
            )
        } else if self.has(Scope::Write) && !self.has(Scope::Ask) && !self.has(Scope::Agents) {
            refuse(
                "the token has nothing to write with",
                "add the scope `ask` or `agents`",
            )
        } else {
            Ok(())
        }
    }
}
