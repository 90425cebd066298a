//! The `allow` and `deny` globs of an adapter or of a token.

use globset::{Glob, GlobSet};
use pontoon_plugin_api::{Error, Result, Rights};

use crate::settings::AdapterSettings;

/// The name under which the globs see all of an adapter's resources.
pub(super) const RESOURCES: &str = "resources";

pub struct ToolPolicy {
    /// None allows all.
    allow: Option<GlobSet>,
    deny: GlobSet,
}

impl ToolPolicy {
    /// The error names the glob at fault.
    pub fn new(allow: &[String], deny: &[String]) -> Result<Self> {
        Ok(Self {
            allow: (!allow.is_empty()).then(|| compile(allow)).transpose()?,
            deny: compile(deny)?,
        })
    }

    pub fn of_caller(rights: &Rights) -> Self {
        Self::new(&rights.allow_tools, &rights.deny_tools).unwrap_or_else(|_| Self::nothing())
    }

    pub(super) fn of_adapter(options: &AdapterSettings) -> Self {
        match options.allow.as_deref() {
            Some([]) => Self::nothing(),
            allow => Self::new(allow.unwrap_or_default(), &options.deny)
                .unwrap_or_else(|_| Self::nothing()),
        }
    }

    fn nothing() -> Self {
        Self {
            allow: Some(GlobSet::empty()),
            deny: GlobSet::empty(),
        }
    }

    /// Whether something that goes by all of these names may be used. `deny` wins.
    pub fn allows(&self, names: &[&str]) -> bool {
        let matches = |globs: &GlobSet| names.iter().any(|name| globs.is_match(name));
        self.allow.as_ref().is_none_or(matches) && !matches(&self.deny)
    }
}

fn compile(globs: &[String]) -> Result<GlobSet> {
    let parsed: Result<Vec<_>, _> = globs.iter().map(|it| Glob::new(it)).collect();
    parsed.and_then(GlobSet::new).map_err(|error| {
        Error::invalid(error).hint("write a name, with `*` for any run of characters")
    })
}
