//! The one resolver: which file a link reaches, and by which rule.

use std::borrow::Cow;
use std::collections::HashMap;

use unicode_normalization::char::is_combining_mark;
use unicode_normalization::{UnicodeNormalization, is_nfc};

use crate::LinkForm;
use crate::paths::{file_name, folder, without_extension};

/// Endings that mark a link to a file that is not there as an attachment, not a missing page.
const ATTACHMENT_TYPES: &str = "avif base bmp canvas csv docx epub excalidraw flac gif heic htm html ipynb \
    jpeg jpg json m4a mkv mov mp3 mp4 ogg pdf png pptx svg tif tiff txt wav webm webp xlsx zip";

/// The names by which a link can reach a page.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Names<'a> {
    /// Its path from the root, with `/` between the parts.
    pub path: &'a str,
    /// Its id.
    pub id: &'a str,
    /// Its title.
    pub title: &'a str,
    /// Its other titles.
    pub aliases: &'a [String],
}

impl<'a> Names<'a> {
    /// Holds a position in a resolver's list, and is never reached.
    pub(crate) const NONE: Self = Self {
        path: "",
        id: "",
        title: "",
        aliases: &[],
    };

    /// Gathers them.
    pub fn new(path: &'a str, id: &'a str, title: &'a str, aliases: &'a [String]) -> Self {
        Self {
            path,
            id,
            title,
            aliases,
        }
    }
}

/// The rules, in the order in which they are tried. Obsidian knows the first three.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Step {
    /// A path from the linking page or from the root.
    Path,
    /// The file's stem, perhaps after the last of its folders.
    Stem,
    /// The stem or path, ignoring case.
    StemIgnoringCase,
    /// A title, alias or id, ignoring case.
    Title,
    /// The stem, ignoring spaces and punctuation too.
    LooseStem,
}

/// Where a link points.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Resolution {
    /// To a page.
    #[non_exhaustive]
    Page {
        /// Its position in the list that the resolver was built from.
        index: usize,
        /// The rule that matched.
        step: Step,
        /// Whether several pages matched and the linking page's folder did not settle it.
        ambiguous: bool,
    },
    /// To a file that is not a page: its path, if it exists.
    Attachment(Option<String>),
    /// To a tag that has no page, which is no fault.
    Tag,
    /// Out of the wiki.
    Outside,
    /// To a page that does not exist.
    Missing,
    /// To a page that this [view](crate::Wiki::view) of the wiki leaves out.
    Withheld,
}

impl Resolution {
    /// The page's position, if it is a page.
    pub fn page(&self) -> Option<usize> {
        match self {
            Self::Page { index, .. } => Some(*index),
            _ => None,
        }
    }
}

type Table = HashMap<String, Vec<usize>>;

/// Resolves links against a list of pages, which need not exist on disk.
#[derive(Debug, Clone, Default)]
pub struct Resolver {
    /// Each page's composed path without its extension.
    paths: Vec<String>,
    by_path: Table,
    by_stem: Table,
    by_title: Table,
    by_loose_stem: Table,
    attachments: Vec<String>,
    by_file_name: Table,
    root_name: Option<String>,
}

