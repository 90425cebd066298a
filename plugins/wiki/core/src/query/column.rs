//! Sorts and counts pages by one field.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::HashMap;

use itertools::Itertools;
use rayon::prelude::*;

use super::datum::{Meaning, are_numbers_dates};
use crate::Page;

/// The values that some pages have for a field. Most repeat, so each spelling is read only once.
struct Column<'a> {
    /// Each value as it was first written, in order of meaning.
    values: Vec<Cow<'a, str>>,
    /// For each value that a page has, the page's position and the value's, in order of page.
    cells: Vec<(usize, usize)>,
}

impl<'a> Column<'a> {
    fn of(pages: &[Page<'a>], key: &str) -> Self {
        let (mut numbers, mut spellings, mut cells) = (HashMap::new(), Vec::new(), Vec::new());
        let rows: Vec<_> = pages.par_iter().map(|page| page.values(key)).collect();
        for (page, values) in rows.into_iter().enumerate() {
            for value in values {
                let number = *numbers.entry(value).or_insert_with_key(|value| {
                    spellings.push(value.clone());
                    spellings.len() - 1
                });
                cells.push((page, number));
            }
        }
        let is_date = are_numbers_dates(spellings.par_iter());
        let meanings = spellings.par_iter().map(|it| Meaning::of(it, is_date));
        let mut ordered: Vec<_> = meanings.zip(0..spellings.len()).collect();
        ordered.par_sort_unstable();
        let (mut places, mut values) = (vec![0; spellings.len()], Vec::new());
        for same in ordered.chunk_by(|a, b| a.0 == b.0) {
            same.iter().for_each(|it| places[it.1] = values.len());
            values.push(std::mem::take(&mut spellings[same[0].1]));
        }
        cells.iter_mut().for_each(|it| it.1 = places[it.1]);
        Self { values, cells }
    }

    /// Those of each page that has any.
    fn rows(&self) -> impl Iterator<Item = &[(usize, usize)]> {
        self.cells.chunk_by(|a, b| a.0 == b.0)
    }
}

/// Sorts by the first value of each key in turn, from high to low if the key starts with `-`. Numbers
/// and dates come before words, and pages that lack a value come last either way.
pub fn sort(pages: &mut Vec<Page<'_>>, keys: &[&str]) {
    // Each sort keeps the order of the one before among its equals.
    for key in keys.iter().rev() {
        let column = Column::of(pages, key.trim_start_matches('-'));
        let mut ranks = vec![usize::MAX; pages.len()];
        for &(page, value) in column.rows().map(|row| &row[0]) {
            ranks[page] = if key.starts_with('-') {
                column.values.len() - value
            } else {
                value
            };
        }
        let ranked = ranks.into_iter().zip(pages.iter().copied());
        *pages = ranked.sorted_by_key(|it| it.0).map(|it| it.1).collect();
    }
}

/// How many pages have each value of a field, the commonest first. None counts those without one.
pub fn count(pages: &[Page<'_>], key: &str) -> Vec<(Option<String>, usize)> {
    let column = Column::of(pages, key);
    // With the last page that had it, since a page may have one value in two spellings.
    let mut counts = vec![(0, None); column.values.len()];
    for &(page, value) in &column.cells {
        let (count, last) = &mut counts[value];
        *count += usize::from(last.replace(page) != Some(page));
    }
    let lacking = Some((None, pages.len() - column.rows().count())).filter(|it| it.1 > 0);
    let having = column
        .values
        .iter()
        .zip(counts)
        .map(|(value, it)| (Some(value.to_string()), it.0));
    lacking
        .into_iter()
        .chain(having)
        .sorted_by_key(|it| Reverse(it.1))
        .collect()
}
