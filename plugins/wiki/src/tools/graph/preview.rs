//! Works out an edit's [`Preview`].

use std::hash::{DefaultHasher, Hash, Hasher};

use pontoon_wiki_api::{Action, FileChange, PageLink, PageVersion, Preview};
use pontoon_wiki_core::edit::{Change, Done, Edit, Plan, slug_of};
use pontoon_wiki_core::{Document, LinkForm, Page, Resolution, Wiki};

use crate::convert;

pub(super) fn of(wiki: &Wiki, edit: &Edit, plan: &Plan) -> Preview {
    let (page, made) = match (edit, &plan.done) {
        (_, Done::Added { path, .. } | Done::Written { path, .. } | Done::Edited { path, .. }) => {
            (wiki.at_home_path(path), Some(path))
        }
        (Edit::UpdateNode(update), _) => (wiki.node(&update.slug).ok(), None),
        (Edit::AddEdge(edge), _) => (wiki.node(&edge.source).ok(), None),
        (
            Edit::RenameNode { old_slug: name, .. }
            | Edit::MoveNode { slug: name, .. }
            | Edit::MovePage { from: name, .. }
            | Edit::MergePages { from: name, .. }
            | Edit::DeleteNode { slug: name, .. }
            | Edit::RemoveEdge { source: name, .. },
            _,
        ) => (wiki.node(name).ok(), None),
        _ => (None, None),
    };
    let target = match edit {
        Edit::AddEdge(edge) => wiki.node(&edge.target).ok(),
        _ => None,
    };
    let facts = |own: Page<'_>| version(wiki, Some(own), &own.home_path(), own.text());
    let path = page.as_ref().map(Page::home_path).or(made.cloned());
    let moved = |change: &&Change| path.is_some() && change.moved_from == path;
    let changes = plan.changes.iter();
    let change = changes
        .clone()
        .find(moved)
        .or(changes.clone().find(|it| Some(&it.path) == path.as_ref()));
    let is_page = !matches!(edit, Edit::AddSource { .. } | Edit::WriteState { .. });
    let after = match change.filter(|_| is_page) {
        Some(change) => (change.after.as_deref())
            .map(|bytes| version(wiki, page, &change.path, &convert::text(bytes))),
        None => page.map(facts),
    };
    let new_names = match (&after, page, edit) {
        (Some(new), None, _) => vec![&new.title, &new.slug],
        (Some(new), _, Edit::RenameNode { .. }) => vec![&new.slug],
        _ => Vec::new(),
    };
    let mut namesakes = new_names.into_iter().filter_map(|name| wiki.find(name));
    let namesake = namesakes.find(|other| page.is_none_or(|page| page.index() != other.index()));
    Preview {
        fingerprint: fingerprint(&plan.changes),
        files: actions(&plan.changes),
        warnings: plan.warnings.clone(),
        before: page.map(facts),
        after,
        target: target.map(facts),
        namesake: namesake.as_ref().map(Page::home_path),
    }
}

pub(super) fn fingerprint(changes: &[Change]) -> String {
    let mut hasher = DefaultHasher::new();
    for change in changes {
        (&change.path, &change.before, &change.after).hash(&mut hasher);
    }
    format!("{:016x}", hasher.finish())
}

fn actions(changes: &[Change]) -> Vec<FileChange> {
    let file_change = |change: &Change| FileChange {
        file: change.path.clone(),
        action: match (&change.before, &change.after) {
            (None, _) => Action::Created,
            (_, None) => Action::Deleted,
            _ => Action::Modified,
        },
    };
    changes.iter().map(file_change).collect()
}

pub(super) fn slug_at(path: &str) -> String {
    let name = path.rsplit('/').next().unwrap_or(path);
    let is_page =
        |(_, end): &(&str, &str)| ["md", "markdown"].contains(&end.to_lowercase().as_str());
    slug_of(
        name.rsplit_once('.')
            .filter(is_page)
            .map_or(name, |it| it.0),
    )
}

/// The page at `shown` with this text. `page` is what the text is a version of, unless that is new.
fn version(wiki: &Wiki, page: Option<Page<'_>>, shown: &str, text: &str) -> PageVersion {
    let folder = wiki.folder();
    let path = shown.strip_prefix(&folder.home_path("")).unwrap_or(shown);
    let document = Document::parse(path, text, folder.layout, &wiki.options().limits);
    let (meta, slug) = (&document.meta, slug_at(shown));
    let by_folder = page.filter(|page| page.meta().kind.is_none());
    let kind = meta
        .kind
        .as_ref()
        .map(|kind| kind.trim_matches(['[', ']', ' ']).to_lowercase());
    let kind = kind.or(by_folder.map(|page| page.node_type()));
    let links = document.links.iter().filter(|link| !link.commented);
    let links = links.filter_map(|link| {
        let resolution = wiki.resolve(path, &link.target, link.form);
        // A new page is not among those that links are resolved against.
        let is_missing = resolution == Resolution::Missing && slug_at(&link.target) != slug;
        let reached = resolution.page().and_then(|it| wiki.page(it));
        (is_missing || reached.is_some()).then(|| PageLink {
            relation: link.relation.clone(),
            ..link_to(reached, &link.target, link.field.as_deref())
        })
    });
    let cited = meta.sources.iter().filter_map(|source| {
        let name = source.trim_start_matches("[[").trim_end_matches("]]");
        let page = wiki.resolve(path, name, LinkForm::Slug).page();
        let page = page.map_or_else(|| wiki.node(name).ok(), |it| wiki.page(it))?;
        Some(link_to(Some(page), source, Some("sources")))
    });
    PageVersion {
        links: links.chain(cited).collect(),
        path: shown.into(),
        slug,
        title: meta.title.clone(),
        is_source: kind
            .as_ref()
            .is_some_and(|it| *it == "source" || *it == wiki.style().source_type),
        kind,
        language: page
            .map_or(&*wiki.style().language, |it| it.language())
            .into(),
        draft: meta.draft,
        tags: meta.tags.clone(),
        sources: meta.sources.clone(),
        fields: document.frontmatter.to_json(),
        problems: Vec::from_iter(document.problems.iter().map(|it| it.message.clone())),
        body: body(text, &document).into(),
    }
}

fn link_to(page: Option<Page<'_>>, written: &str, field: Option<&str>) -> PageLink {
    PageLink {
        written: written.into(),
        path: page.map(|page| page.home_path()),
        kind: page.map(|page| page.node_type()),
        field: field.map(Into::into),
        relation: None,
    }
}

/// As [`Page::body`] gives it.
fn body<'a>(text: &'a str, document: &Document) -> &'a str {
    let body = text.get(document.frontmatter.body_start..).unwrap_or(text);
    body.trim_start_matches('\n').trim_end()
}
