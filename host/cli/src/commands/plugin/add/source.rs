//! Where a plugin comes from.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, bail};
use regex::Regex;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Registry {
    Npm,
    Pypi,
    Git,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Source {
    pub registry: Registry,
    /// A package's name, with any extras, or a repository's URL.
    pub package: String,
    /// A version, a tag or a git ref.
    pub version: Option<String>,
}

/// None starts with `-`, which a program would take for an option, or can name a path or a URL in
/// place of a package.
const FORMS: [(Registry, &str); 3] = [
    (
        Registry::Npm,
        r"^npm:((?:@\w[\w.-]*/)?\w[\w.-]*)(?:@([\w^~][\w.+-]*))?$",
    ),
    (
        Registry::Pypi,
        r"^pypi:(\w[\w.-]*(?:\[[\w,.-]+\])?)(?:(?:==|@)(\w[\w.+!*-]*))?$",
    ),
    (
        Registry::Git,
        r"^(?:git\+)?((?:https?|git|file)://[^\x00-\x1f#]+)(?:#(\w[\w./+-]*))?$",
    ),
];

impl FromStr for Source {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        for (registry, form) in FORMS {
            if let Some(parts) = Regex::new(form)?.captures(text) {
                let version = parts.get(2).map(|it| it.as_str().to_owned());
                let source = Self {
                    registry,
                    package: parts[1].into(),
                    version,
                };
                return source.refuse_login().map(|()| source);
            }
        }
        if text.starts_with("git@") || text.contains("ssh://") {
            bail!(
                "an install is confined, and has no SSH key; give the repository's https:// URL, or clone it and give a file:// one"
            );
        }
        bail!(
            "name a plugin as npm:PACKAGE[@VERSION], pypi:PACKAGE[==VERSION] or a git URL; `pontoon plugin install` takes a path"
        )
    }
}

impl Source {
    /// The URL is shown and stored, and what is fetched can read it in the clone.
    fn refuse_login(&self) -> anyhow::Result<()> {
        if self.registry == Registry::Git {
            let url = url::Url::parse(&self.package).context("that is not a URL")?;
            if url.password().is_some() || !url.username().is_empty() {
                bail!(
                    "the URL holds a login, which the plugin could read; clone the repository, and give its file:// URL"
                );
            }
        }
        Ok(())
    }

    /// Without a version, a package's latest; a repository stays on its ref.
    pub fn at(mut self, version: Option<String>) -> anyhow::Result<Self> {
        self.version = version.or(self.version.filter(|_| self.registry == Registry::Git));
        self.to_string()
            .parse()
            .ok()
            .context("that is not a version or a ref")
    }

    pub fn is_same_package(&self, other: &Self) -> bool {
        (self.registry, self.bare()) == (other.registry, other.bare())
    }

    /// Without a Python package's extras.
    pub fn bare(&self) -> &str {
        match self.registry {
            Registry::Pypi => self.package.split('[').next().unwrap_or_default(),
            _ => &self.package,
        }
    }

    /// `@playwright/mcp` is called by its scope, since `mcp` tells nothing.
    pub fn plugin_name(&self) -> String {
        let mut parts = self
            .bare()
            .trim_end_matches('/')
            .trim_end_matches(".git")
            .rsplit('/')
            .filter(|it| !it.is_empty());
        let name = parts.find(|it| !["mcp", "server", "mcp-server", "plugin"].contains(it));
        name.unwrap_or_default()
            .trim_start_matches('@')
            .to_lowercase()
            .replace('.', "-")
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (prefix, separator) = match self.registry {
            Registry::Npm => ("npm:", "@"),
            Registry::Pypi => ("pypi:", "=="),
            Registry::Git => ("", "#"),
        };
        write!(f, "{prefix}{}", self.package)?;
        self.version
            .iter()
            .try_for_each(|it| write!(f, "{separator}{it}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_is_a_package_or_a_repository_and_never_an_option() {
        for (text, name, version) in [
            (
                "npm:@scope/server-memory@2026.8.31",
                "server-memory",
                Some("2026.8.31"),
            ),
            ("npm:@playwright/mcp", "playwright", None),
            ("pypi:Tide.Tables[all]==1.0", "tide-tables", Some("1.0")),
            (
                "git+https://example.org/a/notes.git#v1/fix",
                "notes",
                Some("v1/fix"),
            ),
            ("file:///srv/notes/", "notes", None),
        ] {
            let source: Source = text.parse().unwrap();
            assert_eq!(
                (&*source.plugin_name(), source.version.as_deref()),
                (name, version)
            );
            assert_eq!(source.to_string().parse::<Source>().unwrap(), source);
        }
        for text in [
            "npm:--global",
            "npm:a@file:..",
            "npm:../a",
            "pypi:-r",
            "pypi:a b",
            "ext::sh",
            "https://a#-x",
            "https://u:p@a/b",
            "notes",
        ] {
            assert!(text.parse::<Source>().is_err(), "{text}");
        }
    }
}
