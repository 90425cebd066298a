//! A page's links, and edits to its frontmatter.

use std::sync::LazyLock;

use pontoon_wiki_core::edit::Edit;
use pontoon_wiki_core::{Document, Layout, Limits, LinkForm, Names, Options, Resolver, Wiki};
use serde_json::{Value, json};
use tempfile::TempDir;

/// A rename replaces each link's target and no other byte, so the targets must lie apart.
pub fn page(text: &str) {
    let resolver = Resolver::new([Names::new("d/index.md", "id", "A/B", &[])]);
    for layout in [Layout::Generic, Layout::Logseq, Layout::Dendron] {
        let mut end = 0;
        for link in Document::parse("a.md", text, layout, &Limits::default()).links {
            let (whole, target) = (link.range.clone(), link.target_range.clone());
            assert!(
                end <= target.start && whole.start <= target.start,
                "{link:?}"
            );
            assert!(
                target.end <= whole.end && text.get(whole).is_some(),
                "{link:?}"
            );
            assert_eq!(
                link.line as usize,
                text[..target.start].matches('\n').count() + 1
            );
            end = target.end;
            let written = &text[target];
            if matches!(link.form, LinkForm::Wikilink | LinkForm::Tag) && link.field.is_none() {
                assert_eq!(written, link.target);
            }
            resolver.resolve("d/a.md", &link.target, link.form);
        }
        pontoon_wiki_core::link_labels(text, layout);
    }
}

/// The snapshot is made once, since a plan reads the page's own file.
static WIKI: LazyLock<(TempDir, Wiki)> = LazyLock::new(|| {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("a.md"), "# A\n").unwrap();
    let wiki = Wiki::open(folder.path(), Options::default()).unwrap();
    (folder, wiki)
});

/// The first line is the new value of the field `k`, as JSON or else as text, and the rest is the
/// frontmatter. Either the edit is refused, or that field is set and nothing else changes.
pub fn field_edit(text: &str) {
    let (value, yaml) = text.split_once('\n').unwrap_or((text, ""));
    let value = serde_json::from_str(value).unwrap_or_else(|_| Value::from(value));
    let (before, (folder, wiki)) = (format!("---\n{yaml}\n---\nBody.\n"), &*WIKI);
    std::fs::write(folder.path().join("a.md"), &before).unwrap();
    let edit = json!({"operation": "edit_page", "page": "a", "set": {"k": value}});
    let edit: Edit = serde_json::from_value(edit).unwrap();
    let Ok(plan) = wiki.plan(&edit, "2026-01-01") else {
        return;
    };
    let changed = plan.changes.first().and_then(|it| it.after.clone());
    let after = changed.map_or(before.clone(), |bytes| String::from_utf8(bytes).unwrap());
    let parse = |text| Document::parse("a.md", text, Layout::Generic, &Limits::default());
    let (old, new) = (parse(&before).frontmatter, parse(&after).frontmatter);
    assert!(after.ends_with(&before[old.body_start..]), "{after}");
    let [mut old, mut new] = [old, new].map(|it| it.to_json());
    let is_set = |key: &String| key.eq_ignore_ascii_case("k");
    let holds_value = match &value {
        Value::Null => !new.contains_key("k"),
        value => new.iter().any(|(key, it)| is_set(key) && it == value),
    };
    assert!(holds_value, "{after}");
    for fields in [&mut old, &mut new] {
        fields.retain(|key, _| !is_set(key));
    }
    assert_eq!(old, new, "{after}");
}
