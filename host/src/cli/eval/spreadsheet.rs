//! CSV as spreadsheets save it: with any common delimiter, a title, and empty rows.

use csv::{ReaderBuilder, StringRecord};
use serde_json::{Map, Value};

const DELIMITERS: [u8; 4] = *b",;\t|";
/// The most rows allowed above the header.
const MOST_TITLE_ROWS: usize = 20;
/// A sentinel last row that detects an unclosed quote, which `csv` lets swallow the rest of a file.
const END: &str = "\0end";

type Row = (usize, Map<String, Value>);

/// Each row below the header, with its line, keyed by the header's names. A fault has its line too.
pub fn rows(text: &str) -> Result<Vec<Row>, (usize, String)> {
    let text = format!("{text}\n{END}");
    let with_header = |delimiter| {
        let mut records = records(&text, delimiter);
        let (line, header) = records.by_ref().take(MOST_TITLE_ROWS + 1).find(is_header)?;
        Some((line, header, records))
    };
    let no_header = "expected a JSON object, or a header with `text` and either `label` or `spans`";
    let (mut last_line, header, records) =
        DELIMITERS.into_iter().find_map(with_header).ok_or((1, no_header.into()))?;

    let mut rows = Vec::new();
    let mut records = records.peekable();
    while let Some((line, record)) = records.next() {
        last_line = line;
        if records.peek().is_none() {
            if record == vec![END] {
                return Ok(rows);
            }
            break;
        }
        if !record.iter().skip(header.len()).all(is_blank) {
            let fault = "there are more cells than columns; quote a text that holds the delimiter";
            return Err((line, fault.into()));
        }
        let mut fields = Map::new();
        for (column, name) in header.iter().enumerate().filter(|(_, name)| !is_blank(name)) {
            if fields.insert(name.into(), record.get(column).unwrap_or("").into()).is_some() {
                return Err((line, format!("two columns are named `{name}`")));
            }
        }
        rows.push((line, fields));
    }
    Err((last_line, "a quote is opened and never closed".into()))
}

fn is_blank(cell: &str) -> bool {
    cell.trim().is_empty()
}

fn is_header((_, record): &(usize, StringRecord)) -> bool {
    let has = |name| record.iter().any(|cell| cell.trim().eq_ignore_ascii_case(name));
    has("text") && (has("label") || has("spans"))
}

/// The records that are not blank, each with the line that it starts on.
fn records(text: &str, delimiter: u8) -> impl Iterator<Item = (usize, StringRecord)> {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true);
    let records = builder.from_reader(text.as_bytes()).into_records();
    // Count lines here: the reader's position is where the last record ended, before any blank
    // lines.
    let (mut counted, mut line) = (0, 1);
    let numbered = records.map(move |record| {
        let record = record.expect("UTF-8 in memory, in rows of any length, always parses");
        let after_last = record.position().map_or(0, |position| position.byte() as usize);
        let start = text.len() - text[after_last..].trim_start_matches(['\r', '\n']).len();
        let passed = &text[counted..start];
        line += passed.matches(['\r', '\n']).count() - passed.matches("\r\n").count();
        counted = start;
        (line, record)
    });
    numbered.filter(|(_, record)| !record.iter().all(is_blank))
}
