//! `banister check`

use std::path::{Path, PathBuf};
use std::sync::Arc;

use banister::guard::{Decision, Stop};
use futures::TryStreamExt;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::checker::{Checker, Selection};
use super::exit::Usage;
use super::help::examples;
use super::output::Output;
use super::{Exit, Project, input};

/// Check a text with guardrails alone, and print it as it would go on
#[derive(clap::Args)]
#[command(after_help = examples(&[
    r#"banister check --guardrail pii "Call 415-555-0134""#,
    "git diff | banister check --guardrail secrets",
    "banister check --guardrail pii --jsonl texts.jsonl",
]))]
pub struct Args {
    /// The text [default: the standard input]
    text: Option<String>,

    #[command(flatten)]
    selection: Selection,

    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,

    /// Check each {"id", "text"} line of a file, and print a JSON line for each
    #[arg(long, value_name = "FILE", conflicts_with_all = ["text", "json"])]
    jsonl: Option<PathBuf>,
}

impl Args {
    pub async fn execute(self, project: &Project) -> anyhow::Result<Exit> {
        if let Some(path) = &self.jsonl {
            return check_lines(&self.selection.load(project).await?, path).await;
        }
        let text = input::given_or_stdin(self.text)?;
        let checked = self.selection.load(project).await?.check(&text).await;
        let mut output = Output::new();
        let written = if self.json {
            let mut object = checked.describe(json!({}), &text);
            object["guardrails"] = json!(checked.guardrails);
            output.json(&object)
        } else {
            checked.text().map_or(Ok(()), |text| output.line(text))
        };

        for report in checked.guardrails.iter().filter(|report| report.action == Decision::Monitor)
        {
            tracing::info!("{report}");
        }
        match checked.outcome {
            Ok(_) => Exit::Done.after(written),
            Err(Stop::Blocked(report)) => Exit::report_block(report).after(written),
            Err(stop) => Err(stop.into()),
        }
    }
}

#[derive(Deserialize)]
#[serde(try_from = "Map<String, Value>")]
struct Line {
    id: Option<Value>,
    text: String,
}

impl TryFrom<Map<String, Value>> for Line {
    type Error = String;

    fn try_from(mut fields: Map<String, Value>) -> Result<Self, String> {
        Ok(Self { id: input::take_field(&mut fields, "id")?, text: input::take_text(&mut fields)? })
    }
}

/// A bad line or a failed check does not stop the rest, but shows in the exit code.
async fn check_lines(checker: &Arc<Checker>, path: &Path) -> anyhow::Result<Exit> {
    let results = checker.map(
        input::json_lines(path)?,
        |checker, line: Result<(usize, Line), Usage>| async move {
            let (number, Line { id, text }) = line?;
            let checked = checker.check(&text).await;
            let object = checked.describe(json!({ "id": id.unwrap_or(number.into()) }), &text);
            let failure = checked.outcome.err().filter(|stop| !matches!(stop, Stop::Blocked(_)));
            Ok::<_, Usage>((
                format!("{object}\n"),
                failure.map(|stop| format!("line {number}: {stop}")),
            ))
        },
    );

    let (mut results, mut output, mut exit) = (std::pin::pin!(results), Output::new(), Exit::Done);
    while let Some(batch) = results.try_next().await? {
        let mut lines = String::new();
        for result in batch {
            let (line, fault) = match result {
                Ok((line, failure)) => (line, failure.map(|failure| (failure, Exit::Failed))),
                Err(usage) => (String::new(), Some((usage.0, Exit::Usage))),
            };
            lines.push_str(&line);
            if let Some((message, kind)) = fault {
                tracing::error!("{message}");
                exit = kind;
            }
        }
        output.write(&lines)?;
    }
    Ok(exit)
}
