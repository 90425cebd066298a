//! What a turn's writes leave to be mended. It is told at the turn's end, since a later call of the
//! same turn often makes the page that an earlier one links to.

use std::collections::BTreeSet;

use itertools::Itertools;
use pontoon_wiki_core::edit::slug_of;

use crate::rules::Write;

#[derive(Default)]
pub(super) struct LooseEnds {
    /// As they are written.
    dangling: BTreeSet<String>,
    /// Whether the result of a write had a warning, which the model has yet to see.
    has_warning: bool,
}

impl LooseEnds {
    pub fn note(&mut self, write: &Write) {
        let dangling = write.new_links().filter(|link| link.path.is_none());
        self.dangling
            .extend(dangling.map(|link| link.written.clone()));
        self.has_warning |= !write.preview.warnings.is_empty();
        if let Some(page) = write.after() {
            let is_it = |written: &String| {
                let (name, path) = (slug_of(written), slug_of(&page.path));
                let bare = name.trim_start_matches(['.', '/']).trim_end_matches(".md");
                format!("/{path}").ends_with(&format!("/{bare}.md")) || name == slug_of(&page.title)
            };
            self.dangling.retain(|it| !is_it(it));
        }
    }

    /// What to tell the model, and whether the turn has left it anything to see.
    pub fn take(&mut self) -> (Option<String>, bool) {
        let Self {
            dangling,
            has_warning,
        } = std::mem::take(self);
        let links = dangling.iter().map(|it| format!("[[{it}]]")).join(", ");
        let note =
            format!("These links reach no page; make the pages, or correct the links: {links}");
        (
            (!dangling.is_empty()).then_some(note),
            has_warning || !dangling.is_empty(),
        )
    }
}
