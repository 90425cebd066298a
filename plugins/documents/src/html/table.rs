//! Gathers a table's cells and writes them as a Markdown table.

use super::writer::Writer;
use crate::MAX_TEXT;

/// Spans are honoured only this far, so that one tag cannot ask for endless empty cells.
const SPANNED_COLUMNS: usize = 32;

#[derive(Default)]
pub(super) struct Table {
    /// Whether it arranges the page rather than holds data, so that its cells are plain blocks.
    pub is_layout: bool,
    /// The cells of each row, each with its column.
    rows: Vec<Vec<(usize, String)>>,
    column: usize,
    bytes: usize,
    /// For each column, how many rows are filled by the cells so far.
    filled: [usize; SPANNED_COLUMNS],
}

impl Table {
    pub fn row(&mut self) {
        self.rows.push(Vec::new());
        self.column = 0;
    }

    pub fn cell(&mut self, text: String, columns: usize, rows: usize) {
        if self.rows.is_empty() {
            self.row();
        }
        let row = self.rows.len() - 1;
        while self.filled.get(self.column).is_some_and(|&to| to > row) {
            self.column += 1;
        }
        let start = self.column;
        let end = start.saturating_add(columns).min(SPANNED_COLUMNS);
        self.column = end.max(start + 1);
        for filled in self.filled.iter_mut().take(end).skip(start) {
            *filled = row.saturating_add(rows);
        }
        // Past the limit the page is bound to be refused, so more cells would only take memory.
        if !text.is_empty() && self.bytes <= MAX_TEXT {
            self.bytes += text.len();
            self.rows[row].push((start, text));
        }
    }

    pub fn write(mut self, writer: &mut Writer) {
        self.rows.retain(|row| !row.is_empty());
        let cells = || self.rows.iter().flatten();
        if self.is_layout || self.rows.iter().all(|row| row.len() == 1) {
            cells().for_each(|(_, text)| writer.block(text));
            return;
        }
        let width = cells().map(|(column, _)| column + 1).max().unwrap_or(0);
        let mut out = String::new();
        for (index, row) in self.rows.iter().enumerate() {
            let mut next = 0;
            out.push('|');
            for (column, text) in row {
                let lines: Vec<_> = text.lines().filter(|line| !line.is_empty()).collect();
                out.push_str(&" |".repeat(column - next));
                out.extend([" ", &lines.join("<br>").replace('|', "\\|"), " |"]);
                next = column + 1;
            }
            // Only the header has to be full: Markdown pads the other rows.
            if index == 0 {
                out.extend([&" |".repeat(width - next), "\n|", &" --- |".repeat(width)]);
            }
            out.push('\n');
        }
        writer.block(&out);
    }
}
