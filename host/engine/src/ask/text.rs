//! Passages without the marks that only their own wiki can read. Pure.

/// A passage on one line, for a list of results.
pub fn snippet(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for word in readable(text).split_whitespace() {
        if !line.is_empty() {
            line.push(' ');
        }
        line.push_str(word);
    }
    line
}

/// Runs each heading into the line after it, and replaces `[[a|b]]` by `b` and `[[a]]` by `a`.
/// Code is left as it is.
pub(super) fn readable(text: &str) -> String {
    rewritten(text, |plain, heading| {
        push_unlinked(plain, heading);
        plain.push(' ');
    })
}

/// As [`readable`], but a heading is a paragraph in italics, unless it only repeats `title`.
pub(super) fn quotable(text: &str, title: &str) -> String {
    let text = rewritten(text, |plain, heading| {
        if heading != title {
            plain.push('*');
            push_unlinked(plain, heading);
            plain.push_str("*\n\n");
        }
    });
    text.trim_start_matches('\n').replace("*\n\n\n", "*\n\n")
}

fn rewritten(text: &str, push_heading: impl Fn(&mut String, &str)) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut in_fence = false;
    for line in text.lines() {
        let is_fence = ["```", "~~~"]
            .iter()
            .any(|fence| line.trim_start().starts_with(fence));
        if is_fence && plain.ends_with(' ') {
            plain.push('\n');
        }
        in_fence ^= is_fence;
        if in_fence || is_fence {
            plain.push_str(line);
        } else if let Some(heading) = heading_text(line) {
            push_heading(&mut plain, heading);
            continue;
        } else {
            push_unlinked(&mut plain, line);
        }
        plain.push('\n');
    }
    plain.truncate(plain.trim_end().len());
    plain
}

fn heading_text(line: &str) -> Option<&str> {
    let text = line.trim_start_matches('#');
    ((1..=6).contains(&(line.len() - text.len())) && text.starts_with(' ')).then(|| text.trim())
}

fn push_unlinked(plain: &mut String, line: &str) {
    for (turn, mut part) in line.split('`').enumerate() {
        if turn > 0 {
            plain.push('`');
        }
        while let Some((before, link, after)) = next_link(part).filter(|_| turn % 2 == 0) {
            plain.push_str(before);
            plain.push_str(link.rsplit('|').next().unwrap_or(link));
            part = after;
        }
        plain.push_str(part);
    }
}

fn next_link(text: &str) -> Option<(&str, &str, &str)> {
    let (before, rest) = text.split_once("[[")?;
    let (link, after) = rest.split_once("]]")?;
    Some((before, link, after))
}

/// The longest start of `text` with at most `chars` characters.
pub(super) fn cut(text: &str, chars: usize) -> &str {
    text.char_indices()
        .nth(chars)
        .map_or(text, |(end, _)| &text[..end])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_go_and_code_stays() {
        assert_eq!(
            snippet("## About\n[[x|oil]]  and [[fog]]"),
            "About oil and fog"
        );
        assert_eq!(
            readable("Use `a[[0]]`:\n```sh\n# [[ -d x ]]\n```"),
            "Use `a[[0]]`:\n```sh\n# [[ -d x ]]\n```"
        );
        assert_eq!(readable("#tag and [[open"), "#tag and [[open");
    }

    #[test]
    fn a_quoted_heading_stands_apart_and_the_title_goes() {
        assert_eq!(
            quotable("# Fog\n\n## Limits\n\nIt stops.", "Fog"),
            "*Limits*\n\nIt stops."
        );
    }
}
