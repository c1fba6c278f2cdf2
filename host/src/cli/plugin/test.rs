//! `banister plugin test`

use std::path::PathBuf;

use banister::authoring::{CASES_FILE, CaseResult, TestRunner};
use banister::text::printable;
use bytesize::ByteSize;

use crate::cli::help::examples;
use crate::cli::output::Output;
use crate::cli::style::{ALARM, GOOD};
use crate::cli::{Exit, Project};

/// Run a file of cases against a plugin, in the real sandbox
#[derive(clap::Args)]
#[command(after_help = examples(&[
    "banister plugin test",
    "banister plugin test more-cases.toml",
]))]
pub struct Args {
    /// The cases
    #[arg(default_value = CASES_FILE)]
    file: PathBuf,
}

impl Args {
    pub async fn execute(self, project: &Project) -> anyhow::Result<Exit> {
        let mut tests = TestRunner::load(&project.config_or_empty()?, &self.file).await?;
        let (mut output, mut failed) = (Output::new(), 0);
        for index in 0..tests.len() {
            let result = tests.run(index).await?;
            failed += usize::from(!result.faults.is_empty());
            output.styled(&present(&result))?;
        }
        output.line(&format!("\n{} passed, {failed} failed", tests.len() - failed))?;
        Ok(if failed == 0 { Exit::Done } else { Exit::Failed })
    }
}

fn present(result: &CaseResult) -> String {
    let CaseResult { name, verdict, faults, call, time_limit, memory_limit, .. } = result;
    let passed = faults.is_empty();
    let mut text = format!("{name}: {verdict}");
    if let Some(call) = call {
        let (used, limit) = (ByteSize(call.memory), ByteSize(*memory_limit));
        let streamed = if result.was_streamed && passed { ", the same when streamed" } else { "" };
        text += &format!(" ({:.1?} of {time_limit:?}, {used} of {limit}{streamed})", call.elapsed);
    }
    let mut detail = |label: &str, lines: &str| {
        lines.lines().for_each(|line| text += format!("\n     {label}{line}").trim_end());
    };
    result.info.iter().for_each(|info| detail("info: ", &info.to_string()));
    if let Some(call) = call {
        call.denials.iter().for_each(|denial| detail("denied: ", &denial.to_string()));
        detail("printed: ", &call.printed);
        call.error.iter().filter(|_| call.crashed && !passed).for_each(|crash| detail("", crash));
    }
    faults.iter().for_each(|fault| detail("", fault));
    let (style, mark) = if passed { (GOOD, "ok  ") } else { (ALARM, "FAIL") };
    format!("{style}{mark}{style:#} {}\n", printable(&text))
}
