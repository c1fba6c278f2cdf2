//! An input guardrail that asks a second agent whether the user wants their homework done.

use std::sync::Arc;

use banister::guard::{Guard, Verdict};
use banister::model::ScriptedModel;
use banister::{Agent, Cause, Runner};
use schemars::JsonSchema;
use serde::Deserialize;

const SCRIPT: &str = r#"rule = [
    { agent = "check", when = "solve", say = { is_math_homework = true } },
    { agent = "check", say = { is_math_homework = false } },
]"#;

#[derive(Deserialize, JsonSchema)]
struct Finding {
    is_math_homework: bool,
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let model = Arc::new(ScriptedModel::new(SCRIPT.parse()?));
    let check = Agent::new("check", model.clone())
        .instructions("Is the user asking for help with math homework?")
        .output_type::<Finding>();
    let homework = Guard::from_async("homework", async |subject, call| {
        let finding: Finding =
            serde_json::from_str(&call.run_agent("check", &subject.text).await?)?;
        Ok(Verdict::tripwire_if(finding.is_math_homework))
    });
    let support = Agent::new("support", model).input_guardrail(homework.parallel(true));
    let runner = Runner::builder().agent(support).agent(check).build()?;

    println!("{}", runner.run("Where is my order?").await?.output);
    match runner.run("Please solve 2x + 5 = 13").await.map_err(|error| error.cause) {
        Err(Cause::InputBlocked(report)) => println!("{report}"),
        other => anyhow::bail!("homework was not blocked: {other:?}"),
    }
    Ok(())
}
