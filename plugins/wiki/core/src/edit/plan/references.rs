//! Keeps up the references that are not a page's links: those in canvases, bases, HTML files and
//! `graph/graph.json`, and in a page's own bases and Logseq properties.

use std::collections::HashSet;
use std::path::Path;

use super::file::File;
use super::quoting::{self, Splice};
use super::relink::{OldLink, Relinker};
use super::working_copy::{PlannedLinks, WorkingCopy};
use super::{foreign, outside, spell, yaml};
use crate::edit::error::Result;
use crate::parse::references::{self, Mentions, Reach, Reference};
use crate::parse::{html, logseq};
use crate::paths::{file_name, is_markdown, stem};
use crate::scan;
use crate::{Layout, LinkForm, Page, Resolution, Step, Wiki};

/// What to read a file as.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    Canvas,
    Base,
    Graph,
    Html,
    /// A page, for its bases.
    Page,
    /// A page of a Logseq graph, for its properties.
    Outline,
}

impl Format {
    pub fn of_file(path: &str) -> Option<Self> {
        match path.rsplit_once('.')?.1.to_ascii_lowercase().as_str() {
            "canvas" => Some(Self::Canvas),
            "base" => Some(Self::Base),
            "html" | "htm" => Some(Self::Html),
            _ => (path == "graph/graph.json").then_some(Self::Graph),
        }
    }
}

/// Call it once the pages' links are right. It opens files that are not pages, so no
/// [`WorkingCopy::planned_links`] may follow.
pub(super) fn follow(copy: &mut WorkingCopy<'_>, planned: &PlannedLinks) -> Result<()> {
    let reader = Reader::new(copy.wiki);
    let moved = Vec::from_iter(planned.moved.keys().map(String::as_str));
    let (mut settled, mut stale) = (HashSet::new(), Vec::new());
    for (path, format) in reader.files() {
        let Some(text) = reader.text(copy, path) else {
            continue;
        };
        let Some(strings) = reader.mentions(&text, format) else {
            continue;
        };
        let follower = Follower {
            reader: &reader,
            planned,
            path,
            format,
        };
        let outcome = follower.rewritten(&text, &strings);
        if let Some(new) = outcome.text {
            copy.open(path)?.text = new;
        }
        stale.extend(outcome.is_stale.then(|| copy.shown(path)));
        settled.insert(path);
    }
    let warning =
        |shown| format!("{shown}: a link to the page could not be rewritten; mend it by hand");
    copy.warnings.extend(stale.into_iter().map(warning));
    if !moved.is_empty() {
        foreign::warn(copy, &moved);
        let is_stale = |path: &str, reference: &Reference| {
            let follower = Follower {
                reader: &reader,
                planned,
                path,
                format: Format::Page,
            };
            follower.target(reference) != Ok(None)
        };
        let stale = outside::stale_files(copy, &reader, &moved, &settled, is_stale);
        copy.warnings.extend(stale.into_iter().map(warning));
    }
    Ok(())
}

/// Names the files that refer to a deleted page in a way that cannot be turned into words.
pub(super) fn warn_of_deletion(copy: &mut WorkingCopy<'_>, gone: Page<'_>) {
    foreign::warn(copy, &[gone.path()]);
    let reader = Reader::new(copy.wiki);
    let reaches = |path: &str, reference: &Reference| reader.reaches(path, reference, gone);
    let (mut settled, mut stale) = (HashSet::new(), Vec::new());
    for (path, format) in reader.files().filter(|(path, _)| *path != gone.path()) {
        let text = reader.text(copy, path);
        if let Some(strings) = text.and_then(|text| reader.mentions(&text, format)) {
            let mut references = strings.iter().flat_map(|it| &it.references);
            stale.extend(
                references
                    .any(|it| reaches(path, it))
                    .then(|| copy.shown(path)),
            );
            settled.insert(path);
        }
    }
    stale.extend(outside::stale_files(
        copy,
        &reader,
        &[gone.path()],
        &settled,
        reaches,
    ));
    let warning = |shown| format!("{shown}: a link still names the deleted page; mend it by hand");
    copy.warnings.extend(stale.into_iter().map(warning));
}

/// Finds references, and what they reach in the unchanged wiki.
pub(super) struct Reader<'w> {
    wiki: &'w Wiki,
    /// The Logseq properties besides `tags` whose plain values are pages.
    list_keys: Vec<String>,
}