impl Resolver {
    /// A resolver for these pages.
    pub fn new<'a>(pages: impl IntoIterator<Item = Names<'a>>) -> Self {
        let mut new = Self::default();
        for (index, page) in pages.into_iter().enumerate() {
            if page.path.is_empty() {
                new.paths.push(String::new());
                continue;
            }
            let add = |table: &mut Table, key: String| {
                let pages = table.entry(key).or_default();
                pages.extend((pages.last() != Some(&index)).then_some(index));
            };
            let path = composed(without_extension(page.path)).into_owned();
            add(&mut new.by_path, path.to_lowercase());
            add(&mut new.by_stem, file_name(&path).to_lowercase());
            add(&mut new.by_loose_stem, loose(file_name(&path)));
            // A conflict copy has the names of its page, and must not take that page's links.
            let is_original = crate::retired::conflict_original(page.path).is_none();
            let titles = page
                .aliases
                .iter()
                .map(String::as_str)
                .chain([page.title, page.id]);
            for title in titles.filter(|_| is_original) {
                add(&mut new.by_title, composed(title).to_lowercase());
            }
            new.paths.push(path);
        }
        new.by_loose_stem.remove("");
        new
    }

    /// Adds the paths of files that are not pages.
    #[must_use]
    pub(crate) fn with_attachments(mut self, paths: impl IntoIterator<Item = String>) -> Self {
        for path in paths {
            let name = composed(file_name(without_extension(&path))).to_lowercase();
            self.by_file_name
                .entry(name)
                .or_default()
                .push(self.attachments.len());
            self.attachments.push(path);
        }
        self
    }

    /// Names the root folder, so that a link may leave it and come back, or start from above it.
    #[must_use]
    pub(crate) fn with_root_name(mut self, name: &str) -> Self {
        self.root_name = Some(composed(name).into_owned());
        self
    }

    /// Resolves a link's target as written on the page at `from`, which is empty for no page.
    pub fn resolve(&self, from: &str, target: &str, form: LinkForm) -> Resolution {
        let (from, target) = (composed(from), composed(target.trim()));
        let (folder, name) = (folder(&from), without_extension(&target));
        let explicit = ["./", "../", "/"]
            .iter()
            .any(|start| name.starts_with(start));
        let is_path = name.contains('/') || !form.is_name();
        let mut paths = Vec::new();
        if is_path {
            paths.extend((!name.starts_with('/')).then(|| self.join(folder, name)));
            paths.extend((!explicit || name.starts_with('/')).then(|| self.join("", name)));
            paths.extend((!explicit && self.root_name.is_some()).then(|| self.join("..", name)));
        }
        let at_path = |step| {
            paths.iter().find_map(|path| {
                let exact = |found: &str| step != Step::Path || found == path;
                self.choose(&self.by_path, &path.to_lowercase(), folder, step, exact)
            })
        };
        if let Some(found) = at_path(Step::Path) {
            return found;
        }
        let lower = name.to_lowercase();
        let named = |table, key: &str, step, accept: &dyn Fn(&str) -> bool| {
            (!explicit)
                .then(|| self.choose(table, key, folder, step, accept))
                .flatten()
        };
        let stem = file_name(&lower);
        let found = named(&self.by_stem, stem, Step::Stem, &|path| {
            ends_with_parts(path, name)
        })
        .or_else(|| at_path(Step::StemIgnoringCase))
        .or_else(|| {
            named(&self.by_stem, stem, Step::StemIgnoringCase, &|path| {
                ends_with_parts(&path.to_lowercase(), &lower)
            })
        });
        let titled = || named(&self.by_title, &lower, Step::Title, &|_| true);
        if form == LinkForm::Tag {
            // No looser rule applies, or `#c++` would be the page `C`.
            return found.or_else(titled).unwrap_or(Resolution::Tag);
        }
        // A source document often shares its stem with a page's title, and the page should win.
        let attachment = || self.attachment(&lower, &paths, explicit);
        found
            .or_else(|| is_attachment(name).then(attachment).flatten())
            .or_else(titled)
            .or_else(|| {
                named(&self.by_loose_stem, &loose(name), Step::LooseStem, &|_| {
                    true
                })
            })
            .or_else(attachment)
            .or_else(|| paths.iter().find_map(|path| self.folder_page(path)))
            .unwrap_or_else(|| match paths.first() {
                Some(path) if path.starts_with("../") || path == ".." => Resolution::Outside,
                _ if is_attachment(&target) => Resolution::Attachment(None),
                _ => Resolution::Missing,
            })
    }

    /// Takes the page in the linking folder, else the shallowest, else the first by path.
    fn choose(
        &self,
        table: &Table,
        key: &str,
        folder: &str,
        step: Step,
        accept: impl Fn(&str) -> bool,
    ) -> Option<Resolution> {
        let (mut all, mut near) = (0, 0);
        let candidates = table
            .get(key)?
            .iter()
            .copied()
            .filter(|&index| accept(&self.paths[index]));
        let ranked = candidates.map(|index| {
            let path = &self.paths[index];
            let is_near = crate::paths::folder(path) == folder;
            (all, near) = (all + 1, near + usize::from(is_near));
            (!is_near, path.matches('/').count(), path, index)
        });
        let (.., index) = ranked.min()?;
        Some(Resolution::Page {
            index,
            step,
            ambiguous: all > 1 && near != 1,
        })
    }

    fn attachment(&self, name: &str, paths: &[String], explicit: bool) -> Option<Resolution> {
        let candidates = self
            .by_file_name
            .get(file_name(name))?
            .iter()
            .map(|&at| &self.attachments[at]);
        let key = |path: &str| composed(without_extension(path)).to_lowercase();
        let at_path = paths.iter().find_map(|path| {
            candidates
                .clone()
                .find(|file| key(file) == path.to_lowercase())
        });
        let found = at_path.or_else(|| {
            candidates
                .clone()
                .find(|file| !explicit && ends_with_parts(&key(file), name))
        });
        found.map(|path| Resolution::Attachment(Some(path.clone())))
    }

    /// A link to a folder reaches its front page.
    fn folder_page(&self, folder: &str) -> Option<Resolution> {
        ["index", "readme"].iter().find_map(|name| {
            self.choose(
                &self.by_path,
                &self.join(folder, name).to_lowercase(),
                folder,
                Step::Path,
                |_| true,
            )
        })
    }

    fn join(&self, folder: &str, path: &str) -> String {
        crate::paths::join(folder, path, self.root_name.as_deref())
    }
}

fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || is_nfc(text) {
        text.into()
    } else {
        text.nfc().collect::<String>().into()
    }
}

/// Only the letters and digits, in lower case.
pub(crate) fn loose(text: &str) -> String {
    text.nfkc()
        .filter(|&c| c.is_alphanumeric() || is_combining_mark(c))
        .flat_map(char::to_lowercase)
        .collect()
}

fn ends_with_parts(path: &str, tail: &str) -> bool {
    path.strip_suffix(tail)
        .is_some_and(|rest| rest.is_empty() || rest.ends_with('/'))
}

pub(crate) fn is_attachment(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, end)| {
        ATTACHMENT_TYPES
            .split(' ')
            .any(|known| known.eq_ignore_ascii_case(end))
    })
}
