//! Rows in aligned columns.

use anstyle::Style;
use banister::text::excerpt;

use super::style::HEADING;

/// A table for `Output::styled`. `style` colours a cell by its column's heading and its text.
pub fn render<const COLUMNS: usize>(
    headings: [&str; COLUMNS],
    rows: impl IntoIterator<Item = [String; COLUMNS]>,
    style: impl Fn(&str, &str) -> Option<Style>,
) -> String {
    let printable = rows.into_iter().map(|row| row.map(|cell| excerpt(&cell, usize::MAX)));
    let rows = Vec::from_iter([headings.map(String::from)].into_iter().chain(printable));
    let mut widths: [usize; COLUMNS] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].chars().count()).max().unwrap_or_default()
    });
    // Do not pad the last column, so that no line ends in spaces.
    widths[COLUMNS - 1] = 0;
    let line = |(number, row): (usize, &[String; COLUMNS])| {
        let cells = row.iter().zip(headings).zip(widths).map(|((cell, heading), width)| {
            let style =
                if number == 0 { HEADING } else { style(heading, cell).unwrap_or_default() };
            let padding = " ".repeat(width.saturating_sub(cell.chars().count()));
            format!("{style}{cell}{style:#}{padding}")
        });
        Vec::from_iter(cells).join("  ") + "\n"
    };
    rows.iter().enumerate().map(line).collect()
}
