//! Editing: what each edit changes, and above all what it leaves.

#[cfg(unix)]
mod attributes;
mod fields;
mod keeping;
mod links;
mod logseq;
mod moves;
mod network;
mod operations;
mod real_wikis;
mod references;
mod sequences;
mod small;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use pontoon_wiki_core::edit::{AddEdge, Code, Dangling, Edit, Label, Plan};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::Site;

impl Site {
    fn try_edit(&self, edit: Edit) -> Result<Plan, Code> {
        let before = self.files();
        let outcome = self.open().edit(&edit, &Label::new("edit", "test"));
        assert!(
            outcome.is_ok() || self.files() == before,
            "a refused edit changed something"
        );
        outcome
            .map(|edited| edited.plan)
            .map_err(|error| error.code)
    }

    #[track_caller]
    fn edit(&self, edit: Edit) -> Value {
        json!(
            self.open()
                .edit(&edit, &Label::new("edit", "test"))
                .unwrap()
                .plan
                .done
        )
    }

    /// Makes an edit, and returns the files that its warnings start with.
    #[track_caller]
    fn warned(&self, edit: Edit) -> Vec<String> {
        let warnings = self.try_edit(edit).unwrap().warnings;
        let file = |warning: &String| warning.split(':').next().unwrap().to_owned();
        warnings.iter().map(file).collect()
    }

    fn undo(&self, id: Option<&str>) -> Result<(), Code> {
        self.open()
            .editor()
            .lock()
            .unwrap()
            .undo(id, "test")
            .map(drop)
            .map_err(|error| error.code)
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    /// Every file and folder that is not hidden.
    fn files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        fn walk(folder: &Path, all: &mut BTreeMap<PathBuf, Vec<u8>>) {
            let entries = fs::read_dir(folder).unwrap().map(Result::unwrap);
            for entry in entries.filter(|it| !it.file_name().to_string_lossy().starts_with('.')) {
                all.insert(entry.path(), fs::read(entry.path()).unwrap_or_default());
                if entry.path().is_dir() {
                    walk(&entry.path(), all);
                }
            }
        }
        let mut all = BTreeMap::new();
        walk(&self.path(""), &mut all);
        all
    }
}

fn from<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

fn rename(old: &str, new: &str) -> Edit {
    Edit::RenameNode {
        old_slug: old.into(),
        new_slug: new.into(),
    }
}

fn relocate(slug: &str, folder: &str) -> Edit {
    Edit::MoveNode {
        slug: slug.into(),
        folder: folder.into(),
    }
}

fn delete(slug: &str, dangling_refs: Dangling) -> Edit {
    Edit::DeleteNode {
        slug: slug.into(),
        dangling_refs,
    }
}

fn link(source: &str, target: &str, relation: Option<&str>) -> Edit {
    Edit::AddEdge(from::<AddEdge>(
        json!({"source": source, "target": target, "relation": relation}),
    ))
}

fn unlink(source: &str, target: &str) -> Edit {
    Edit::RemoveEdge {
        source: source.into(),
        target: target.into(),
    }
}

fn add(node: Value) -> Edit {
    Edit::AddNode(from(node))
}

fn update(fields: Value) -> Edit {
    Edit::UpdateNode(from(fields))
}

fn edit_page(arguments: Value) -> Edit {
    Edit::EditPage(from(arguments))
}

fn move_page(from: &str, to: &str) -> Edit {
    Edit::MovePage {
        from: from.into(),
        to: to.into(),
    }
}

fn merge(from: &str, into: &str) -> Edit {
    Edit::MergePages {
        from: from.into(),
        into: into.into(),
    }
}
