//! Guardrails for every run of every agent, and one more for a single run.

use std::sync::Arc;

use banister::guard::{Finding, Guard, Stage, Subject, Verdict};
use banister::model::{Script, ScriptedModel};
use banister::{Agent, Runner};

fn main() -> anyhow::Result<()> {
    let codename = Guard::new("codename", |subject: &Subject| {
        let places = subject.text.match_indices("Orchid");
        Verdict::redact(places.map(|(at, word)| Finding::new(at..at + word.len(), "CODENAME")))
    });
    let model = Arc::new(ScriptedModel::new(Script::default()));
    let runner = Runner::builder()
        .agent(Agent::new("support", model.clone()))
        .agent(Agent::new("sales", model))
        .guardrail(Stage::Input, codename.confidential())
        .build()?;
    println!("{}", runner.run("When does Orchid ship?").agent("sales").wait()?.output);

    let brief =
        Guard::new("brief", |subject: &Subject| Verdict::tripwire_if(subject.text.len() > 10));
    if let Err(error) = runner.run("Tell me everything").guardrail(Stage::Output, brief).wait() {
        println!("{error}");
    }
    Ok(())
}
