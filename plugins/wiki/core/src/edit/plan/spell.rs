//! How to write a link so that it reaches a given page.

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use super::working_copy::PlannedLinks;
use super::yaml;
use crate::edit::names::slug_of;
use crate::parse::logseq;
use crate::paths::{folder, join, tails, without_extension};
use crate::{Layout, Link, LinkForm, Resolution, Step};

const IN_ANGLES: &AsciiSet = &CONTROLS
    .add(b'%')
    .add(b'#')
    .add(b'?')
    .add(b'<')
    .add(b'>')
    .add(b'\\')
    .add(b'&')
    .add(b'|');
const IN_PARENTHESES: &AsciiSet = &IN_ANGLES.add(b' ').add(b'(').add(b')');
const IN_QUOTES: &AsciiSet = &IN_ANGLES.add(b'"').add(b'\'');
const IN_ATTRIBUTE: &AsciiSet = &IN_QUOTES.add(b' ');

/// The paths at the two ends of a link.
#[derive(Clone, Copy)]
pub(super) struct Ends<'a> {
    pub from: &'a str,
    pub to: &'a str,
}

impl PlannedLinks {
    /// The shortest name by which a new wikilink on `from` is sure to reach a page.
    pub fn name_for(&self, from: &str, page: usize) -> String {
        let to = without_extension(&self.paths[page]);
        let explicit = format!("./{}", relative(folder(from), to));
        let mut names = tails(to).map(str::to_owned);
        self.logseq_name(from, LinkForm::Wikilink, page)
            .or_else(|| names.find(|name| self.reaches(from, name, LinkForm::Wikilink, page)))
            .unwrap_or(explicit)
    }

    /// A new target for `link`, as like its old one as possible. `root` is the name of the pages' folder.
    pub fn respell(
        &self,
        link: &Link,
        old: Ends<'_>,
        from: &str,
        page: usize,
        root: &str,
    ) -> Option<String> {
        let to = &self.paths[page];
        let (written, bare) = (without_extension(&link.target), without_extension(to));
        let same_way = anchored(
            written,
            Ends {
                to: without_extension(old.to),
                ..old
            },
            Ends { from, to: bare },
            root,
        );
        let is_path = link.target.contains('/') || !link.form.is_name();
        let spells_file =
            is_path && same_way.is_some() || written != link.target || written.contains("___");
        if link.form.is_name()
            && !spells_file
            && let Some(name) = self.logseq_name(from, link.form, page)
        {
            return Some(name);
        }
        let depth = written.matches('/').count().min(bare.matches('/').count());
        let by_name = tails(bare).skip(depth).map(str::to_owned);
        let by_path = relative(folder(from), bare);
        let candidates = same_way
            .filter(|_| is_path)
            .into_iter()
            .chain(by_name)
            .chain([format!("./{by_path}"), by_path]);
        let extension = if written.len() < link.target.len() || link.target.ends_with('/') {
            &to[bare.len()..]
        } else {
            ""
        };
        candidates
            .map(|name| name + extension)
            .find(|name| self.reaches(from, name, link.form, page))
    }

    /// A new target for a link to an attachment, as like its old one as possible.
    pub fn respell_file(
        &self,
        link: &Link,
        old: Ends<'_>,
        new: Ends<'_>,
        root: &str,
    ) -> Option<String> {
        let is_path = link.target.contains('/') || !link.form.is_name();
        let same_way = anchored(&link.target, old, new, root).filter(|_| is_path);
        let depth = link
            .target
            .matches('/')
            .count()
            .min(new.to.matches('/').count());
        let by_name = tails(new.to).skip(depth).map(str::to_owned);
        let by_path = relative(folder(new.from), new.to);
        let wanted = Resolution::Attachment(Some(new.to.into()));
        (same_way.into_iter().chain(by_name))
            .chain([format!("./{by_path}"), by_path])
            .find(|name| self.resolver.resolve(new.from, name, link.form) == wanted)
    }

