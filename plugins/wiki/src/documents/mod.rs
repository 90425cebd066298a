//! PDFs, Office files and other documents among a wiki's files.

pub(crate) mod notes;
mod queue;

use std::sync::LazyLock;

use pontoon_documents::{EXTENSIONS, MAX_FILE, Place, UNREAD_EXTENSIONS, VERSION};
use pontoon_wiki_core::{DocumentOptions, Extract, ExtractPart, Location, Page, Unextracted};

pub(crate) use self::queue::Queue;

pub(crate) fn options(searched: bool) -> DocumentOptions {
    static ALL: LazyLock<Vec<&str>> = LazyLock::new(|| [EXTENSIONS, UNREAD_EXTENSIONS].concat());
    let mut options = DocumentOptions::default();
    (options.searched, options.extensions) = (searched, &ALL);
    (options.max_bytes, options.version) = (MAX_FILE as u64, VERSION);
    options
}

/// Where a person finds a line of a document's text, as in `page 3`. Empty for a page of the wiki.
pub(crate) fn place(page: Page<'_>, line: u32, location: Option<&Location>) -> String {
    match location {
        Some(location) if page.is_partial_at(line) => format!("{location} (read only in part)"),
        Some(location) => location.to_string(),
        None => String::new(),
    }
}

fn extract(extension: &str, bytes: &[u8]) -> Result<Extract, Unextracted> {
    let document = pontoon_documents::read(extension, bytes).map_err(|it| Unextracted {
        why: it.why,
        is_lasting: it.is_lasting,
    })?;
    let part = |part: pontoon_documents::Part| ExtractPart {
        location: part.place.map(|place| match place {
            Place::Page(number) => Location::Page(number),
            Place::Slide(number) => Location::Slide(number),
            Place::Sheet(name) => Location::Sheet(name),
        }),
        text: part.text,
        loss: part.loss.map(|it| it.cause().into()),
    };
    Ok(Extract {
        losses: document.losses(),
        is_markdown: document.is_markdown,
        has_own_lines: pontoon_documents::is_text(extension),
        parts: document.parts.into_iter().map(part).collect(),
    })
}
