//! Checks the `[[links]]` in an answer that a model wrote.

use std::collections::{BTreeSet, HashSet};

use pontoon_wiki_core::{Document, Layout, Limits, Link, LinkForm, Resolution, Wiki};

/// The pages whose text the model was given, by wiki and path.
#[derive(Default)]
pub(super) struct Evidence(HashSet<(String, String)>);

/// What a link cites, from the worst to the best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Cited {
    Nothing,
    UnreadPage,
    Evidence,
}

impl Evidence {
    pub fn add(&mut self, wiki: &str, paths: &[String]) {
        (self.0).extend(paths.iter().map(|path| (wiki.to_owned(), path.clone())));
    }

    pub fn judge(&self, name: &str, wiki: &Wiki, link: &Link) -> Cited {
        let was_read = |path: &str| self.0.contains(&(name.to_owned(), path.to_owned()));
        let target = link.target.trim_start_matches("../");
        // Pages cite raw sources by their path, or by name alone.
        let raw = |path: &str| format!("{}/{path}", wiki.options().raw_dir);
        let files = [target.to_owned(), format!("{target}.md")];
        let is_source = files.iter().any(|it| was_read(it) || was_read(&raw(it)));
        match wiki.with_documents().find(&link.target) {
            Some(page) if was_read(page.path()) => Cited::Evidence,
            _ if is_source => Cited::Evidence,
            Some(_) => Cited::UnreadPage,
            None => match wiki.resolve("", &link.target, link.form) {
                Resolution::Attachment(Some(_)) => Cited::UnreadPage,
                _ => Cited::Nothing,
            },
        }
    }
}

/// The links of an answer that claim to lead into the wiki.
pub(super) fn links_in(answer: &str) -> Vec<Link> {
    let document = Document::parse("", answer, Layout::Obsidian, &Limits::default());
    let is_citation = |link: &Link| {
        let is_to_page = link.form == LinkForm::Wikilink
            || link.form == LinkForm::Inline && link.target.ends_with(".md");
        is_to_page && link.field.is_none() && !link.target.is_empty()
    };
    document.links.into_iter().filter(is_citation).collect()
}

/// The answer with each link to nothing turned into words, and a note on what cannot be relied on.
/// What may be a matrix or a shell's test, such as `[[1, 20]]`, stays as it is.
pub(super) fn corrected(answer: &str, judged: &[(Link, Cited)]) -> String {
    let mut invented = Vec::from_iter(judged.iter().filter(|it| it.1 == Cited::Nothing));
    invented.sort_by_key(|(link, _)| link.range.start);
    let (mut text, mut copied) = (String::new(), 0);
    for (link, _) in invented {
        let written = answer.get(link.range.clone()).unwrap_or_default();
        let is_name = link.target.contains(char::is_alphabetic) && !written.starts_with("[[ ");
        if let Some(before) = answer.get(copied..link.range.start).filter(|_| is_name) {
            let label = match link.form {
                LinkForm::Wikilink => written.trim_end_matches(']').split_once('|').map(|it| it.1),
                _ => written
                    .trim_start_matches(['!', '['])
                    .rsplit_once("](")
                    .map(|it| it.0),
            };
            let label = label.map(|it| format!("{it} ")).unwrap_or_default();
            text += &format!("{before}{label}(no such page: {})", link.target);
            copied = link.range.end;
        }
    }
    text += answer.get(copied..).unwrap_or_default();
    for (cited, note) in [
        (Cited::Nothing, "pages that the wiki does not have"),
        (Cited::UnreadPage, "pages that it did not read"),
    ] {
        let links = judged.iter().filter(|it| it.1 == cited);
        let names = BTreeSet::from_iter(links.map(|(link, _)| link.target.as_str()));
        if !names.is_empty() {
            let names = Vec::from_iter(names).join(", ");
            text += &format!("\n\nWarning: the model cited {note}: {names}.");
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_word_or_number_of_the_models_is_lost_with_a_link() {
        for (answer, expected) in [
            ("See [[ghost]].", "See (no such page: ghost)."),
            ("[[ghost|42 ferries]]", "42 ferries (no such page: ghost)"),
            ("[42 ferries](a.md)", "42 ferries (no such page: a.md)"),
            ("It is [[1, 20]] or [[5]]", "It is [[1, 20]] or [[5]]"),
            ("Try [[ -f x ]]", "Try [[ -f x ]]"),
        ] {
            let links = links_in(answer).into_iter();
            let judged = Vec::from_iter(links.map(|link| (link, Cited::Nothing)));
            let text = corrected(answer, &judged);
            assert_eq!(text.lines().next(), Some(expected));
        }
    }
}
