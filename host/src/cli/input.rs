//! What users hand to a command: text from files and stdin, and the JSON in it.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Read};
use std::path::Path;

use banister::guard::MAX_SUBJECT_BYTES;
use banister::text::decoded;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::exit::Usage;

/// A file's text as a stream. `-` is stdin.
pub fn open(path: &Path) -> Result<Box<dyn Read + Send>, Usage> {
    if path == "-" {
        return Ok(Box::new(decoded(io::stdin())));
    }
    let file = File::open(path)
        .map_err(|error| Usage(format!("cannot read {}: {error}", path.display())))?;
    Ok(Box::new(decoded(file)))
}

/// A file's name for error messages.
pub fn name(path: &Path) -> String {
    if path == "-" { "the standard input".into() } else { path.display().to_string() }
}

/// A file's text, unless it is more than one check may read.
pub fn read(path: &Path) -> Result<String, Usage> {
    let name = name(path);
    let mut bytes = Vec::new();
    let reading = open(path)?.take(MAX_SUBJECT_BYTES as u64 + 1).read_to_end(&mut bytes);
    reading.map_err(|error| Usage(format!("cannot read {name}: {error}")))?;
    if bytes.len() > MAX_SUBJECT_BYTES {
        return Err(Usage(too_large(&name)));
    }
    String::from_utf8(bytes).map_err(|error| {
        Usage(format!(
            "{name} is not UTF-8 (at byte {}); save it as that",
            error.utf8_error().valid_up_to()
        ))
    })
}

/// The text that was given as an argument, or else stdin's.
pub fn given_or_stdin(text: Option<String>) -> Result<String, Usage> {
    text.map(Ok).unwrap_or_else(|| {
        if io::stdin().is_terminal() {
            tracing::info!("type the text, then Ctrl-D");
        }
        read("-".as_ref())
    })
}

/// A JSON error's message, without the input that serde would quote: no guardrail has checked it.
pub fn json_fault(error: &serde_json::Error) -> String {
    let message = error.to_string();
    match message.split_once(", expected ") {
        Some((_, expected)) if error.is_data() => format!("expected {expected}"),
        _ => message,
    }
}

/// A file's lines that are not blank, each with its number, parsed as JSON. A fault names its line.
pub fn json_lines<T: DeserializeOwned>(
    path: &Path,
) -> Result<impl Iterator<Item = Result<(usize, T), Usage>> + use<T>, Usage> {
    let (mut text, name) = (BufReader::new(open(path)?), name(path));
    if text.fill_buf().is_ok_and(|start| start.trim_ascii_start().starts_with(b"[")) {
        return Err(json_array(&name));
    }
    Ok(json_lines_of(text, name))
}

/// Says that the file `name` is JSON, but not in lines.
pub fn json_array(name: &str) -> Usage {
    Usage(format!("{name} is a JSON array; write one object a line"))
}

/// Like [`json_lines`], for the text of the file `name`.
pub fn json_lines_of<T: DeserializeOwned, R: Read>(
    text: R,
    name: String,
) -> impl Iterator<Item = Result<(usize, T), Usage>> {
    // A JSON escape takes up to six bytes for one byte of text.
    lines(text, name, 6 * MAX_SUBJECT_BYTES, |line| {
        serde_json::from_slice(line.trim_ascii_end())
            .map_err(|error| json_fault(&error).replace("at line 1 column", "at column"))
    })
}

/// The lines of the file `name` that are not blank, each with its number, as `parse` reads them. A
/// line over `longest` bytes yields an error, and ends the iteration.
pub fn lines<T>(
    text: impl Read,
    name: String,
    longest: usize,
    parse: impl Fn(&[u8]) -> Result<T, String>,
) -> impl Iterator<Item = Result<(usize, T), Usage>> {
    let mut reader = BufReader::new(text);
    let (mut line, mut number, mut is_broken) = (Vec::new(), 0, false);
    std::iter::from_fn(move || {
        while !is_broken {
            line.clear();
            number += 1;
            let fault = match reader.by_ref().take(longest as u64 + 1).read_until(b'\n', &mut line)
            {
                Ok(0) => break,
                Ok(length) if length > longest => {
                    is_broken = true;
                    too_large("the text")
                }
                Ok(_) if line.trim_ascii().is_empty() => continue,
                Ok(_) => match parse(&line) {
                    Ok(parsed) => return Some(Ok((number, parsed))),
                    Err(fault) => fault,
                },
                Err(error) => {
                    is_broken = true;
                    error.to_string()
                }
            };
            return Some(Err(at_line(&name, number, &fault)));
        }
        None
    })
}

/// A fault in a line of the file `name`.
pub fn at_line(name: &str, number: usize, fault: &str) -> Usage {
    Usage(format!("{name}, line {number}: {fault}"))
}

/// Says that `what` is more than one check may read.
pub fn too_large(what: &str) -> String {
    format!("{what} is over the limit of {} MiB", MAX_SUBJECT_BYTES >> 20)
}

/// An option's value that is a JSON object.
pub fn json_object(text: &str) -> serde_json::Result<Map<String, Value>> {
    serde_json::from_str(text)
}

/// Takes a record's field, ignoring case and spaces around its name. Null counts as missing.
pub fn take_field(fields: &mut Map<String, Value>, name: &str) -> Result<Option<Value>, String> {
    let mut named = fields.iter_mut().filter(|(key, _)| key.trim().eq_ignore_ascii_case(name));
    let value = named.next().map(|(_, value)| value.take());
    match named.next() {
        Some(_) => Err(format!("two fields are named `{name}`")),
        None => Ok(value.filter(|value| !value.is_null())),
    }
}

/// Takes a record's `text`.
pub fn take_text(fields: &mut Map<String, Value>) -> Result<String, String> {
    match take_field(fields, "text")? {
        Some(Value::String(text)) => Ok(text),
        Some(_) => Err("`text` is not a string".into()),
        None => Err("`text` is missing or null".into()),
    }
}
