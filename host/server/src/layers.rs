//! Holds the source to its layers: `http` below `shared`, and that below the edges.

use std::fs;
use std::path::{Path, PathBuf};

/// The paths in a file that lead out of what it may use. `file` is relative to `src`.
fn forbidden_paths(file: &str, source: &str) -> Vec<String> {
    let module = file.trim_end_matches(".rs").trim_end_matches("/mod");
    let module: Vec<_> = module.split('/').collect();
    let allowed: &[&[&str]] = match module[..] {
        ["http", ..] => &[&["http"]],
        ["shared", ..] => &[&["http"], &["shared"]],
        ["edges", _, ..] => &[&["http"], &["shared"], &module[..2]],
        _ => return Vec::new(),
    };
    let is_forbidden = |path: &&str| {
        let mut target = module.clone();
        for segment in path.split("::") {
            match segment {
                "crate" => target.clear(),
                "super" => _ = target.pop(),
                name => target.push(name),
            }
        }
        !allowed.iter().any(|prefix| target.starts_with(prefix))
    };
    source
        .split(|it: char| !it.is_alphanumeric() && !"_:".contains(it))
        .filter(|word| word.starts_with("crate::") || word.starts_with("super::"))
        .filter(is_forbidden)
        .map(|path| format!("{file}: {path}"))
        .collect()
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|it| it.unwrap().path());
    let expand = |path: PathBuf| match path.is_dir() {
        true => files_under(&path),
        false => vec![path],
    };
    entries.flat_map(expand).collect()
}

#[test]
fn no_edge_imports_another_and_nothing_below_imports_an_edge() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let check = |path: &PathBuf| {
        let file = path.strip_prefix(&root).unwrap().to_str().unwrap();
        forbidden_paths(file, &fs::read_to_string(path).unwrap())
    };
    let found: Vec<_> = files_under(&root).iter().flat_map(check).collect();
    assert!(found.is_empty(), "move it to `shared`: {found:#?}");
}

#[test]
fn every_way_out_of_a_layer_is_noticed() {
    for (file, source, is_allowed) in [
        ("edges/a2a/card.rs", "use crate::edges::mcp::x;", false),
        ("edges/a2a/card.rs", "use crate::edges::{a2a, mcp};", false),
        ("edges/a2a/card.rs", "crate::super::mcp::x()", false),
        ("edges/a2a/mod.rs", "use crate::mcp;", false),
        ("edges/a2a/card.rs", "use crate::call_tool;", false),
        ("shared/saved.rs", "use crate::{edges, http};", false),
        ("http/app.rs", "use crate::shared::saved;", false),
        ("edges/a2a/card.rs", "use super::{CARD, ROOT};", true),
        ("edges/a2a/card.rs", "use crate::shared::{a2a, mcp};", true),
    ] {
        let found = forbidden_paths(file, source);
        assert_eq!(found.is_empty(), is_allowed, "{file}: {source}");
    }
}
