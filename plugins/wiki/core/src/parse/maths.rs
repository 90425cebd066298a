//! Tells a formula from the words between two prices, or between two escaped brackets.

use std::ops::Range;

use super::markdown::covers;

/// It keeps a page full of `\(` from taking quadratic time.
const LONGEST_BRACKETED: usize = 4096;

/// The formulas between `\(` and `\)`, or `\[` and `\]`. Markdown escapes plain brackets in the same way.
pub(super) fn bracketed(text: &str, verbatim: &[Range<usize>]) -> Vec<Range<usize>> {
    let formula = |start: usize| {
        let rest = &text[start..text.floor_char_boundary(start + LONGEST_BRACKETED)];
        let is_inline = rest.starts_with("\\(");
        if !is_inline && !rest.starts_with("\\[") || text[..start].ends_with('\\') {
            return None;
        }
        let (inner, _) = rest[2..].split_once(if is_inline { "\\)" } else { "\\]" })?;
        let end = start + inner.len() + 4;
        let is_tex = inner
            .replace("\\_", "")
            .replace("\\*", "")
            .contains(['\\', '^', '_', '{', '=']);
        let has_word = inner
            .split(|c: char| !c.is_alphabetic())
            .any(|it| it.len() >= 3);
        let is_apart =
            !inner.contains("\n\n") && !covers(verbatim, start) && !covers(verbatim, end - 1);
        (is_apart && (is_tex || is_inline && !has_word)).then_some(start..end)
    };
    text.match_indices('\\')
        .filter_map(|it| formula(it.0))
        .collect()
}

/// Whether `text[range]`, which starts and ends with one or two dollar signs, is a formula.
pub(super) fn is_formula(text: &str, range: Range<usize>) -> bool {
    let (before, after) = (&text[..range.start], &text[range.end..]);
    let is_display = text[range.clone()].starts_with("$$");
    let inner = text[range].trim_matches('$');
    let is_digit = |c: char| c.is_ascii_digit();
    // Pandoc's rule: the second sign starts an amount.
    if !is_display
        && after
            .strip_prefix('.')
            .unwrap_or(after)
            .starts_with(is_digit)
    {
        return false;
    }
    // A link's name may hold any mark.
    let mut depth = 0_usize;
    let unbracketed: String = inner
        .chars()
        .filter(|&c| {
            let outer = depth;
            match c {
                '[' => depth += 1,
                ']' => depth = depth.saturating_sub(1),
                _ => {}
            }
            outer == 0 && depth == 0
        })
        .collect();
    let stands_alone = is_display && (before.is_empty() || before.ends_with('\n'));
    let is_tex = unbracketed.contains(['\\', '^', '{', '=']) && !unbracketed.contains("=\"");
    if stands_alone || is_tex || unbracketed.trim().is_empty() {
        return true;
    }
    let has_word = |text: &str| {
        text.split(|c: char| !c.is_alphabetic())
            .any(|word| word.len() >= 3)
    };
    let is_sentence = unbracketed.contains(|c: char| c.is_whitespace() || "|/，、。".contains(c));
    let is_computed =
        unbracketed.contains(['+', '_']) && !unbracketed.contains(", ") && !has_word(&unbracketed);
    // The first sign ends an amount, or the second starts a name such as `$PATH`.
    let is_glued =
        before.ends_with(is_digit) || after.starts_with(|c: char| c.is_ascii_uppercase());
    let has_link = ["[[", "](", "=\""].iter().any(|it| inner.contains(it));
    !(has_link && (is_glued || has_word(inner) && is_sentence && !is_computed))
}
