//! Gives a sheet's cells as Excel shows them.

use office_oxide::ir::{
    CellDataType, Element, InlineContent, Paragraph, Section, TableCell, TableRow, TextSpan,
};
use office_oxide::xlsx::XlsxDocument;
use office_oxide::xlsx::cell::{Cell, CellValue};
use ssfmt::{DateSystem, FormatOptions};

/// `office_oxide` cuts a sheet here.
const MOST_ROWS: usize = 10_000;

pub(super) fn mend(book: &XlsxDocument, section: &mut Section) {
    let mut sheets = book.worksheets.iter();
    let long =
        sheets.find(|it| Some(&it.name) == section.title.as_ref() && it.rows.len() > MOST_ROWS);
    let mut tables = section.elements.iter_mut().filter_map(|it| match it {
        Element::Table(table) => Some(table),
        _ => None,
    });
    let Some(table) = tables.next() else {
        return;
    };
    if let Some(sheet) = long {
        table.rows = sheet.rows.iter().map(|it| row(book, &it.cells)).collect();
        return;
    }
    for cell in [table]
        .into_iter()
        .chain(tables)
        .flat_map(|it| &mut it.rows)
        .flat_map(|it| &mut it.cells)
    {
        if let (Some(CellDataType::Number | CellDataType::Date), Some(number)) =
            (&cell.data_type, cell.raw_number)
            && let Some(text) = shown(
                book,
                number,
                cell.number_format_id,
                cell.number_format.as_deref(),
            )
        {
            cell.content = paragraph(text);
        }
    }
}

fn row(book: &XlsxDocument, cells: &[Cell]) -> TableRow {
    let mut row = TableRow::default();
    let empty = TableCell {
        col_span: 1,
        row_span: 1,
        ..TableCell::default()
    };
    for cell in cells
        .iter()
        .filter(|it| !matches!(it.value, CellValue::Empty))
    {
        let number = || match (&cell.value, book.styles.as_ref()?, cell.style_index?) {
            (CellValue::Number(number), styles, style) => shown(
                book,
                *number,
                styles.number_format_id_for(style),
                styles.number_format_for(style),
            ),
            _ => None,
        };
        let content = paragraph(number().unwrap_or_else(|| book.format_cell_value(cell)));
        row.cells.resize(
            row.cells.len().max(cell.reference.col as usize),
            empty.clone(),
        );
        row.cells.push(TableCell {
            content,
            ..empty.clone()
        });
    }
    row
}

/// `office_oxide` gives a time as a fraction, and an accountant's loss as a gain. None where its
/// text stands: for a number without a format, and for a date in the format of the reader's country.
fn shown(book: &XlsxDocument, number: f64, id: Option<u32>, code: Option<&str>) -> Option<String> {
    let id = id.filter(|id| ![0, 14, 22].contains(id))?;
    let code = code
        .or_else(|| ssfmt::format_code_from_id(id))
        .filter(|it| !it.eq_ignore_ascii_case("general"))?;
    let date_system = if book.workbook.date1904 {
        DateSystem::Date1904
    } else {
        DateSystem::Date1900
    };
    // Where a comma scales by a thousand, `ssfmt` cuts a whole number instead of rounding it.
    let scales = code
        .split(',')
        .skip(1)
        .any(|it| !it.starts_with(['#', '0', '?']));
    let text = ssfmt::format(
        if scales { number.next_up() } else { number },
        code,
        &FormatOptions {
            date_system,
            ..FormatOptions::default()
        },
    );
    Some(text.unwrap_or_else(|_| number.to_string()))
}

fn paragraph(text: String) -> Vec<Element> {
    let content = vec![InlineContent::Text(TextSpan::plain(text))];
    vec![Element::Paragraph(Paragraph {
        content,
        ..Paragraph::default()
    })]
}
