//! What is read from a file: its text, where each piece of it lies, and what is missing.

use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

/// How many places a warning names before it only counts.
const MOST_NAMED: usize = 10;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Document {
    pub parts: Vec<Part>,
    /// False if `#`, `*` and the like in its text stand only for themselves.
    pub is_markdown: bool,
    /// Pages that the file says it has, and that could not be found. Later pages may then be
    /// numbered too low.
    pub lost_pages: usize,
    /// Some of it could not be read, and it is not known where.
    pub is_incomplete: bool,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    /// None in a format whose text flows, such as a web page or a Word file.
    pub place: Option<Place>,
    /// With `\n` line ends.
    pub text: String,
    pub loss: Option<Loss>,
}

/// Where a person finds a part. Numbers count from 1.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum Place {
    Page(u32),
    Slide(u32),
    Sheet(String),
}

impl Place {
    fn noun(&self) -> &'static str {
        match self {
            Self::Page(_) => "page",
            Self::Slide(_) => "slide",
            Self::Sheet(_) => "sheet",
        }
    }

    fn name(&self) -> String {
        match self {
            Self::Page(number) | Self::Slide(number) => number.to_string(),
            Self::Sheet(name) => name.clone(),
        }
    }
}

/// Why a page may say more than its text does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Loss {
    Damaged,
    /// A font does not say which letters it draws. Each stands in the text as U+FFFD.
    UnknownLetters,
    Scan,
    /// It has no text, and enough curves to be words drawn as shapes.
    Drawn,
}

impl Loss {
    /// As it is said of a page.
    pub fn cause(self) -> &'static str {
        match self {
            Self::Damaged => "not all of it could be read",
            Self::UnknownLetters => "some characters could not be read",
            Self::Scan => "a scan or picture, whose words were not read",
            Self::Drawn => "a drawing, whose words were not read",
        }
    }
}

impl Document {
    pub(crate) fn of_parts(parts: Vec<Part>) -> Self {
        Self {
            parts,
            is_markdown: true,
            lost_pages: 0,
            is_incomplete: false,
        }
    }

    pub(crate) fn of_markdown(text: String) -> Self {
        Self::of_parts(vec![Part {
            place: None,
            text,
            loss: None,
        }])
    }

    /// What could not be read and what to do about it, if anything is missing.
    pub fn losses(&self) -> Option<String> {
        let kinds = self.parts.iter().filter_map(|part| part.loss).unique();
        let in_places = kinds.map(|loss| {
            let parts = self.parts.iter().filter(|part| part.loss == Some(loss));
            let places: Vec<_> = parts.filter_map(|part| part.place.as_ref()).collect();
            let noun = match (places.first(), loss) {
                (Some(place), _) => place.noun(),
                (None, Loss::Scan) => {
                    return "it has a large picture, whose words are not read".into();
                }
                (None, _) => return loss.cause().into(),
            };
            let named = places
                .iter()
                .take(MOST_NAMED)
                .map(|it| it.name())
                .join(", ");
            let places = match places.len() {
                1 => format!("{noun} {named}"),
                ..=MOST_NAMED => format!("{noun}s {named}"),
                all => format!("{noun}s {named} and {} more", all - MOST_NAMED),
            };
            format!("{places}: {}", loss.cause())
        });
        let all = self.lost().into_iter().chain(in_places).join("; ");
        let hint = match self.is_markdown {
            true if self.parts.iter().any(|it| it.loss == Some(Loss::Scan)) => {
                "run OCR on such pictures"
            }
            true => "save it again",
            false => "export it again, or run OCR on it",
        };
        (!all.is_empty()).then(|| format!("{all}; {hint}"))
    }

    /// What is missing from no place in particular.
    fn lost(&self) -> Option<String> {
        let (lost, all) = (self.lost_pages, self.lost_pages + self.parts.len());
        let pages = (lost > 0).then(|| format!("{lost} of its {all} pages could not be found"));
        pages.or_else(|| self.is_incomplete.then(|| Loss::Damaged.cause().into()))
    }
}

/// The whole text. A comment opens each page, slide or sheet, and says what is missing from it.
impl fmt::Display for Document {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(lost) = self.lost() {
            writeln!(out, "<!-- {lost} -->")?;
        }
        for (index, part) in self.parts.iter().enumerate() {
            let Some(place) = &part.place else {
                out.write_str(&part.text)?;
                continue;
            };
            if index > 0 {
                writeln!(out)?;
            }
            let place = format!("{} {}", place.noun(), place.name());
            match part.loss {
                Some(loss) => writeln!(out, "<!-- {place}: {} -->", loss.cause())?,
                None if part.text.is_empty() => writeln!(out, "<!-- {place}: no text -->")?,
                None => writeln!(out, "<!-- {place} -->")?,
            }
            if !part.text.is_empty() {
                writeln!(out, "{}", part.text)?;
            }
        }
        Ok(())
    }
}
