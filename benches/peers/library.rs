//! Banister as a library, called in-process as the Agents SDK is: `library CONFIG CONNECTIONS`.
//!
//! Each line of standard input is a JSON list of prompts, and gets a line that lists their answers.

use std::{env, io};

use anyhow::Result;
use banister::config::Config;
use banister::deployment::Deployment;
use banister::sandbox::Sandbox;
use banister::{Runner, block_on};
use futures::future::try_join_all;

/// The `banister` command's own.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<()> {
    let [_, config, connections] = &Vec::from_iter(env::args())[..] else {
        eprintln!("benches/peers/run starts this program");
        return Ok(());
    };
    let connections: usize = connections.parse()?;
    let deployment = block_on(Deployment::load(&Config::read(config)?, &Sandbox::new()?))?;
    println!("ready");
    for line in io::stdin().lines() {
        let prompts: Vec<String> = serde_json::from_str(&line?)?;
        let shares = prompts.chunks(prompts.len().div_ceil(connections));
        let answering =
            |share: &[_]| tokio::spawn(answer(deployment.runner().clone(), share.into()));
        let answers = block_on(async { try_join_all(shares.map(answering)).await })?;
        println!("{}", serde_json::to_string(&answers.concat())?);
    }
    Ok(())
}

async fn answer(runner: Runner, prompts: Vec<String>) -> Vec<String> {
    let mut answers = Vec::new();
    for prompt in prompts {
        let outcome = runner.run(prompt).trace("Library").await;
        answers.push(outcome.map_or_else(|error| error.to_string(), |result| result.output));
    }
    answers
}
