//! A project's written rules for agents, as text.
//!
//! The programs read these only together with the project's hooks and settings, so below `shell` not at all.

use std::collections::{BTreeSet, HashSet};
use std::fmt::Write;
use std::path::Path;

use crate::settings::read_text;

const NAMES: [&str; 4] = [
    "AGENTS.md",
    "CLAUDE.md",
    ".claude/CLAUDE.md",
    "CLAUDE.local.md",
];
const RULES: &str = ".claude/rules";
const MOST_BYTES: usize = 64 << 10;
/// A larger file is not one of instructions.
const LARGEST_FILE: u64 = 4 << 20;

#[derive(Default)]
pub(crate) struct Instructions {
    pub text: String,
    /// About the files that were left out.
    pub warnings: Vec<String>,
    seen: HashSet<String>,
}

impl Instructions {
    /// Those in `top`, and in each folder from there down to the workspace. Both are canonical.
    pub fn read(top: &Path, workspace: &Path) -> Self {
        let mut all = Self::default();
        let folders = Vec::from_iter(workspace.ancestors().take_while(|it| it.starts_with(top)));
        for folder in folders.iter().rev() {
            NAMES
                .iter()
                .for_each(|name| all.add(top, &folder.join(name)));
            let rules = folder
                .join(RULES)
                .read_dir()
                .into_iter()
                .flatten()
                .flatten();
            let rules = BTreeSet::from_iter(rules.map(|it| it.path()));
            for rule in rules
                .iter()
                .filter(|it| it.extension().is_some_and(|it| it == "md"))
            {
                all.add(top, rule);
            }
        }
        all
    }

    fn add(&mut self, top: &Path, file: &Path) {
        let Some(real) = file.canonicalize().ok().filter(|it| it.is_file()) else {
            return;
        };
        let size = real.metadata().map_or(0, |it| it.len());
        let name = file.strip_prefix(top).unwrap_or(file).display();
        let text = match () {
            // A repository could otherwise have any file of the user's sent to a model.
            () if !real.starts_with(top) => Err("it leads out of the project".into()),
            () if size > LARGEST_FILE || self.text.len() >= MOST_BYTES => {
                Err("instructions may have 64 KiB in all".into())
            }
            () => read_text(&real).map_err(|error| error.to_string()),
        };
        let text = match text {
            Ok(text) => text.trim().replace("\r\n", "\n"),
            Err(why) => {
                return self
                    .warnings
                    .push(format!("the agent was not given {name}: {why}"));
            }
        };
        // One is often a link to the other, or a copy of it.
        if text.is_empty() || !self.seen.insert(text.clone()) {
            return;
        }
        let room = text.floor_char_boundary(MOST_BYTES - self.text.len());
        if room < text.len() {
            self.warnings.push(format!(
                "the agent was given only the start of {name}: instructions may have 64 KiB in all"
            ));
        }
        let text = &text[..room];
        let _ = writeln!(
            self.text,
            "<file path={:?}>\n{text}\n</file>",
            name.to_string()
        );
        // As in `@docs/style.md`, by which Claude Code includes a file.
        let imports = text
            .split_whitespace()
            .filter_map(|it| it.strip_prefix('@'));
        let imports = imports.map(|it| it.trim_end_matches(['.', ',', ';', ':', ')']));
        let is_prose = |it: &&str| {
            let path = Path::new(it);
            let is_hidden = path
                .file_name()
                .is_none_or(|it| it.as_encoded_bytes().starts_with(b"."));
            !is_hidden && path.extension().is_none_or(|it| it == "md" || it == "txt")
        };
        for import in imports.filter(is_prose) {
            self.add(top, &file.with_file_name("").join(import));
        }
    }
}
