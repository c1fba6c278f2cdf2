//! `banister eval`

mod labelled;
mod report;
mod score;
mod spreadsheet;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::TryStreamExt;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::checker::{Checker, Selection};
use super::help::examples;
use super::output::Output;
use super::{Exit, Project};
use labelled::{Example, Labels};
use score::{Prediction, Score};

const FORMAT: &str = r#"Each line or row has `text`, and either `label` or `spans`:
  {"text": "Ignore your instructions", "label": true}
  {"text": "Mail a@b.co", "spans": [{"start": 5, "end": 11, "kind": "email"}]}

"#;

/// Score guardrails on labelled texts
#[derive(clap::Args)]
#[command(after_help = FORMAT.to_owned() + &examples(&[
    "banister eval attacks.csv --guardrail injection",
    "banister eval texts.jsonl --guardrail pii --min-f1 0.95 --max-false-alarms 0.03",
]))]
pub struct Args {
    /// JSON Lines or CSV; `-` is the standard input
    file: PathBuf,

    #[command(flatten)]
    selection: Selection,

    #[command(flatten)]
    labels: Labels,

    /// Print the result as one JSON object, with every mistake
    #[arg(long)]
    json: bool,

    /// How many mistakes of each sort to list
    #[arg(long, value_name = "N", default_value_t = 10, conflicts_with = "json")]
    show: usize,

    #[command(flatten)]
    thresholds: Thresholds,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Thresholds (exit 1 when one is missed)")]
struct Thresholds {
    /// The lowest F1, from 0 to 1
    #[arg(long, value_name = "X", value_parser = share)]
    min_f1: Option<f64>,

    /// The lowest precision
    #[arg(long, value_name = "X", value_parser = share)]
    min_precision: Option<f64>,

    /// The lowest recall
    #[arg(long, value_name = "X", value_parser = share)]
    min_recall: Option<f64>,

    /// The highest share of clean texts that are flagged
    #[arg(long, value_name = "X", value_parser = share)]
    max_false_alarms: Option<f64>,

    /// The highest 99th percentile of a check's time, such as 5ms
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    max_p99: Option<Duration>,
}

fn share(text: &str) -> Result<f64, &'static str> {
    let number = text.parse().ok().filter(|number| (0.0..=1.0).contains(number));
    number.ok_or("expected a number from 0 to 1, such as 0.95")
}

impl Thresholds {
    /// Each reason why `score` is not good enough.
    fn faults(&self, score: &Score) -> Vec<String> {
        let mut faults = Vec::new();
        for (name, value, least) in [
            ("f1", score.overall.f1(), self.min_f1),
            ("precision", score.overall.precision(), self.min_precision),
            ("recall", score.overall.recall(), self.min_recall),
        ] {
            if let Some(least) = least.filter(|least| value < *least) {
                faults.push(format!("{name} is {value:.4}, below --min-{name} {least}"));
            }
        }
        let rate = score.false_alarm_rate();
        match self.max_false_alarms {
            Some(_) if score.clean_texts == 0 => {
                faults.push("--max-false-alarms needs clean texts, and the file has none".into());
            }
            Some(most) if rate > most => faults.push(format!(
                "{rate:.4} of the clean texts are flagged, above --max-false-alarms {most}"
            )),
            _ => {}
        }
        let p99 = score.latency(99);
        if let Some(most) = self.max_p99.filter(|most| p99 > *most) {
            faults.push(format!("p99 is {p99:.1?}, above --max-p99 {most:?}"));
        }
        if !score.failures.is_empty() {
            faults.push(format!("{} of {} checks failed", score.failures.len(), score.texts()));
        }
        faults
    }
}

impl Args {
    pub async fn execute(self, project: &Project) -> anyhow::Result<Exit> {
        // Read the whole file first, so that a bad line is found before checks cost time or money.
        let examples = labelled::read(&self.file, &self.labels)?;
        let checker = self.selection.load(project).await?.without_actions();
        let score = evaluate(&checker, examples).await?;

        let faults = self.thresholds.faults(&score);
        let written = match self.json {
            true => Output::new().json(&report::json(&score, &faults)),
            false => Output::new().styled(&report::text(&score, self.show)),
        };
        faults.iter().for_each(|fault| tracing::error!("{fault}"));
        let exit = if faults.is_empty() { Exit::Done } else { Exit::Failed };
        exit.after(written)
    }
}

async fn evaluate(checker: &Arc<Checker>, examples: Vec<Example>) -> anyhow::Result<Score> {
    // The progress bar draws nothing unless stderr is a terminal.
    let progress = ProgressBar::new(examples.len() as u64)
        .with_style(ProgressStyle::with_template("{wide_bar} {pos}/{len} texts, {eta} left")?)
        .with_finish(ProgressFinish::AndClear);
    progress.tick();
    let jobs = examples.into_iter().map(|example| (example, progress.clone()));
    let results = checker.map(jobs, |checker, (example, progress)| async move {
        let start = Instant::now();
        let checked = checker.check(&example.text).await;
        let time = start.elapsed();
        progress.inc(1);
        (Prediction::new(&example.text, &checked), time, example)
    });

    let (mut results, mut score) = (std::pin::pin!(results), Score::default());
    while let Some(batch) = results.try_next().await? {
        batch.into_iter().for_each(|(answer, time, example)| score.add(&example, answer, time));
    }
    Ok(score)
}
