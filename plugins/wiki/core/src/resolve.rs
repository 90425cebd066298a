//! The one resolver: which file a link reaches, and by which rule.

use std::borrow::Cow;

use unicode_normalization::char::is_combining_mark;
use unicode_normalization::{UnicodeNormalization, is_nfc};

use crate::LinkForm;
use crate::paths::{file_name, folder, tails, without_extension};
use crate::tables::ByName;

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

/// Resolves links against a list of pages, which need not exist on disk.
///
/// Each list of pages in it has the shallowest first, and is otherwise in order of path.
#[derive(Debug, Clone, Default)]
pub struct Resolver {
    /// Each page's composed path without its extension.
    paths: Vec<String>,
    by_path: ByName,
    by_ending: Endings,
    by_title: ByName,
    by_loose_stem: ByName,
    attachments: Vec<String>,
    attachments_by_path: ByName,
    attachments_by_ending: Endings,
    root_name: Option<String>,
}

/// Paths by their last parts.
#[derive(Debug, Clone, Default)]
struct Endings {
    /// In lower case.
    by_file_name: ByName,
    /// For a name that many share, such as `index`, each ending as it is and in lower case.
    crowded: [ByName; 2],
}

impl Endings {
    /// So many paths are gone through one by one.
    const FEW: usize = 16;

    fn new<'a>(indexes: impl Iterator<Item = usize>, path: impl Fn(usize) -> Cow<'a, str>) -> Self {
        let mut new = Self::default();
        for index in indexes {
            let name = file_name(&path(index)).to_lowercase();
            file(&mut new.by_file_name, name, index);
        }
        let crowds = new.by_file_name.values().filter(|it| it.len() > Self::FEW);
        for &index in crowds.flatten() {
            for ending in tails(&path(index)) {
                file(&mut new.crowded[0], ending.to_owned(), index);
                file(&mut new.crowded[1], ending.to_lowercase(), index);
            }
        }
        new
    }

    /// Those that end so, with a few more. `exact` is none if case is ignored.
    fn get(&self, exact: Option<&str>, lower: &str) -> &[usize] {
        match (filed(&self.by_file_name, file_name(lower)), exact) {
            (few, _) if few.len() <= Self::FEW => few,
            (_, Some(exact)) => filed(&self.crowded[0], exact),
            (_, None) => filed(&self.crowded[1], lower),
        }
    }
}

fn file(table: &mut ByName, key: String, index: usize) {
    let filed = table.entry(key).or_default();
    filed.extend((filed.last() != Some(&index)).then_some(index));
}

fn filed<'a>(table: &'a ByName, key: &str) -> &'a [usize] {
    table.get(key).map_or(&[], Vec::as_slice)
}

fn depth(path: &str) -> usize {
    path.bytes().filter(|byte| *byte == b'/').count()
}

