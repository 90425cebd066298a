//! What a plugin may reach, as its author or the operator writes it.

use std::fmt;

use memchr::memmem;
use pontoon_sandbox::Host;
use serde::{Deserialize, Serialize};

use crate::settings::parse_toml;

/// Stands for the folder of an agent's task.
pub(super) const WORKSPACE: &str = "{workspace}";

/// Starts a declaration in a script's comment, or after a NUL in a binary.
const MARKER: &str = "pontoon-permissions:";

const QUOTES: [char; 3] = ['"', '\'', '`'];

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Written")]
pub struct Permissions {
    pub read: Vec<String>,
    pub write: Vec<String>,
    pub net: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Written {
    read: Vec<String>,
    write: Vec<String>,
    net: Vec<String>,
}

/// One of the lists of a [`Permissions`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Right {
    Read,
    Write,
    Net,
}

impl fmt::Display for Right {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Net => "net",
        })
    }
}

/// One path or host of a [`Permissions`].
#[derive(Debug, PartialEq)]
pub(super) enum Entry<'a> {
    Plain(&'a str),
    /// `{settings.KEY}`, or with `/..` the folder that it is in.
    Setting {
        key: &'a str,
        is_folder: bool,
    },
    Workspace,
}

impl<'a> Entry<'a> {
    pub fn of(text: &'a str) -> Self {
        let setting = text
            .strip_prefix("{settings.")
            .and_then(|it| it.split_once('}'));
        match setting {
            Some((key, rest @ ("" | "/.."))) => Self::Setting {
                key,
                is_folder: !rest.is_empty(),
            },
            _ if text == WORKSPACE => Self::Workspace,
            _ => Self::Plain(text),
        }
    }
}

impl Permissions {
    /// Each entry, with its list.
    pub fn entries(&self) -> impl Iterator<Item = (Right, &str)> {
        let lists = [
            (Right::Read, &self.read),
            (Right::Write, &self.write),
            (Right::Net, &self.net),
        ];
        lists
            .into_iter()
            .flat_map(|(right, list)| list.iter().map(move |it| (right, it.as_str())))
    }

    pub fn add(&mut self, other: Self) {
        let lists = [
            (&mut self.read, other.read),
            (&mut self.write, other.write),
            (&mut self.net, other.net),
        ];
        for (list, added) in lists {
            for entry in added {
                if !list.contains(&entry) {
                    list.push(entry);
                }
            }
        }
    }

    pub fn check(&self) -> Result<(), String> {
        for (right, text) in self.entries() {
            let problem = match Entry::of(text) {
                Entry::Plain(host) if right == Right::Net => host.parse::<Host>().err(),
                Entry::Workspace if right == Right::Net => Some("a workspace is not a host".into()),
                Entry::Plain(path) if path.is_empty() || path.starts_with('{') => Some(
                    "write a path, `{settings.KEY}`, `{settings.KEY}/..` or `{workspace}`".into(),
                ),
                Entry::Plain(path)
                    if path.contains(['*', '$']) || path.contains(char::is_control) =>
                {
                    Some(
                        "a path takes no wildcards or variables; a folder covers all that is in it"
                            .into(),
                    )
                }
                _ => None,
            };
            if let Some(problem) = problem {
                // A URL may hold a password.
                let shown = text
                    .rsplit('@')
                    .next()
                    .filter(|_| right == Right::Net)
                    .unwrap_or(text);
                return Err(format!("{shown:?} cannot be in `{right}`: {problem}"));
            }
        }
        Ok(())
    }

    /// What a script or a binary declares. Several declarations add up.
    pub fn declared_in(content: &[u8], is_binary: bool) -> Result<Option<Self>, String> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Line {
            permissions: Permissions,
        }

