//! Finds the lines in which a heading, a marker or an `@` means nothing.

use std::sync::LazyLock;

use regex::Regex;

use super::pattern;

/// How many lines the frontmatter takes. One that never closes is a rule, and takes none.
pub(super) fn frontmatter_lines(text: &str) -> usize {
    let mut lines = text.lines().map(str::trim_end);
    if lines.next() != Some("---") {
        return 0;
    }
    lines
        .position(|line| line == "---" || line == "...")
        .map_or(0, |inside| inside + 2)
}

static FENCE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(?<lead>[\s>]*(?:(?:[-*+]|[0-9]+[.)])\s+)?)(?<fence>`{3,}|~{3,})(?<info>.*)$")
});

/// The block that the lines so far have left open.
#[derive(Default)]
pub(super) enum Block {
    #[default]
    None,
    Comment,
    Code {
        fence: String,
        quoted: bool,
    },
}

impl Block {
    /// Moves past a line, and says whether it belongs to fenced code or a comment.
    pub(super) fn takes(&mut self, line: &str) -> bool {
        match self {
            // Code in a quotation ends with the quotation, closed or not.
            Self::Code { quoted: true, .. } if !line.trim_start().starts_with('>') => {
                *self = Self::None;
                return self.takes(line);
            }
            Self::Code { fence, quoted } => {
                let bare = line
                    .trim_start_matches(|c: char| c.is_whitespace() || *quoted && c == '>')
                    .trim_end();
                if bare.starts_with(fence.as_str()) && bare.chars().all(|c| fence.starts_with(c)) {
                    *self = Self::None;
                }
            }
            Self::Comment if line.contains("-->") => *self = Self::None,
            Self::Comment => {}
            Self::None if line.trim_start().starts_with("<!--") && !line.contains("-->") => {
                *self = Self::Comment;
            }
            Self::None => match FENCE.captures(line) {
                // More backticks on the line make it inline code.
                Some(found) if found["fence"].starts_with('~') || !found["info"].contains('`') => {
                    *self = Self::Code {
                        fence: found["fence"].to_owned(),
                        quoted: found["lead"].contains('>'),
                    };
                }
                _ => return false,
            },
        }
        true
    }
}
