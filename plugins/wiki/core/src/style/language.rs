//! The language of a page, and the heading that Pontoon adds in it.

use std::cmp::Reverse;
use std::ops::RangeInclusive;

use itertools::Itertools;
use pontoon_words::Language;

use super::sampled;
use crate::{Page, Visibility};

/// Japanese comes before Chinese, since it has ideographs too.
const SCRIPTS: [(&str, RangeInclusive<char>); 10] = [
    ("ja", '\u{3040}'..='\u{30ff}'),
    ("ko", '\u{ac00}'..='\u{d7af}'),
    ("zh", '\u{4e00}'..='\u{9fff}'),
    ("ru", '\u{400}'..='\u{4ff}'),
    ("el", '\u{370}'..='\u{3ff}'),
    ("he", '\u{590}'..='\u{5ff}'),
    ("ar", '\u{600}'..='\u{6ff}'),
    ("hi", '\u{900}'..='\u{97f}'),
    ("th", '\u{e00}'..='\u{e7f}'),
    // It is told from Russian by its own letters.
    ("uk", '\u{400}'..='\u{4ff}'),
];
/// What pages call their list of related pages. The first is for a wiki that has no habit.
const RELATED: [(&str, &[&str]); 23] = [
    (
        "en",
        &[
            "Related",
            "See also",
            "Related pages",
            "Related notes",
            "Connections",
        ],
    ),
    ("zh", &["相关", "关联页面", "相关页面", "参见", "相關"]),
    ("ja", &["関連", "関連項目"]),
    ("ko", &["관련 문서"]),
    ("ru", &["См. также"]),
    ("uk", &["Див. також"]),
    ("el", &["Δείτε επίσης"]),
    ("ar", &["انظر أيضًا"]),
    ("he", &["ראו גם"]),
    ("de", &["Siehe auch"]),
    ("es", &["Véase también"]),
    ("fr", &["Voir aussi"]),
    ("pt", &["Ver também"]),
    ("it", &["Voci correlate"]),
    ("nl", &["Zie ook"]),
    ("pl", &["Zobacz też"]),
    ("tr", &["Ayrıca bakınız"]),
    ("id", &["Lihat pula"]),
    ("cs", &["Související články"]),
    ("sv", &["Se även"]),
    ("da", &["Se også"]),
    ("no", &["Se også"]),
    ("fi", &["Katso myös"]),
];
const SAMPLE_BYTES: usize = 6000;
/// A page with fewer Latin letters is taken to be in its wiki's language.
const FEWEST_LETTERS: usize = 60;

impl<'a> Page<'a> {
    /// Its language, as a code such as `de`: what its `lang` or `language` says, else what the
    /// settings say, else that of its text.
    pub fn language(&self) -> &'a str {
        let named = ["lang", "language"]
            .into_iter()
            .flat_map(|key| self.properties().values(key));
        // `language: go` is about something else.
        let is_known = |code: &&str| {
            Language::with_code(code).is_some() || SCRIPTS.iter().any(|it| it.0 == *code)
        };
        (named
            .filter_map(|it| it.split(['-', '_']).next())
            .find(is_known))
        .or(self.wiki().options.style.language.as_deref())
        .or_else(|| of_text(*self))
        .unwrap_or_else(|| &self.wiki().style().language)
    }

    /// The level-2 heading for its related pages: the one that it has, else the one that pages in
    /// its language have.
    pub(crate) fn related_heading(&self) -> &'a str {
        let own = |page: Page<'a>, names: &[&str]| {
            let headings = page.headings().iter().filter(|it| it.level == 2);
            let mut texts = headings.map(|it| it.text.trim());
            texts.find(|text| {
                names
                    .iter()
                    .any(|it| it.to_lowercase() == text.to_lowercase())
            })
        };
        if let Some(own) = RELATED.iter().find_map(|(_, names)| own(*self, names)) {
            return own;
        }
        let language = self.language();
        let (_, names) = RELATED
            .iter()
            .find(|it| it.0 == language)
            .unwrap_or(&RELATED[0]);
        let pages = Vec::from_iter(
            self.wiki()
                .pages()
                .filter(|it| Visibility::Published.shows(*it)),
        );
        let used = sampled(&pages).filter_map(|page| own(page, names)).counts();
        let commonest = used
            .into_iter()
            .max_by_key(|(name, count)| (*count, Reverse(*name)));
        commonest.map_or(names[0], |it| it.0)
    }
}

pub(super) fn of_pages(pages: &[Page<'_>]) -> &'static str {
    let written = pages.iter().filter(|page| !page.body().0.is_empty());
    let counts = written.counts_by(|page| of_text(*page).unwrap_or(page.record().language.code()));
    let commonest = counts
        .into_iter()
        .max_by_key(|(code, count)| (*count, *code == "en", *code));
    commonest.map_or("en", |it| it.0)
}

/// None if it has too few letters to tell.
fn of_text(page: Page<'_>) -> Option<&'static str> {
    let body = page.body().0;
    let sample = &body[..body.floor_char_boundary(SAMPLE_BYTES)];
    let letters = Vec::from_iter(sample.chars().filter(|c| c.is_alphabetic()));
    // An ideograph says as much as several Latin letters, and technical prose borrows many of those.
    let is_common = |script: &RangeInclusive<char>| {
        let share = if *script.start() >= '\u{3040}' { 10 } else { 3 };
        letters.iter().filter(|c| script.contains(*c)).count() * share > letters.len()
    };
    match SCRIPTS.iter().find(|it| is_common(&it.1)) {
        Some(("ru", _)) if sample.contains(['ї', 'є', 'ґ']) => Some("uk"),
        Some((code, _)) => Some(code),
        None => (letters.len() >= FEWEST_LETTERS).then(|| page.record().language.code()),
    }
}
