//! Files of a wiki that are not pages: its conventions and its raw sources.

use std::io;
use std::path::{Component, Path, PathBuf};

use crate::exclusions::Exclusions;
use crate::paths::is_under;
use crate::{Document, Folder, Layout, Options, Wiki, decode, scan};

impl Wiki {
    /// If what a page cites lies in the folder of raw sources: its path, and whether it is there.
    pub fn raw_source<'a>(&self, cited: &'a str) -> Option<(&'a str, bool)> {
        let (folder, raw) = (self.folder(), self.options().raw_name());
        let file = cited
            .trim_matches(['[', ']'])
            .trim_start_matches("../")
            .trim_start_matches("./");
        let file = file.split(['#', '|']).next().unwrap_or(file);
        let exists = |base: &Path| {
            let names = [file.to_owned(), format!("{file}.md")];
            names
                .iter()
                .any(|name| base.join(name).symlink_metadata().is_ok())
        };
        let is_raw =
            !raw.is_empty() && is_under(file, raw) && file.split('/').all(|part| part != "..");
        is_raw.then(|| (file, exists(folder.home()) || exists(&folder.root)))
    }
}

impl Folder {
    /// The file or folder of this relative name, beside the pages or among them. Never one that a
    /// link leads to, or that lies outside the wiki.
    pub fn locate(&self, name: &str) -> Option<PathBuf> {
        let is_plain = |part| matches!(part, Component::Normal(_) | Component::CurDir);
        let direct = |base: &PathBuf| {
            let path: PathBuf = base.join(name).components().collect();
            let has_link = path
                .ancestors()
                .take_while(|it| it != base)
                .any(Path::is_symlink);
            (!has_link && path.exists()).then_some(path)
        };
        let is_inside = !name.is_empty() && Path::new(name).components().all(is_plain);
        [&self.base, &self.root]
            .into_iter()
            .filter(|_| is_inside)
            .find_map(direct)
    }

    /// The names to try for a file such as the log. A vault's paths start from its own top, even
    /// where it keeps such files in `wiki/`.
    pub fn places(&self, name: &str) -> Vec<String> {
        let nested = (self.layout != Layout::Logseq).then(|| format!("wiki/{name}"));
        [name.to_owned()]
            .into_iter()
            .chain(nested.filter(|_| !name.is_empty()))
            .collect()
    }

    /// The text of the file that [`Folder::locate`] finds, if it has at most `limit` bytes.
    pub fn read_text(&self, name: &str, limit: u64) -> io::Result<String> {
        let path = self.locate(name).ok_or(io::ErrorKind::NotFound)?;
        let bytes = scan::read(&path, limit)?;
        let is_document = bytes.starts_with(b"%PDF-");
        let text = decode(bytes)
            .map(|decoded| decoded.text)
            .filter(|_| !is_document);
        let text =
            text.ok_or_else(|| io::Error::new(io::ErrorKind::InvalidData, "it is not text"))?;
        Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
    }

    /// Whether an exclusion covers this relative name, or a folder above it.
    pub fn excludes(&self, name: &str, options: &Options) -> bool {
        let Ok(exclusions) = Exclusions::load(self, options) else {
            return true;
        };
        let parts: Vec<_> = name
            .split('/')
            .filter(|part| !["", "."].contains(part))
            .collect();
        let is_folder = self.locate(name).is_some_and(|path| path.is_dir());
        (1..=parts.len()).any(|count| {
            exclusions.covers(&parts[..count].join("/"), is_folder || count < parts.len())
        })
    }

    /// Whether the text of such a file would make a page a draft.
    pub fn is_draft(&self, text: &str, options: &Options) -> bool {
        Document::parse("", text, self.layout, &options.limits)
            .meta
            .draft
    }

    /// The folder that holds the wiki as a whole: `X`, whether `X` or `X/wiki` was named.
    pub fn home(&self) -> &Path {
        self.root
            .parent()
            .filter(|_| self.root.ends_with("wiki"))
            .unwrap_or(&self.base)
    }
}