        if !is_binary {
            refuse_near_miss(&String::from_utf8_lossy(content))?;
        }
        let mut declared = None::<Self>;
        for at in memmem::find_iter(content, MARKER) {
            let is_break = |byte: &u8| matches!(byte, b'\n' | b'\r' | 0);
            let (before, after) = (&content[..at], &content[at + MARKER.len()..]);
            let table = String::from_utf8_lossy(after.split(is_break).next().unwrap_or_default());
            let lead = before.rsplit(is_break).next().unwrap_or_default();
            let is_declaration = match is_binary {
                true => lead.is_empty() && table.starts_with(" {"),
                false => !lead
                    .iter()
                    .any(|it| it.is_ascii_alphanumeric() || QUOTES.contains(&char::from(*it))),
            };
            if is_declaration {
                let table = table.trim_end().trim_end_matches("*/");
                let line: Line =
                    parse_toml(&format!("permissions = {table}")).map_err(|error| {
                        format!(
                            "its `{MARKER}` line is wrong: {}",
                            error.trim_start_matches("line 1: ")
                        )
                    })?;
                declared.get_or_insert_default().add(line.permissions);
            }
        }
        Ok(declared)
    }
}

impl TryFrom<Written> for Permissions {
    type Error = String;

    fn try_from(Written { read, write, net }: Written) -> Result<Self, String> {
        let permissions = Self { read, write, net };
        permissions.check().map(|()| permissions)
    }
}

/// A line that is meant as a declaration must not leave the plugin unconfined by a slip.
fn refuse_near_miss(code: &str) -> Result<(), String> {
    for line in code.split(['\n', '\r']) {
        let start = line.trim_start_matches(|c: char| !c.is_ascii_alphanumeric());
        let Some((name, _)) = start
            .split_once('{')
            .filter(|(name, _)| name.len() < 2 * MARKER.len())
        else {
            continue;
        };
        let letters = name
            .replace(|c: char| !c.is_ascii_alphanumeric(), "")
            .to_ascii_lowercase();
        let is_quoted = line[..line.len() - start.len()].contains(QUOTES);
        if letters.trim_end_matches('s') == "pontoonpermission"
            && (is_quoted || !name.starts_with(MARKER))
        {
            return Err(format!(
                "`{}` is nearly a declaration; make it a comment that starts with `{MARKER} {{`",
                name.trim()
            ));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_declaration_is_found_in_a_comment_or_after_a_nul_and_nowhere_else() {
        let read = |text: &str, is_binary| {
            let text = text.replace('@', MARKER);
            Permissions::declared_in(text.as_bytes(), is_binary).map(|it| Some(it?.read.join(" ")))
        };
        for (text, is_binary, expected) in [
            ("import os", false, None),
            ("# @ {}", false, Some("")),
            ("\u{feff}#@{ read = ['a'] } # why\r\n", false, Some("a")),
            (
                "#!/bin/sh\r  // @ { read = ['a'] }\r/* @ { read = ['b'] } */",
                false,
                Some("a b"),
            ),
            ("print('# @ { read = [1] }')", false, None),
            ("ELF\0@ { read = ['a'] }\0more", true, Some("a")),
            ("ELF # @ { read = ['a'] }\0@junk", true, None),
        ] {
            assert_eq!(
                read(text, is_binary),
                Ok(expected.map(Into::into)),
                "{text}"
            );
        }
        for (text, problem) in [
            ("# @ read = ['a']", "line is wrong"),
            ("# @ { reed = ['a'] }", "unknown field `reed`"),
            ("# @ { read = ['~/*.md'] }", "no wildcards"),
            ("# @ { read = ['{settings.a}/b'] }", "write a path"),
            ("# @ { net = ['a b'] }", "not a host"),
            ("# Pontoon_Permission = {}", "nearly a declaration"),
            ("# pontoon-permissions : {}", "nearly a declaration"),
            ("\'\'\'@ {}\'\'\'", "nearly a declaration"),
        ] {
            let error = read(text, false).unwrap_err();
            assert!(error.contains(problem), "{error}");
        }
    }
}
