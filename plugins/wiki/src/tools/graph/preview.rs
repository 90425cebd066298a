//! Works out an edit's [`Preview`].

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use pontoon_wiki_api::{Action, FileChange, PageLink, PageVersion, Preview};
use pontoon_wiki_core::edit::{Change, Done, Edit, Plan, slug_of};
use pontoon_wiki_core::{Document, LinkForm, Page, Resolution, Wiki, decode};

pub(super) fn of(wiki: &Wiki, edit: &Edit, plan: &Plan) -> Preview {
    let shown = |page: &Page<'_>| wiki.folder().home_path(page.path());
    let at = |path: &str| wiki.pages().find(|page| shown(page) == path);
    let (page, made) = match (edit, &plan.done) {
        (_, Done::Added { path, .. } | Done::Written { path, .. }) => (at(path), Some(path)),
        (Edit::UpdateNode(update), _) => (wiki.node(&update.slug).ok(), None),
        (Edit::AddEdge(edge), _) => (wiki.node(&edge.source).ok(), None),
        (
            Edit::RenameNode { old_slug: name, .. }
            | Edit::MoveNode { slug: name, .. }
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
    let reader = Reader { wiki, page };
    let facts = |own: Page<'_>| {
        let page = Some(own);
        Reader { wiki, page }.facts(&shown(&own), own.text())
    };
    let path = page.as_ref().map(shown).or(made.cloned());
    let moved = |change: &&Change| path.is_some() && change.moved_from == path;
    let changes = plan.changes.iter();
    let change = changes
        .clone()
        .find(moved)
        .or(changes.clone().find(|it| Some(&it.path) == path.as_ref()));
    let is_page = !matches!(edit, Edit::AddSource { .. } | Edit::WriteState { .. });
    let after = match change.filter(|_| is_page) {
        Some(change) => change.after.clone().map(|bytes| {
            let text = decode(bytes).map(|it| it.text).unwrap_or_default();
            let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
            reader.facts(&change.path, &text)
        }),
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
        namesake: namesake.as_ref().map(shown),
    }
}

pub(super) fn fingerprint(changes: &[Change]) -> String {
    let mut hasher = DefaultHasher::new();
    for change in changes {
        (&change.path, &change.before, &change.after).hash(&mut hasher);
    }
    format!("{:016x}", hasher.finish())
}

pub(super) fn actions(changes: &[Change]) -> Vec<FileChange> {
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
    slug_of(
        &Path::new(path)
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy(),
    )
}

struct Reader<'a> {
    wiki: &'a Wiki,
    /// The page that the text is a version of, unless it is new.
    page: Option<Page<'a>>,
}

impl Reader<'_> {
    fn facts(&self, shown: &str, text: &str) -> PageVersion {
        let folder = self.wiki.folder();
        let path = shown.strip_prefix(&folder.home_path("")).unwrap_or(shown);
        let document = Document::parse(path, text, folder.layout, &self.wiki.options().limits);
        let (meta, slug) = (&document.meta, slug_at(shown));
        let by_folder = self.page.filter(|page| page.meta().kind.is_none());
        let kind = meta.kind.as_ref().map(|kind| kind.trim().to_lowercase());
        let reach = |target: &str, form| self.wiki.resolve(path, target, form);
        let links = document.links.iter().filter(|link| !link.commented);
        let links = links.filter_map(|link| {
            let (page, resolution) = (&link.target, reach(&link.target, link.form));
            // A new page is not among those that links are resolved against.
            let is_missing = resolution == Resolution::Missing && slug_at(page) != slug;
            let reached = self.shown(&resolution);
            (is_missing || reached.is_some()).then(|| {
                self.link(
                    page,
                    reached,
                    link.field.as_deref(),
                    link.relation.as_deref(),
                )
            })
        });
        let cited = meta.sources.iter().filter_map(|source| {
            let name = source.trim_start_matches("[[").trim_end_matches("]]");
            let page = self.shown(&reach(name, LinkForm::Slug));
            let page = page.or_else(|| self.wiki.node(name).ok())?;
            Some(self.link(source, Some(page), Some("sources"), None))
        });
        PageVersion {
            links: links.chain(cited).collect(),
            path: shown.into(),
            slug,
            title: meta.title.clone(),
            kind: kind.or(by_folder.map(|page| page.node_type())),
            draft: meta.draft,
            tags: meta.tags.clone(),
            sources: meta.sources.clone(),
            fields: document.frontmatter.to_json(),
            problems: document
                .problems
                .iter()
                .map(|it| it.message.clone())
                .collect(),
            body: body(text, &document).into(),
        }
    }

    fn shown(&self, resolution: &Resolution) -> Option<Page<'_>> {
        self.wiki.page(resolution.page()?)
    }

    fn link(
        &self,
        written: &str,
        page: Option<Page<'_>>,
        field: Option<&str>,
        relation: Option<&str>,
    ) -> PageLink {
        PageLink {
            written: written.into(),
            path: page.map(|page| self.wiki.folder().home_path(page.path())),
            kind: page.map(|page| page.node_type()),
            field: field.map(Into::into),
            relation: relation.map(Into::into),
        }
    }
}

/// As [`Page::body`] gives it.
fn body<'a>(text: &'a str, document: &Document) -> &'a str {
    let body = text.get(document.frontmatter.body_start..).unwrap_or(text);
    body.trim_start_matches('\n').trim_end()
}