impl Resolver {
    /// A resolver for these pages.
    pub fn new<'a>(pages: impl IntoIterator<Item = Names<'a>>) -> Self {
        let (mut new, pages) = (Self::default(), Vec::from_iter(pages));
        let path = |page: &Names<'_>| composed(without_extension(page.path)).into_owned();
        let paths = Vec::from_iter(pages.iter().map(path));
        let mut order = Vec::from_iter((0..pages.len()).filter(|&at| !pages[at].path.is_empty()));
        order.sort_by_cached_key(|&index| (depth(&paths[index]), &paths[index]));
        for &index in &order {
            let (page, path) = (pages[index], &paths[index]);
            file(&mut new.by_path, path.to_lowercase(), index);
            file(&mut new.by_loose_stem, loose(file_name(path)), index);
            // A conflict copy has the names of its page, and must not take that page's links.
            let is_original = crate::retired::conflict_original(page.path).is_none();
            let aliases = page.aliases.iter().map(String::as_str);
            for title in aliases.chain([page.title, page.id]).filter(|_| is_original) {
                file(&mut new.by_title, composed(title).to_lowercase(), index);
            }
        }
        new.by_loose_stem.remove("");
        new.by_ending = Endings::new(order.into_iter(), |index| paths[index].as_str().into());
        new.paths = paths;
        new
    }

    /// Sets the paths of the files that are not pages.
    #[must_use]
    pub(crate) fn with_attachments(mut self, paths: impl IntoIterator<Item = String>) -> Self {
        let paths = Vec::from_iter(paths);
        let path = |index: usize| composed(without_extension(&paths[index]));
        for index in 0..paths.len() {
            let key = path(index).to_lowercase();
            file(&mut self.attachments_by_path, key, index);
        }
        self.attachments_by_ending = Endings::new(0..paths.len(), path);
        self.attachments = paths;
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
                self.choose(
                    filed(&self.by_path, &path.to_lowercase()),
                    folder,
                    step,
                    exact,
                )
            })
        };
        if let Some(found) = at_path(Step::Path) {
            return found;
        }
        let lower = name.to_lowercase();
        let named = |pages: &[usize], step, accept: &dyn Fn(&str) -> bool| {
            (!explicit)
                .then(|| self.choose(pages, folder, step, accept))
                .flatten()
        };
        let ending = |exact| self.by_ending.get(exact, &lower);
        let found = named(ending(Some(name)), Step::Stem, &|path| {
            ends_with_parts(path, name)
        })
        .or_else(|| at_path(Step::StemIgnoringCase))
        .or_else(|| {
            named(ending(None), Step::StemIgnoringCase, &|path| {
                ends_with_parts(&path.to_lowercase(), &lower)
            })
        });
        let titled = || named(filed(&self.by_title, &lower), Step::Title, &|_| true);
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
                named(
                    filed(&self.by_loose_stem, &loose(name)),
                    Step::LooseStem,
                    &|_| true,
                )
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
        pages: &[usize],
        folder: &str,
        step: Step,
        accept: impl Fn(&str) -> bool,
    ) -> Option<Resolution> {
        let path = |index: &usize| self.paths[*index].as_str();
        let mut all = pages.iter().filter(|it| accept(path(it)));
        let (mut index, mut ambiguous) = (*all.next()?, all.next().is_some());
        if ambiguous {
            let start = crate::paths::in_folder(folder, "");
            let rank = |path| (depth(path), path);
            let later = &pages[pages.partition_point(|it| rank(path(it)) < rank(&start))..];
            let is_near = |it: &&usize| crate::paths::folder(path(it)) == folder;
            let mut near = later.iter().take_while(is_near);
            if let Some(nearest) = near.find(|it| accept(path(it))) {
                (index, ambiguous) = (*nearest, near.any(|it| accept(path(it))));
            }
        }
        Some(Resolution::Page {
            index,
            step,
            ambiguous,
        })
    }

    fn attachment(&self, name: &str, paths: &[String], explicit: bool) -> Option<Resolution> {
        let at_path = |path: &String| {
            let path = path.to_lowercase();
            let files = filed(&self.attachments_by_path, &path);
            files
                .first()
                .filter(|_| file_name(&path) == file_name(name))
        };
        let has_ending = |index: &&usize| {
            let path = composed(without_extension(&self.attachments[**index]));
            !explicit && ends_with_parts(&path.to_lowercase(), name)
        };
        let by_ending = || (self.attachments_by_ending.get(None, name).iter()).find(has_ending);
        let index = paths.iter().find_map(at_path).or_else(by_ending)?;
        Some(Resolution::Attachment(Some(
            self.attachments[*index].clone(),
        )))
    }

    /// A link to a folder reaches its front page.
    fn folder_page(&self, folder: &str) -> Option<Resolution> {
        ["index", "readme"].iter().find_map(|name| {
            self.choose(
                filed(&self.by_path, &self.join(folder, name).to_lowercase()),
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
    if text.is_ascii() {
        let letters = text.chars().filter(char::is_ascii_alphanumeric);
        return letters.map(|c| c.to_ascii_lowercase()).collect();
    }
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
