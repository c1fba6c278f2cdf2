//! Local context: instructions and tools read it and change it, and the model never sees it.

use std::sync::Arc;

use banister::model::ScriptedModel;
use banister::{Agent, Call, Context, Runner, tool};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct Customer {
    name: String,
    points: u32,
}

#[derive(Deserialize, JsonSchema)]
struct Award {
    points: u32,
}

fn main() -> anyhow::Result<()> {
    let award =
        tool::function("award", "Awards loyalty points.", async |award: Award, call: Call| {
            let customer: Customer = call.context().parse()?;
            call.context().set("points", customer.points + award.points)?;
            Ok("Awarded.")
        });
    let script = r#"rule = [{ call = "award", arguments = { points = 5 } }]"#;
    let agent = Agent::new("support", Arc::new(ScriptedModel::new(script.parse()?)))
        .instructions_with(|context| Ok(format!("You help {}.", context.parse::<Customer>()?.name)))
        .tool(award);

    let context = Context::of(Customer { name: "Ada".into(), points: 10 })?;
    let result = Runner::new(agent)?.run("I left a review").context(context).wait()?;
    let Customer { name, points } = result.summary.context.parse()?;
    println!("{name} has {points} points");
    Ok(())
}
