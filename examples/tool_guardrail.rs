//! A guardrail on one tool's arguments. The model reads its rejection, and the run goes on.

use std::sync::Arc;

use banister::guard::{Guard, GuardedTool, Verdict};
use banister::model::ScriptedModel;
use banister::{Agent, Runner, tool};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
struct Refund {
    /// The amount, in euros.
    euros: u32,
}

fn main() -> anyhow::Result<()> {
    let refund = tool::function("refund", "Refunds the customer.", async |Refund { euros }, _| {
        Ok(format!("Refunded {euros} euros."))
    });
    let cap = Guard::from_async("cap", async |subject, _| {
        let arguments = subject.payload.map(|payload| payload.to_json()).unwrap_or_default();
        let Refund { euros } = serde_json::from_str(&arguments)?;
        Ok(if euros > 100 {
            Verdict::reject("A person must approve that.")
        } else {
            Verdict::allow()
        })
    });

    let script =
        r#"rule = [{ when = '(?<n>\d+)', call = "refund", arguments = '{"euros": {{ n }} }' }]"#;
    let agent = Agent::new("support", Arc::new(ScriptedModel::new(script.parse()?)))
        .tool(GuardedTool::from(refund).input_guardrail(cap));
    let runner = Runner::new(agent)?;
    for prompt in ["Refund 20 euros", "Refund 500 euros"] {
        println!("{}", runner.run(prompt).wait()?.output);
    }
    Ok(())
}
