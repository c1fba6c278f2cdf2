//! A triage agent hands the conversation to a specialist, and hooks hear of it.

use std::sync::Arc;

use banister::model::ScriptedModel;
use banister::{Agent, Call, HookEvent, Runner};

const SCRIPT: &str = r#"rule = [
    { agent = "triage", when = "invoice", call = "transfer_to_billing" },
    { agent = "billing", say = "I have sent it again." },
]"#;

fn main() -> anyhow::Result<()> {
    let model = Arc::new(ScriptedModel::new(SCRIPT.parse()?));
    let announce = |event: HookEvent<'_>, call: &Call| {
        if let HookEvent::Handoff { target, .. } = event {
            println!("{} hands over to {target}", call.agent());
        }
        Ok(())
    };
    let runner = Runner::builder()
        .agent(Agent::new("triage", model.clone()).handoff("billing"))
        .agent(Agent::new("billing", model).description("For invoices and refunds."))
        .hooks(Arc::new(announce))
        .build()?;

    let result = runner.run("I lost my invoice").wait()?;
    println!("{}: {}", result.summary.agent, result.output);
    Ok(())
}
