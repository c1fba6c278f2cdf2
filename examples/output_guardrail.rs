//! A streamed answer passes through the bundled `pii` plugin, in its sandbox.

use std::sync::Arc;

use anyhow::Context;
use banister::deployment::bundled;
use banister::model::ScriptedModel;
use banister::sandbox::Sandbox;
use banister::{Agent, Event, Runner};
use futures::StreamExt;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let pii = Sandbox::new()?.load(bundled::plugin("pii").context("not bundled")?).await?;
    let script = r#"rule = [{ say = "Call the courier on 415-555-0134." }]"#;
    let agent = Agent::new("support", Arc::new(ScriptedModel::new(script.parse()?)))
        .output_guardrail(pii.guard().context("not a guardrail")?);

    let mut events = Runner::new(agent)?.run("Where is my order?").stream();
    while let Some(event) = events.next().await {
        match event {
            Event::Text(text) => print!("{text}"),
            Event::Done(outcome) => println!("\n{}", (*outcome)?.summary.guardrails[0]),
            _ => {}
        }
    }
    Ok(())
}
