//! Every line that matches a string or a pattern, by ripgrep's matcher.

use grep_matcher::Matcher;
use grep_regex::RegexMatcherBuilder;
use rayon::prelude::*;

use crate::{Error, Page, Wiki};

/// A longer line is shown only around its match.
const SNIPPET_BYTES: usize = 300;
const LONGEST_PATTERN: usize = 4096;

/// What to look for.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Grep {
    /// The string or pattern.
    pub text: String,
    /// Whether it is a regular expression.
    pub regex: bool,
    /// Whether case counts.
    pub case_sensitive: bool,
    /// Whether drafts are searched.
    pub drafts: bool,
}

/// A line that matches.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Mention<'a> {
    /// The page.
    pub page: Page<'a>,
    /// The line in its file, counted from 1.
    pub line: u32,
    /// The line, or the part of it around the match.
    pub text: &'a str,
}

impl Wiki {
    /// Every matching line, frontmatter included, by path. Retired pages come last.
    pub fn grep(&self, grep: &Grep) -> Result<Vec<Mention<'_>>, Error> {
        if grep.text.len() > LONGEST_PATTERN {
            return Err(Error::QueryTooLong(LONGEST_PATTERN));
        }
        let matcher = RegexMatcherBuilder::new()
            .fixed_strings(!grep.regex)
            .case_insensitive(!grep.case_sensitive)
            .multi_line(true)
            .line_terminator(Some(b'\n'))
            .size_limit(16 << 20)
            .build(&grep.text)
            .map_err(|error| Error::Pattern(error.to_string()))?;
        let pages: Vec<_> = self.visible_pages(grep.drafts).collect();
        let mut found: Vec<_> = pages
            .into_par_iter()
            .flat_map_iter(|page| mentions(page, &matcher))
            .collect();
        found.sort_by_cached_key(|mention| mention.page.is_retired());
        Ok(found)
    }
}

fn mentions<'a>(page: Page<'a>, matcher: &impl Matcher) -> Vec<Mention<'a>> {
    let (text, mut found) = (page.text(), Vec::new());
    let (mut next, mut line) = (0, 1);
    while let Some(at) = (next < text.len())
        .then(|| matcher.find_at(text.as_bytes(), next).ok().flatten())
        .flatten()
    {
        let at = text.floor_char_boundary(at.start()).max(next);
        let start = text[next..at]
            .rfind('\n')
            .map_or(next, |end| next + end + 1);
        let end = text[at..].find('\n').map_or(text.len(), |end| at + end);
        line += text[next..start].matches('\n').count() as u32;
        let from = if end - start > SNIPPET_BYTES {
            text.floor_char_boundary(at.saturating_sub(SNIPPET_BYTES / 3).max(start))
        } else {
            start
        };
        found.extend((start < text.len()).then(|| Mention {
            page,
            line,
            text: &text[from..text.floor_char_boundary(end.min(from + SNIPPET_BYTES))],
        }));
        (next, line) = (end + 1, line + 1);
    }
    found
}
