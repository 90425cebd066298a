//! Writes Markdown, holding back spaces, breaks and markers until some text needs them.

use std::mem::take;

use crate::MAX_TEXT;

/// Lists and quotes nested deeper than this are indented no further.
const MAX_INDENTS: usize = 12;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Gap {
    #[default]
    None,
    Space,
    Line,
    Paragraph,
}

/// Inline formatting. It wraps its text when it ends, so an empty element leaves no trace.
#[derive(Default)]
pub(super) struct Span {
    pub before: &'static str,
    pub after: &'static str,
    pub code: bool,
    pub link: Option<String>,
}

struct Indent {
    first: Option<String>,
    rest: String,
}

#[derive(Default)]
pub(super) struct Writer {
    out: String,
    gap: Gap,
    indents: Vec<Indent>,
    /// Each open span, and where its text starts once it has some.
    spans: Vec<(Span, Option<usize>)>,
    /// The level of the open heading, which has to stay on one line.
    heading: Option<usize>,
    mid_line: bool,
}

impl Writer {
    pub fn gap(&mut self, gap: Gap) {
        let fresh_item = self.indents.last().is_some_and(|i| i.first.is_some());
        if self.heading.is_some() {
            self.gap = self.gap.max(gap.min(Gap::Space));
        } else if !fresh_item {
            self.gap = self.gap.max(gap);
        }
    }

    /// Two breaks in a row are how old pages end a paragraph.
    pub fn line_break(&mut self) {
        self.gap(if self.gap == Gap::Line {
            Gap::Paragraph
        } else {
            Gap::Line
        });
    }

    pub fn heading(&mut self, level: Option<usize>) {
        self.heading = None;
        self.gap(Gap::Paragraph);
        self.heading = level;
    }

    pub fn indent(&mut self, first: String, rest: String) {
        let first = Some(first);
        self.indents.push(Indent { first, rest });
    }

    pub fn outdent(&mut self) {
        self.indents.pop();
    }

    pub fn open(&mut self, span: Span) {
        self.spans.push((span, None));
    }

    pub fn close(&mut self) {
        if let Some((span, Some(start))) = self.spans.pop() {
            wrap(&mut self.out, start, &span);
        }
    }

    pub fn is_raised(&self) -> bool {
        self.spans.iter().any(|(span, _)| span.before == "<sup>")
    }

    /// The open code span, within which Markdown has no other formatting.
    pub fn code_span(&mut self) -> Option<&mut Span> {
        let last = self.spans.last_mut();
        last.map(|(span, _)| span).filter(|span| span.code)
    }

    /// Running text, whose white space collapses.
    pub fn text(&mut self, text: &str) {
        for (index, word) in text.split(char::is_whitespace).enumerate() {
            if index > 0 {
                self.gap(Gap::Space);
            }
            if word.is_empty() {
                continue;
            }
            let starts_line = self.settle();
            // Prose must not pass for the headings and fences that the splitter goes by.
            let looks_marked = word.bytes().all(|byte| byte == b'#')
                || word.starts_with("```")
                || word.starts_with("~~~");
            if starts_line && looks_marked && self.spans.is_empty() {
                self.out.push('\\');
            }
            for (_, start) in &mut self.spans {
                start.get_or_insert(self.out.len());
            }
            self.out.push_str(word);
        }
    }

    /// Lines that are Markdown already.
    pub fn block(&mut self, markdown: &str) {
        self.gap(Gap::Paragraph);
        for line in markdown.lines() {
            if line.is_empty() {
                self.out.push('\n');
                self.blank_line();
            } else {
                self.settle();
                self.out.push_str(line);
            }
            self.gap(Gap::Line);
        }
        self.gap(Gap::Paragraph);
    }

    pub fn code_block(&mut self, language: &str, code: &str) {
        let code = code.trim_start_matches('\n').trim_end();
        if !code.is_empty() {
            let fence = "`".repeat((longest_backticks(code) + 1).max(3));
            self.block(&format!("{fence}{language}\n{code}\n{fence}"));
        }
    }

    pub fn finish(self) -> String {
        self.out
    }

    /// Writes the gap that is due, and says whether a line starts here.
    fn settle(&mut self) -> bool {
        let gap = take(&mut self.gap);
        if self.mid_line && gap < Gap::Line {
            if gap == Gap::Space {
                self.out.push(' ');
            }
            return false;
        }
        if self.mid_line {
            // Markdown spans end with their block, so each line is wrapped by itself.
            for (span, start) in self.spans.iter_mut().rev() {
                if let Some(start) = start.take() {
                    wrap(&mut self.out, start, span);
                    span.link = None;
                }
            }
            self.out.push('\n');
            if gap == Gap::Paragraph {
                self.blank_line();
                self.out.push('\n');
            }
        }
        self.mid_line = true;
        let depth = self.depth();
        for indent in &mut self.indents[..depth] {
            let first = indent.first.take();
            self.out.push_str(first.as_ref().unwrap_or(&indent.rest));
        }
        if let Some(innermost) = self.indents.last_mut() {
            innermost.first = None;
        }
        if let Some(level) = self.heading {
            self.out.push_str(&"#".repeat(level));
            self.out.push(' ');
        }
        true
    }

    /// A blank line keeps the marks of the quotes that go on past it.
    fn blank_line(&mut self) {
        let begun = self.indents[..self.depth()].iter();
        let begun = begun.take_while(|indent| indent.first.is_none());
        let marks: String = begun.map(|indent| indent.rest.as_str()).collect();
        self.out.push_str(marks.trim_end());
    }

    fn depth(&self) -> usize {
        // Indents can multiply the size of a text that is already bound to be refused.
        if self.out.len() > MAX_TEXT {
            return 0;
        }
        self.indents.len().min(MAX_INDENTS)
    }
}

fn wrap(out: &mut String, start: usize, span: &Span) {
    let mut text = out.split_off(start);
    if span.code {
        let ticks = "`".repeat(longest_backticks(&text) + 1);
        let pad = if ticks.len() > 1 { " " } else { "" };
        text = format!("{ticks}{pad}{text}{pad}{ticks}");
    }
    if let Some(target) = &span.link {
        text = format!("[{text}]({target})");
    }
    out.extend([span.before, &text, span.after]);
}

fn longest_backticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}
