//! Every line that matches a string or a pattern, by ripgrep's matcher.

use std::cell::LazyCell;
use std::convert::Infallible;
use std::ops::Range;

use grep_matcher::Matcher;
use grep_regex::RegexMatcherBuilder;
use pontoon_words::Rewritten;
use rayon::prelude::*;
use regex_syntax::ast::{self, Ast};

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
    /// Whether case and accents count.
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
    pub fn grep<'a>(&'a self, grep: &Grep) -> Result<Vec<Mention<'a>>, Error> {
        if grep.text.len() > LONGEST_PATTERN {
            return Err(Error::QueryTooLong(LONGEST_PATTERN));
        }
        let build = |pattern: &str| {
            RegexMatcherBuilder::new()
                .fixed_strings(!grep.regex)
                .case_insensitive(!grep.case_sensitive)
                .multi_line(true)
                .line_terminator(Some(b'\n'))
                .size_limit(16 << 20)
                .build(pattern)
                .map_err(|error| Error::Pattern(error.to_string()))
        };
        let respell: Respell = if grep.case_sensitive {
            |text| Rewritten::composed(text)
        } else {
            |text| Rewritten::unaccented(text)
        };
        // A pattern such as `[à-ü]` asks for the accents themselves, so it also sees pages as written.
        let as_written = grep.regex.then(|| build(&grep.text)).transpose()?;
        let plain = if grep.regex {
            build(&respelt_pattern(&grep.text, respell))?
        } else {
            build(&respell(&grep.text).text)?
        };
        let in_page = |page: Page<'a>| {
            let mut found = mentions(page, &page.respelt(respell), &plain);
            if let Some(matcher) = as_written.as_ref().filter(|_| page.record().has_accents) {
                found.extend(mentions(page, &Rewritten::unchanged(page.text()), matcher));
                found.sort_by_key(|it| it.line);
                found.dedup_by_key(|it| it.line);
            }
            found
        };
        let pages: Vec<_> = self.visible_pages(grep.drafts).collect();
        let mut found: Vec<_> = pages.into_par_iter().flat_map_iter(in_page).collect();
        found.sort_by_cached_key(|mention| mention.page.is_retired());
        Ok(found)
    }
}

type Respell = fn(&str) -> Rewritten<'_>;

/// The pattern with its plain text respelt. Classes and escapes stay as they are.
fn respelt_pattern(pattern: &str, respell: Respell) -> String {
    /// The runs of characters that stand for themselves.
    struct Runs(Vec<Range<usize>>);

    impl ast::Visitor for Runs {
        type Output = Vec<Range<usize>>;
        type Err = Infallible;

        fn visit_pre(&mut self, node: &Ast) -> Result<(), Infallible> {
            if let Ast::Literal(it) = node
                && it.kind == ast::LiteralKind::Verbatim
            {
                let range = it.span.start.offset..it.span.end.offset;
                match self.0.last_mut() {
                    Some(run) if run.end == range.start => run.end = range.end,
                    _ => self.0.push(range),
                }
            }
            Ok(())
        }

        fn finish(self) -> Result<Self::Output, Infallible> {
            Ok(self.0)
        }
    }

    let Ok(parsed) = ast::parse::Parser::new().parse(pattern) else {
        return pattern.into();
    };
    let Ok(runs) = ast::visit(&parsed, Runs(Vec::new()));
    let mut respelt = pattern.to_owned();
    for run in runs.into_iter().rev() {
        let plain = respell(&pattern[run.clone()]).text;
        // In `ß+`, what is repeated becomes two letters.
        let last = pattern[run.clone()]
            .chars()
            .next_back()
            .map(String::from)
            .unwrap_or_default();
        let plain = match respell(&last).text {
            tail if tail.chars().count() == 1 => plain.into_owned(),
            tail => format!("{}(?:{tail})", plain.strip_suffix(&*tail).unwrap_or(&plain)),
        };
        respelt.replace_range(run, &plain);
    }
    respelt
}

/// The lines of a page that match in this spelling of it.
fn mentions<'a>(page: Page<'a>, spelling: &Rewritten, matcher: &impl Matcher) -> Vec<Mention<'a>> {
    let (searched, mut found) = (&*spelling.text, Vec::new());
    let (mut from, mut next, mut line) = (0, 0, 1);
    let original = LazyCell::new(|| page.text());
    while let Some(place) = (from < searched.len())
        .then(|| matcher.find_at(searched.as_bytes(), from).ok().flatten())
        .flatten()
    {
        let place = searched.floor_char_boundary(place.start()).max(from);
        from = searched[place..]
            .find('\n')
            .map_or(searched.len(), |end| place + end + 1);
        let text: &str = *original;
        let at = text.floor_char_boundary(spelling.original(place)).max(next);
        let start = text[next..at]
            .rfind('\n')
            .map_or(next, |end| next + end + 1);
        let end = text[at..].find('\n').map_or(text.len(), |end| at + end);
        line += text[next..start].matches('\n').count() as u32;
        let shown = if end - start > SNIPPET_BYTES {
            text.floor_char_boundary(at.saturating_sub(SNIPPET_BYTES / 3).max(start))
        } else {
            start
        };
        found.extend((start < text.len()).then(|| Mention {
            page,
            line,
            text: &text[shown..text.floor_char_boundary(end.min(shown + SNIPPET_BYTES))],
        }));
        (next, line) = (text.len().min(end + 1), line + 1);
    }
    found
}