impl<'w> Reader<'w> {
    fn new(wiki: &'w Wiki) -> Self {
        let config = scan::read_small(&wiki.folder.base, "logseq/config.edn").unwrap_or_default();
        let lines = config.lines().filter_map(|line| line.split(';').next());
        let config = lines.collect::<Vec<_>>().join(" ");
        let set = config
            .split_once(":property/separated-by-commas")
            .and_then(|it| it.1.split_once('}'));
        let keys = set.map_or("", |it| it.0).split(':').skip(1);
        let keys = keys
            .map(|key| key.trim_matches([' ', '\t', ',']))
            .filter(|key| *key != "tags");
        Self {
            wiki,
            list_keys: keys.chain(["alias"]).map(str::to_owned).collect(),
        }
    }

    /// The files that may hold references and may be changed.
    fn files(&self) -> impl Iterator<Item = (&'w str, Format)> {
        let wiki = self.wiki;
        let format = move |page: Page<'_>| match wiki.folder.layout {
            Layout::Logseq => {
                let text = page.text().to_ascii_lowercase();
                let has = |key: &String| text.contains(&format!("{key}::"));
                self.list_keys.iter().any(has).then_some(Format::Outline)
            }
            _ => ["```base", "~~~base"]
                .iter()
                .any(|it| page.text().contains(it))
                .then_some(Format::Page),
        };
        let is_source = |path: &str| {
            path.starts_with("../")
                || Path::new(path).starts_with(wiki.options.raw_name())
                    && !wiki.options.raw_name().is_empty()
        };
        let others = wiki
            .attachments()
            .iter()
            .filter(move |path| !is_source(path));
        (wiki
            .pages()
            .filter_map(move |page| Some((page.path(), format(page)?))))
        .chain(others.filter_map(|path| Some((path.as_str(), Format::of_file(path)?))))
    }

    /// None if the file could not be saved again as it is.
    fn text(&self, copy: &WorkingCopy<'_>, path: &str) -> Option<String> {
        copy.text(path).map(str::to_owned).or_else(|| {
            let bytes = scan::read(
                &self.wiki.folder.root.join(path),
                scan::page_limit(&self.wiki.options),
            );
            Some(File::read(bytes.ok()?)?.text)
        })
    }

    /// None if the text is not in that format.
    pub fn mentions(&self, text: &str, format: Format) -> Option<Vec<Mentions>> {
        let limits = &self.wiki.options.limits;
        let start = text.len() - text.trim_start_matches('\u{feff}').len();
        let links = match format {
            Format::Canvas => return references::in_canvas(text, limits),
            Format::Base => return references::in_base(text, start..text.len(), limits),
            Format::Graph => return references::in_graph(text),
            Format::Page => return Some(references::in_embedded_bases(text, limits)),
            Format::Html => {
                // In a built site, `href="tea"` is the site's own page.
                let mut links = html::file_links(text);
                let is_file = |name: &str| file_name(name).contains('.');
                links.retain(|link| is_file(&link.target));
                links
            }
            Format::Outline => logseq::property_links(
                text,
                &Vec::from_iter(self.list_keys.iter().map(String::as_str)),
            ),
        };
        let references = links.into_iter().map(Reference::from).collect();
        Some(vec![Mentions {
            text: text.into(),
            source: 0..text.len(),
            references,
        }])
    }

    fn reaches(
        &self,
        from: &str,
        Reference { link, reach, .. }: &Reference,
        page: Page<'_>,
    ) -> bool {
        match reach {
            Reach::Link => {
                self.wiki
                    .resolver()
                    .resolve(from, &link.target, link.form)
                    .page()
                    == Some(page.index())
            }
            Reach::VaultPath => self
                .at_vault_path(&link.target)
                .is_some_and(|it| it.1 == page.path()),
            Reach::FileName => is_named(page.path(), &link.target),
        }
    }

    /// The page or attachment at a path, and the folders in that path above the wiki's root: a vault
    /// may start higher.
    fn at_vault_path<'p>(&self, path: &'p str) -> Option<(&'p str, String)> {
        let cuts = path.match_indices('/').map(|(at, _)| at + 1);
        [0].into_iter().chain(cuts).find_map(|cut| {
            let (above, rest) = path.split_at(cut);
            let is_root = self
                .wiki
                .folder
                .root
                .ends_with(above.trim_start_matches('/'));
            let found = is_root.then(|| {
                self.wiki
                    .resolver()
                    .resolve("", &format!("/{rest}"), LinkForm::Path)
            })?;
            match found {
                Resolution::Attachment(Some(path)) => Some((above, path)),
                found => Some((
                    above,
                    self.wiki
                        .page(found.page().filter(|_| is_markdown(rest))?)?
                        .path()
                        .into(),
                )),
            }
        })
    }
}

/// Rewrites the references of one file.
struct Follower<'a> {
    reader: &'a Reader<'a>,
    planned: &'a PlannedLinks,
    path: &'a str,
    format: Format,
}

