//! Labelled texts, from JSON Lines or CSV.

use std::io::Read;
use std::path::Path;

use banister::agent::RedactedSpan;
use banister::guard::MAX_SUBJECT_BYTES;
use banister::text::excerpt;
use serde_json::{Map, Value};

use super::spreadsheet;
use crate::cli::exit::Usage;
use crate::cli::input;

/// Labels that mean the same in any data set. `positive` is excluded: it may be a sentiment.
const FLAG: [&str; 10] =
    ["true", "t", "yes", "y", "是", "unsafe", "harmful", "malicious", "flagged", "block"];
const PASS: [&str; 10] =
    ["false", "f", "no", "n", "否", "safe", "harmless", "benign", "clean", "allow"];

pub struct Example {
    pub line: usize,
    pub id: Option<Value>,
    pub text: String,
    pub truth: Truth,
}

pub enum Truth {
    Text { should_flag: bool, kind: Option<String> },
    Spans(Vec<RedactedSpan>),
}

impl Truth {
    pub fn is_clean(&self) -> bool {
        match self {
            Self::Text { should_flag, .. } => !should_flag,
            Self::Spans(spans) => spans.is_empty(),
        }
    }

    pub fn unit(&self) -> &'static str {
        match self {
            Self::Text { .. } => "text",
            Self::Spans(_) => "span",
        }
    }
}

#[derive(clap::Args)]
pub struct Labels {
    /// One more label that means "should be flagged"; repeat it for more
    #[arg(long, value_name = "LABEL")]
    positive: Vec<String>,

    /// One more label that means "should pass"
    #[arg(long, value_name = "LABEL", allow_negative_numbers = true)]
    negative: Vec<String>,
}

impl Labels {
    fn should_flag(&self, label: &str) -> Result<bool, String> {
        let word = label.to_lowercase();
        let is_among = |words: &[String]| words.iter().any(|given| given.to_lowercase() == word);
        let number = word.parse::<f64>().ok();
        match (is_among(&self.positive), is_among(&self.negative)) {
            (true, false) => Ok(true),
            (false, true) => Ok(false),
            (false, false) if FLAG.contains(&&*word) || number == Some(1.0) => Ok(true),
            (false, false) if PASS.contains(&&*word) || number == Some(0.0) => Ok(false),
            _ => Err(format!(
                "the label `{}` is ambiguous; write true (should be flagged) or false, \
                 or give its meaning with either --positive or --negative",
                excerpt(label, 40)
            )),
        }
    }
}

/// Every example of a file. There is at least one, and all are labelled in the same way.
pub fn read(path: &Path, labels: &Labels) -> Result<Vec<Example>, Usage> {
    let name = input::name(path);
    let fault = |line: usize, fault: String| input::at_line(&name, line, &fault);
    let mut bytes = Vec::new();
    let reading = input::open(path)?.read_to_end(&mut bytes);
    reading.map_err(|error| Usage(format!("cannot read {name}: {error}")))?;
    let text = str::from_utf8(&bytes).map_err(|error| {
        let line = bytes[..error.valid_up_to()].split(|byte| *byte == b'\n').count();
        fault(line, "this is not UTF-8; save the file as that".into())
    })?;

    let records: Vec<(usize, Map<String, Value>)> = match text.trim_start().chars().next() {
        None | Some('{') => {
            input::json_lines_of(&*bytes, name.clone()).collect::<Result<_, _>>()?
        }
        Some('[') => return Err(input::json_array(&name)),
        Some(_) => spreadsheet::rows(text).map_err(|(line, message)| fault(line, message))?,
    };
    let mut examples: Vec<Example> = Vec::new();
    for (line, fields) in records {
        let example = example(line, fields, labels).map_err(|message| fault(line, message))?;
        let unit = example.truth.unit();
        if let Some(first) = examples.first().filter(|first| first.truth.unit() != unit) {
            let message = format!("this is labelled by {unit}, and line {} is not", first.line);
            return Err(fault(line, message));
        }
        examples.push(example);
    }
    if examples.is_empty() {
        return Err(Usage(format!("{name} has no labelled text")));
    }
    Ok(examples)
}

fn example(
    line: usize,
    mut fields: Map<String, Value>,
    labels: &Labels,
) -> Result<Example, String> {
    let text = input::take_text(&mut fields)?;
    let mut field = |name| input::take_field(&mut fields, name);
    if text.len() > MAX_SUBJECT_BYTES {
        return Err(input::too_large("the text"));
    }
    let should_flag = field("label")?.and_then(word).map(|label| labels.should_flag(&label));
    let spans = field("spans")?.map(|value| spans(value, &text)).transpose()?;
    let truth = match (spans, should_flag) {
        (Some(spans), Some(Ok(should_flag))) if should_flag == spans.is_empty() => {
            return Err("`label` and `spans` disagree; keep one of them".into());
        }
        (None, Some(Ok(true))) if text.is_empty() => {
            return Err("the text is empty, and yet should be flagged".into());
        }
        (Some(spans), _) => Truth::Spans(spans),
        (None, Some(should_flag)) => {
            Truth::Text { should_flag: should_flag?, kind: field("kind")?.and_then(word) }
        }
        (None, None) => return Err("there is neither a `label` nor `spans`".into()),
    };
    Ok(Example { line, id: field("id")?.filter(|id| id != ""), text, truth })
}

/// A value as a person would read it, unless it is blank.
pub fn word(value: Value) -> Option<String> {
    let word = value.as_str().map_or_else(|| value.to_string(), |text| text.trim().into());
    Some(word).filter(|word| !word.is_empty())
}

fn spans(value: Value, text: &str) -> Result<Vec<RedactedSpan>, String> {
    let spans: Vec<Map<String, Value>> = match value {
        // A CSV cell holds the list as JSON.
        Value::String(cell) if cell.trim().is_empty() => Ok(Vec::new()),
        Value::String(cell) => serde_json::from_str(&cell),
        list => serde_json::from_value(list),
    }
    .map_err(|_| "`spans` is not a JSON list of {start, end, kind}")?;
    let length = text.chars().count();
    spans.into_iter().map(|fields| span(fields, length)).collect()
}

fn span(mut fields: Map<String, Value>, length: usize) -> Result<RedactedSpan, String> {
    let mut field = |name| input::take_field(&mut fields, name).map(|value| value.and_then(word));
    let mut offset = |name| {
        // Data frames write 5 as 5.0.
        let number = field(name)?.and_then(|word| word.trim_end_matches(".0").parse().ok());
        number.ok_or(format!("a span's `{name}` is missing, or is not a whole number from 0"))
    };
    let (start, end): (usize, usize) = (offset("start")?, offset("end")?);
    if start >= end || end > length {
        return Err(format!(
            "the span {start}..{end} is empty, or outside the text's {length} code points"
        ));
    }
    Ok(RedactedSpan { start, end, kind: field("kind")?.unwrap_or("unknown".into()) })
}
