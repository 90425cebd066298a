//! Makes a page of a document's text, and says where in the document a line of it lies.

use std::fmt::{self, Write};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::index::Parsed;
use crate::parse::Stretch;
use crate::{Document, Layout, Limits, Page};

/// Of a section's name in a location, in bytes.
const LONGEST_SECTION: usize = 80;

/// The text of a document, as its reader gives it.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Extract {
    /// In order.
    pub parts: Vec<ExtractPart>,
    /// False if `#`, `*` and the like stand only for themselves.
    pub is_markdown: bool,
    /// Whether its lines are the file's own, as those of a text file are.
    pub has_own_lines: bool,
    /// What could not be read, and what to do about it.
    pub losses: Option<String>,
}

/// A page, a slide or a sheet, or all of a document that has none of these.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct ExtractPart {
    /// None for all of a document.
    pub location: Option<Location>,
    /// With `\n` line ends.
    pub text: String,
    /// Why it may say more than its text does.
    pub loss: Option<String>,
}

/// Where a person finds something in a document.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Location {
    /// Counted from 1.
    Page(u32),
    /// Counted from 1.
    Slide(u32),
    /// By its name.
    Sheet(String),
    /// By its heading, in a format that has no fixed pages, and by how many earlier ones read the same.
    Section(String, usize),
    /// A line of the text, where nothing else is known.
    Line(u32),
}

/// What the index keeps of an [`Extract`], besides its text.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct DocumentOutline {
    /// Each with the line of the heading that opens it.
    locations: Vec<(u32, Location)>,
    /// The positions among those of the parts that were not read whole.
    partial: Vec<usize>,
    is_markdown: bool,
    has_own_lines: bool,
}

impl Location {
    /// That of a page or a slide.
    pub fn number(&self) -> Option<u32> {
        match self {
            Self::Page(number) | Self::Slide(number) => Some(*number),
            _ => None,
        }
    }
}

/// As in `page 3`, on one line.
impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = |name: &str| name.replace(char::is_control, " ");
        match self {
            Self::Page(number) => write!(out, "page {number}"),
            Self::Slide(number) => write!(out, "slide {number}"),
            Self::Sheet(name) => write!(out, "sheet {}", line(name)),
            Self::Section(name, 0) => write!(out, "section \"{}\"", line(name)),
            Self::Section(name, earlier) => {
                write!(out, "section \"{}\" no. {}", line(name), earlier + 1)
            }
            Self::Line(number) => write!(out, "line {number} of its text"),
        }
    }
}

impl Extract {
    pub(super) fn length(&self) -> u64 {
        self.parts.iter().map(|it| it.text.len() as u64).sum()
    }

    /// A heading such as `# Page 3` opens each part, so that a reader can ask for it as a section.
    pub(super) fn parsed(&self, path: &str, hash: u128, limits: &Limits) -> Parsed {
        let (mut text, mut stretches, mut unsearched) = (String::new(), Vec::new(), Vec::new());
        for part in &self.parts {
            let heading = part.location.as_ref().map(|location| {
                text += if text.is_empty() { "" } else { "\n\n" };
                let (start, mut name) = (text.len(), location.to_string());
                name[..1].make_ascii_uppercase();
                let _ = write!(text, "# {name}");
                // A sheet's name is the only part of this that its author wrote.
                unsearched.push(match location {
                    Location::Sheet(_) => start..start + "# Sheet".len(),
                    _ => start..text.len(),
                });
                let (heading, end) = ((start..text.len(), name), text.len());
                text.extend(part.loss.iter().map(|it| format!("\n\n[Not whole: {it}.]")));
                unsearched.push(end..text.len());
                text += "\n\n";
                heading
            });
            let start = text.len();
            text += part.text.trim_end();
            let body = start..text.len();
            stretches.push(Stretch { heading, body });
        }
        let (document, lines) =
            Document::parse_extracted(path, &text, &stretches, self.is_markdown, limits);
        let locations = self.parts.iter().filter_map(|it| it.location.clone());
        let mut parsed = Parsed::new(text, hash, document, Layout::Generic);
        parsed.outline.document = Some(DocumentOutline {
            locations: lines.into_iter().zip(locations).collect(),
            partial: self
                .parts
                .iter()
                .positions(|it| it.loss.is_some())
                .collect(),
            is_markdown: self.is_markdown,
            has_own_lines: self.has_own_lines,
        });
        (parsed.unsearched, parsed.losses) = (unsearched, self.losses.clone());
        parsed
    }
}

impl DocumentOutline {
    /// Whether the heading on this line only names a location.
    pub fn opens_part(&self, line: u32) -> bool {
        self.locations
            .binary_search_by_key(&line, |it| it.0)
            .is_ok()
    }
}

impl<'a> Page<'a> {
    /// Where a line of a document's text lies in its file. None if the file has that line itself.
    pub fn location(&self, line: u32) -> Option<Location> {
        let outline = self.outline();
        let document = outline.document.as_ref().filter(|it| !it.has_own_lines)?;
        let part = document.locations.partition_point(|it| it.0 <= line);
        if let Some((_, location)) = document.locations[..part].last() {
            return Some(location.clone());
        }
        let above = &outline.headings[..outline.headings.partition_point(|it| it.line <= line)];
        let mut names = above.iter().rev().map(|it| {
            let name = it.text.trim();
            &name[..name.floor_char_boundary(LONGEST_SECTION)]
        });
        Some(match names.next() {
            None | Some("") => Location::Line(line),
            Some(name) => Location::Section(name.into(), names.filter(|it| *it == name).count()),
        })
    }

    /// Whether a line of a document's text is on a page or slide that was not read whole.
    pub fn is_partial_at(&self, line: u32) -> bool {
        self.outline().document.as_ref().is_some_and(|document| {
            let next = document.locations.partition_point(|it| it.0 <= line);
            document
                .partial
                .binary_search(&next.wrapping_sub(1))
                .is_ok()
        })
    }

    /// The position among its headings of the one that opens this page or slide of a document.
    pub fn heading_of_number(&self, number: u32) -> Option<usize> {
        let mut locations = self.outline().document.as_ref()?.locations.iter();
        let (line, _) = locations.find(|it| it.1.number() == Some(number))?;
        self.headings().iter().position(|it| it.line == *line)
    }

    /// How many pages or slides a document has.
    pub fn last_number(&self) -> Option<u32> {
        self.outline()
            .document
            .as_ref()?
            .locations
            .last()?
            .1
            .number()
    }

    /// False for a document in whose text `#`, `*` and the like stand only for themselves.
    pub fn is_markdown(&self) -> bool {
        let document = self.outline().document.as_ref();
        document.is_none_or(|it| it.is_markdown)
    }

    /// What could not be read of a document, and what to do about it.
    pub fn losses(&self) -> Option<&'a str> {
        self.record().losses.as_deref()
    }
}