    /// In Logseq, the name that a page's file stands for, such as `drinks/Tea`, if that reaches it.
    fn logseq_name(&self, from: &str, form: LinkForm, page: usize) -> Option<String> {
        let name = logseq::page_name(&self.paths[page]);
        let reaches = matches!(self.resolver.resolve(from, &name, form), Resolution::Page { index, step, ambiguous: false } if index == page && step <= Step::Title);
        (self.layout == Layout::Logseq && reaches).then_some(name)
    }

    fn reaches(&self, from: &str, name: &str, form: LinkForm, page: usize) -> bool {
        matches!(self.resolver.resolve(from, name, form), Resolution::Page { index, step, ambiguous: false } if index == page && step <= Step::Stem)
    }
}

/// If `written` is a path between the `old` ends, the path between the `new` ones that starts from
/// the same place: the linking page, the root, or above the root.
pub(super) fn anchored(written: &str, old: Ends<'_>, new: Ends<'_>, root: &str) -> Option<String> {
    let is = |path: &str| slug_of(path) == slug_of(old.to);
    let back_in = |path: String| {
        path.strip_prefix(&format!("../{root}/"))
            .map_or(path.clone(), str::to_owned)
    };
    if let Some(rest) = written.strip_prefix('/') {
        is(rest).then(|| format!("/{}", new.to))
    } else if is(&back_in(join(folder(old.from), written, None))) {
        let path = if new.from.starts_with("../") && !new.to.starts_with("../") {
            format!("{root}/{}", new.to)
        } else {
            relative(folder(new.from), new.to)
        };
        Some(if written.starts_with("./") && !path.starts_with("../") {
            format!("./{path}")
        } else {
            path
        })
    } else if is(written) {
        Some(new.to.into())
    } else {
        is(&back_in(format!("../{written}"))).then(|| format!("{root}/{}", new.to))
    }
}

/// `target` as it must be written at the place of `link` in `text`.
pub(super) fn written(text: &str, link: &Link, target: &str) -> String {
    let (before, old) = (
        &text[..link.target_range.start],
        &text[link.target_range.clone()],
    );
    if matches!(
        link.form,
        LinkForm::Inline | LinkForm::Definition | LinkForm::Html
    ) {
        let set = match link.form {
            LinkForm::Html if old.contains(' ') => IN_QUOTES,
            LinkForm::Html => IN_ATTRIBUTE,
            _ if before.ends_with('<') => IN_ANGLES,
            _ => IN_PARENTHESES,
        };
        let escapes_all = old.is_ascii() && !link.target.is_ascii();
        let encode = |c: char| {
            if c.is_ascii() || escapes_all {
                utf8_percent_encode(&c.to_string(), set).to_string()
            } else {
                c.into()
            }
        };
        return target.chars().map(encode).collect();
    }
    if link.field.is_none() {
        let needs_brackets = link.form == LinkForm::Tag
            && match &before[link.range.start..] {
                "#" => !logseq::is_tag_name(target),
                "" => target.contains([',', '，']),
                _ => false,
            };
        return if needs_brackets {
            format!("[[{target}]]")
        } else {
            target.into()
        };
    }
    let line = before.rsplit('\n').next().unwrap_or(before);
    let quote = line
        .chars()
        .rev()
        .find(|c| matches!(c, '"' | '\''))
        .filter(|&quote| line.matches(quote).count() % 2 == 1);
    match quote {
        Some('\'') => target.replace('\'', "''"),
        None if link.range == link.target_range && !yaml::is_plain(target) => yaml::quoted(target),
        _ => target.into(),
    }
}

pub(super) fn markdown_link(label: &str, path: &str) -> String {
    let encode = |c: char| match c.is_ascii() {
        true => utf8_percent_encode(&c.to_string(), IN_PARENTHESES).to_string(),
        false => c.into(),
    };
    let target: String = path.chars().map(encode).collect();
    format!("[{}]({target})", super::body::as_words(label))
}

pub(super) fn relative(folder: &str, to: &str) -> String {
    let (from, to): (Vec<_>, Vec<_>) = (
        folder.split('/').filter(|it| !it.is_empty()).collect(),
        to.split('/').collect(),
    );
    let shared = from
        .iter()
        .zip(&to[..to.len() - 1])
        .take_while(|(a, b)| a == b)
        .count();
    "../".repeat(from.len() - shared) + &to[shared..].join("/")
}
