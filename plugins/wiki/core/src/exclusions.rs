//! What the options exclude, and what an Obsidian vault excludes itself.

use std::io::ErrorKind;
use std::path::Path;

use fancy_regex::Regex;
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::Deserialize;

use crate::{Error, Folder, Options, decode, scan};

const VAULT_SETTINGS: &str = ".obsidian/app.json";

pub(crate) struct Exclusions {
    globs: GlobSet,
    prefixes: Vec<String>,
    /// These are JavaScript's, and so may look ahead.
    patterns: Vec<Regex>,
    /// The folder of pages, where another was named.
    child: Option<String>,
}

impl Exclusions {
    pub fn globs(patterns: &[String]) -> Result<GlobSet, Error> {
        let mut set = GlobSetBuilder::new();
        for pattern in patterns {
            let pattern = pattern.trim_end_matches('/');
            let anchored = match pattern.strip_prefix("./").or(pattern.strip_prefix('/')) {
                Some(rest) => rest.to_owned(),
                None if pattern.contains('/') => pattern.to_owned(),
                None => format!("**/{pattern}"),
            };
            let glob = GlobBuilder::new(&anchored).literal_separator(true).build();
            set.add(
                glob.map_err(|error| Error::Exclude(format!("`{pattern}`: {}", error.kind())))?,
            );
        }
        set.build()
            .map_err(|error| Error::Exclude(error.to_string()))
    }

    pub fn load(folder: &Folder, options: &Options) -> Result<Self, Error> {
        let (mut prefixes, mut patterns) = (Vec::new(), Vec::new());
        for filter in vault_filters(&folder.base)? {
            match filter
                .strip_prefix('/')
                .and_then(|rest| rest.strip_suffix('/'))
            {
                Some(pattern) => patterns.extend(Regex::new(&format!("(?i){pattern}")).ok()),
                None => prefixes.push(filter),
            }
        }
        Ok(Self {
            globs: Self::globs(&options.exclude)?,
            prefixes,
            patterns,
            child: folder.child().map(Into::into),
        })
    }

    /// A pattern may be written from the root of the pages or from the folder that was named.
    pub fn covers(&self, path: &str, is_folder: bool) -> bool {
        let from_base = |child: &String| self.matches(&format!("{child}/{path}"), is_folder);
        self.matches(path, is_folder) || self.child.as_ref().is_some_and(from_base)
    }

    fn matches(&self, path: &str, is_folder: bool) -> bool {
        (!self.globs.is_empty() && self.globs.is_match(path))
            || self.prefixes.iter().any(|prefix| path.starts_with(prefix))
            || (!is_folder
                && self
                    .patterns
                    .iter()
                    .any(|pattern| pattern.is_match(path).unwrap_or(true)))
    }
}

/// The vault's excluded files. To take a list that cannot be read for none would serve them all.
fn vault_filters(base: &Path) -> Result<Vec<String>, Error> {
    let unreadable =
        |why: String| Error::VaultSettings(format!("{VAULT_SETTINGS} cannot be read: {why}"));
    // Vaults often share their settings by a link, and these can only narrow what is served.
    let file = base.join(VAULT_SETTINGS).canonicalize();
    let text = match file.and_then(|file| scan::read(&file, 16 << 20)) {
        Ok(bytes) => decode(bytes).map(|it| it.text).unwrap_or_default(),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(Vec::new());
        }
        Err(error) => return Err(unreadable(error.to_string())),
    };
    // Only the list is parsed, so a slip elsewhere costs nothing, and both sides of a merge count.
    let mut filters = Vec::new();
    for rest in text.split("\"userIgnoreFilters\"").skip(1) {
        let value = rest.trim_start().trim_start_matches(':');
        let list =
            Option::<Vec<String>>::deserialize(&mut serde_json::Deserializer::from_str(value));
        let list =
            list.map_err(|_| unreadable("`userIgnoreFilters` is not a JSON list of texts".into()))?;
        filters.extend(list.into_iter().flatten().filter(|it| !it.is_empty()));
    }
    Ok(filters)
}
