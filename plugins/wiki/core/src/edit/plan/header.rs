//! Where a page's fields end and its body starts, in whichever form the fields are written.

use super::working_copy::WorkingCopy;
use crate::Layout;
use crate::edit::error::{Code, Result, refuse};

impl WorkingCopy<'_> {
    /// Where a page's own words start: after its fields, and the blank lines that follow them.
    pub fn body_start(&mut self, path: &str) -> Result<usize> {
        let after_yaml = self.parse(path)?.frontmatter.body_start;
        let start = self.other_header(path)?.unwrap_or(after_yaml);
        let lines = self.open(path)?.text[start..].split_inclusive('\n');
        let blank = lines.take_while(|line| line.trim().is_empty() && line.ends_with('\n'));
        Ok(start + blank.map(str::len).sum::<usize>())
    }

    /// The end of fields that are not YAML, if the page starts with some. Refuses a page whose lines
    /// cannot be told apart.
    pub fn other_header(&mut self, path: &str) -> Result<Option<usize>> {
        let (layout, shown) = (self.syntax().layout, self.shown(path));
        let whole = &self.open(path)?.text;
        if whole.contains('\r') && !whole.contains('\n') {
            return refuse(
                Code::UnsafeEdit,
                format!("{shown} ends its lines with CR alone; save it with LF or CRLF"),
            );
        }
        let text = whole.trim_start_matches('\u{feff}');
        let lines: Vec<_> = text.split_inclusive('\n').collect();
        let is_fence = |line: &&str| line.trim_end() == "+++";
        let count = if lines.first().is_some_and(is_fence) {
            lines[1..].iter().position(is_fence).map_or(0, |at| at + 2)
        } else {
            // As the reader finds them, or a new body could take a draft's mark with it.
            let blank = lines
                .iter()
                .take_while(|line| ["", "-"].contains(&line.trim()))
                .count();
            let is_property =
                |line: &&&str| layout == Layout::Logseq && crate::parse::property(line).is_some();
            match lines[blank..].iter().take_while(is_property).count() {
                0 => 0,
                properties => blank + properties,
            }
        };
        let rest: usize = lines[count..].iter().map(|line| line.len()).sum();
        Ok((count > 0).then_some(whole.len() - rest))
    }
}
