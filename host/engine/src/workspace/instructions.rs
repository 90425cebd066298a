//! A project's written rules for agents, as text.
//!
//! The programs read these only together with the project's hooks and settings, so below `shell` not at all.

use std::collections::HashSet;
use std::fmt::Write;
use std::path::Path;

use crate::settings::read_text;

const NAMES: [&str; 4] = [
    "AGENTS.md",
    "CLAUDE.md",
    ".claude/CLAUDE.md",
    "CLAUDE.local.md",
];
const MOST_BYTES: u64 = 64 << 10;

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
            () if size + self.text.len() as u64 > MOST_BYTES => {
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
        for import in imports.filter(|it| it.ends_with(".md")) {
            self.add(top, &file.with_file_name("").join(import));
        }
    }
}