struct Outcome {
    /// The file's new text, if it changes.
    text: Option<String>,
    /// Whether a reference that should change has not.
    is_stale: bool,
}

impl Follower<'_> {
    fn rewritten(&self, text: &str, strings: &[Mentions]) -> Outcome {
        let mut is_stale = false;
        let mut edits_of = |string: &Mentions| -> Vec<Splice> {
            let edit = |reference: &Reference| {
                let target = self
                    .target(reference)
                    .inspect_err(|()| is_stale = true)
                    .ok()??;
                let written = spell::written(&string.text, &reference.link, &target);
                let written = match reference.quote {
                    Some(quote) => written.replace(quote, &format!("\\{quote}")),
                    None => written,
                };
                Some((reference.link.target_range.clone(), written))
            };
            string.references.iter().filter_map(edit).collect()
        };
        let edits: Vec<_> = strings
            .iter()
            .map(|string| (string, edits_of(string)))
            .collect();
        if edits.iter().all(|(_, edits)| edits.is_empty()) {
            return Outcome {
                text: None,
                is_stale,
            };
        }
        // A plain YAML string may be unable to hold the new name, and must then be quoted.
        let text = [false, true]
            .into_iter()
            .find_map(|requote| self.applied(text, &edits, requote));
        Outcome {
            is_stale: is_stale || text.is_none(),
            text,
        }
    }

    /// None unless the result reads back as it should.
    fn applied(
        &self,
        text: &str,
        edits: &[(&Mentions, Vec<Splice>)],
        requote: bool,
    ) -> Option<String> {
        let mut splices = Vec::new();
        for (string, edits) in edits.iter().filter(|(_, edits)| !edits.is_empty()) {
            match self.format {
                Format::Html | Format::Outline => splices.extend_from_slice(edits),
                _ if requote => splices.push((
                    string.source.clone(),
                    yaml::quoted(&quoting::edited(&string.text, edits)),
                )),
                _ => splices.extend(quoting::in_source(text, string, edits)?),
            }
        }
        splices.sort_by_key(|(range, _)| range.start);
        let new = quoting::edited(text, &splices);
        let read = self.reader.mentions(&new, self.format)?;
        let agrees = |(now, (string, edits)): (&Mentions, &(&Mentions, Vec<Splice>))| {
            // A Logseq name that has gained brackets is an ordinary link now.
            let keeps_all =
                now.references.len() == string.references.len() || self.format == Format::Outline;
            keeps_all && now.text == quoting::edited(&string.text, edits)
        };
        (read.len() == edits.len() && read.iter().zip(edits).all(agrees)).then_some(new)
    }

    /// The target that a reference needs; none if the one that it has will do.
    fn target(&self, Reference { link, reach, .. }: &Reference) -> Result<Option<String>, ()> {
        let (wiki, paths) = (self.reader.wiki, &self.planned.paths);
        match reach {
            Reach::Link => {
                let from = if self.format == Format::Graph {
                    ""
                } else {
                    self.path
                };
                let (own, reached) = (
                    wiki.at_path(from),
                    wiki.resolver().resolve(from, &link.target, link.form),
                );
                // An alias is a name that a page has, unless there is another page of that name.
                let is_by_title = matches!(reached, Resolution::Page { index, step: Step::Title, .. } if own.is_some_and(|it| it.index() == index));
                if self.format == Format::Outline && is_by_title {
                    return Ok(None);
                }
                let relinker = match own {
                    Some(page) => Relinker::for_page(self.planned, page),
                    None => Relinker::for_file(self.planned, wiki, from),
                };
                relinker.target(
                    &OldLink {
                        link: link.clone(),
                        reached,
                    },
                    link,
                )
            }
            Reach::VaultPath => {
                let found = self.reader.at_vault_path(&link.target);
                Ok(found.and_then(|(above, old)| {
                    Some(format!("{above}{}", self.planned.moved.get(&old)?))
                }))
            }
            Reach::FileName => {
                let holders: Vec<_> = wiki
                    .pages()
                    .filter(|it| is_named(it.path(), &link.target))
                    .collect();
                let renamed = holders
                    .iter()
                    .find(|it| !is_named(&paths[it.index()], &link.target));
                match renamed.map(|page| (page.path(), paths[page.index()].as_str())) {
                    None => Ok(None),
                    Some(_) if holders.len() > 1 => Err(()),
                    Some((old, new)) if stem(old) == link.target => Ok(Some(stem(new).into())),
                    Some((_, new)) => Ok(Some(file_name(new).into())),
                }
            }
        }
    }
}

fn is_named(path: &str, name: &str) -> bool {
    name == stem(path) || name == file_name(path)
}
