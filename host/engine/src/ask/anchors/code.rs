//! Tells an answer's code from its prose, line by line. Pure.

#[derive(Default)]
pub(super) struct CodeLines {
    /// The marks that opened the current block of code.
    pub fence: Option<String>,
    in_paragraph: bool,
    in_list: bool,
}

impl CodeLines {
    /// Whether a line is code. None until more of it has come.
    pub fn classify(&mut self, line: &str, is_whole: bool) -> Option<bool> {
        let bare = line.trim_start_matches([' ', '\t', '>']);
        let content = after_marker(bare).unwrap_or(bare);
        let may_be_fence = content.starts_with("```") || content.starts_with("~~~");
        if !is_whole && (content.len() < 6 || may_be_fence || bare.trim_start().is_empty()) {
            return None;
        }
        let mark = content
            .chars()
            .next()
            .filter(|c| matches!(c, '`' | '~'))
            .unwrap_or('`');
        let (run, rest) = content.split_at(content.len() - content.trim_start_matches(mark).len());
        if let Some(fence) = &self.fence {
            let closes = run.starts_with(fence) && rest.trim().is_empty();
            self.fence.take_if(|_| closes);
            return Some(true);
        } else if run.len() >= 3 && !rest.contains('`') {
            self.fence = Some(run.into());
            return Some(true);
        }
        let (is_blank, is_indented) = (
            is_whole && bare.trim().is_empty(),
            line.starts_with("    ") || line.starts_with('\t'),
        );
        let is_code = is_indented && !self.in_paragraph && !self.in_list;
        if !is_blank && !line.starts_with([' ', '\t']) {
            let number = bare
                .len()
                .min(3)
                .min(bare.len() - bare.trim_start_matches(|c: char| c.is_ascii_digit()).len());
            self.in_list =
                content.len() < bare.len() || number > 0 && bare[number..].starts_with(['.', ')']);
        }
        self.in_paragraph = !is_blank && !is_code;
        Some(is_code)
    }
}

/// What follows the bullet or number of a list item.
pub fn after_marker(line: &str) -> Option<&str> {
    let rest = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = match line.len() - rest.len() {
        0 => rest.strip_prefix(['-', '*', '+']),
        1..=3 => rest.strip_prefix(['.', ')']),
        _ => None,
    };
    Some(rest?.strip_prefix(' ')?.trim_start_matches(' '))
}

/// The end of the code span that opens with `run` backticks.
pub(super) fn code_span(line: &str, run: usize) -> Option<usize> {
    let mut at = run;
    loop {
        let start = at + line[at..].find('`')?;
        at = line.len() - line[start..].trim_start_matches('`').len();
        if at - start == run {
            return Some(at);
        }
    }
}
