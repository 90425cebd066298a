//! What is read from a file: its text, where each piece of it lies, and what is missing.

use std::fmt;

use itertools::Itertools;

/// How many page numbers a warning gives before it only counts.
const MOST_NAMED: usize = 10;

#[derive(Debug, PartialEq)]
pub struct Document {
    pub parts: Vec<Part>,
    /// Pages that the file says it has, and that could not be found. Later pages may then be
    /// numbered too low.
    pub lost_pages: usize,
}

#[derive(Debug, PartialEq)]
pub struct Part {
    /// Counted from 1. None in a format without pages.
    pub page: Option<usize>,
    /// Plain text or Markdown, with `\n` line ends.
    pub text: String,
    pub loss: Option<Loss>,
}

/// Why a page may say more than its text does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Loss {
    Damaged,
    /// A font does not say which letters it draws. Each stands in the text as U+FFFD.
    UnknownLetters,
    Scan,
    /// It has no text, and enough curves to be words drawn as shapes.
    Drawn,
}

impl Loss {
    fn cause(self) -> &'static str {
        match self {
            Self::Damaged => "not all of it could be read",
            Self::UnknownLetters => "some characters could not be read",
            Self::Scan => "a scan or picture, whose words were not read",
            Self::Drawn => "a drawing, whose words were not read",
        }
    }
}

impl Document {
    pub(crate) fn without_pages(text: String) -> Self {
        Self {
            parts: vec![Part {
                page: None,
                text,
                loss: None,
            }],
            lost_pages: 0,
        }
    }

    /// What could not be read and what to do about it, if anything is missing.
    pub fn losses(&self) -> Option<String> {
        let kinds = self.parts.iter().filter_map(|part| part.loss).unique();
        let on_pages = kinds.map(|loss| {
            let parts = self.parts.iter().filter(|part| part.loss == Some(loss));
            let pages: Vec<_> = parts.filter_map(|part| part.page).collect();
            let named = pages.iter().take(MOST_NAMED).join(", ");
            let pages = match pages.len() {
                1 => format!("page {named}"),
                ..=MOST_NAMED => format!("pages {named}"),
                all => format!("pages {named} and {} more", all - MOST_NAMED),
            };
            format!("{pages}: {}", loss.cause())
        });
        let all = self.lost().into_iter().chain(on_pages).join("; ");
        (!all.is_empty()).then(|| format!("{all}; export it again, or run OCR on it"))
    }

    fn lost(&self) -> Option<String> {
        let (lost, all) = (self.lost_pages, self.lost_pages + self.parts.len());
        (lost > 0).then(|| format!("{lost} of its {all} pages could not be found"))
    }
}

/// The whole text. A comment opens each page, and tells a reader what is missing from it.
impl fmt::Display for Document {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(lost) = self.lost() {
            writeln!(out, "<!-- {lost} -->")?;
        }
        for (index, part) in self.parts.iter().enumerate() {
            let Some(page) = part.page else {
                out.write_str(&part.text)?;
                continue;
            };
            if index > 0 {
                writeln!(out)?;
            }
            match part.loss {
                Some(loss) => writeln!(out, "<!-- page {page}: {} -->", loss.cause())?,
                None if part.text.is_empty() => writeln!(out, "<!-- page {page}: no text -->")?,
                None => writeln!(out, "<!-- page {page} -->")?,
            }
            if !part.text.is_empty() {
                writeln!(out, "{}", part.text)?;
            }
        }
        Ok(())
    }
}
