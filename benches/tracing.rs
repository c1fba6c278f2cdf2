//! What default tracing adds to the CPU of a guarded run: `cargo bench --bench tracing`.
//!
//! The model is a mock in a process of its own, so this process's CPU time is that of the runs and
//! of the thread that writes their traces. `BENCH_RUNS` sets the runs in a round.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, io};

use anyhow::{Context, Result, ensure};
use banister::config::Config;
use banister::deployment::Deployment;
use banister::sandbox::Sandbox;
use banister::trace::Store;
use banister::{Runner, block_on};
use serde_json::json;

/// Short rounds that take turns, so that a machine's changing load falls on both sides.
const ROUNDS: usize = 21;
const RUNS: u32 = 1000;

fn kilobyte() -> String {
    "My order has not come yet, and I would like to know where it is. ".repeat(16)[..1024].into()
}

fn main() -> Result<()> {
    if env::args().any(|argument| argument == "--mock") {
        return block_on(mock());
    }
    let data = tempfile::tempdir()?;
    // SAFETY: no other thread has been started.
    unsafe { env::set_var("BANISTER_DATA", data.path()) };
    let mut command = Command::new(env::current_exe()?);
    let mut mock = command.arg("--mock").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let address = mock.stdout.take().and_then(|out| BufReader::new(out).lines().next());
    let address = address.context("the mock did not start")??;

    let sandbox = Sandbox::new()?;
    let (off, on) = (runner(&sandbox, &address, false)?, runner(&sandbox, &address, true)?);
    // `cargo test` only sees that it works.
    let runs = if env::args().any(|argument| argument == "--bench") { RUNS } else { 1 };
    let runs = env::var("BENCH_RUNS").map_or(Ok(runs), |runs| runs.parse())?;
    let rounds = (0..=ROUNDS).map(|_| Ok((round(&off, runs)?, round(&on, runs)?)));
    // The first round warms up.
    let rounds = rounds.collect::<Result<Vec<_>>>()?.split_off(1);
    ensure!(on.tracer().dropped_spans() == 0, "spans were dropped");
    ensure!(Store::local().context("no store")?.last()?.is_some(), "nothing was recorded");

    let median = |measure: fn(&(f64, f64)) -> f64| {
        let mut values = Vec::from_iter(rounds.iter().map(measure));
        values.sort_by(f64::total_cmp);
        values[ROUNDS / 2]
    };
    println!("CPU of one guarded run, the median of {ROUNDS} rounds of {runs}");
    println!("tracing off  {:8.1} µs", median(|(off, _)| *off));
    println!("tracing on   {:8.1} µs", median(|(_, on)| *on));
    println!("ratio        {:8.3}", median(|(off, on)| on / off));
    // This closes the mock's input, which ends it.
    mock.wait()?;
    Ok(())
}

fn runner(sandbox: &Sandbox, address: &str, is_traced: bool) -> Result<Runner> {
    let config = format!(
        r#"
        tracing.enabled = {is_traced}
        models.default = {{ api = "openai-chat", base_url = "http://{address}/v1", name = "mock" }}
        guardrails = {{ input = ["secrets", "pii"], output = ["secrets", "pii"] }}
        agents.support.instructions = "You help the shop's customers."
        "#
    );
    let config = Config::parse(config, "banister.toml")?;
    Ok(block_on(Deployment::load(&config, sandbox))?.runner().clone())
}

/// Microseconds of CPU for each run.
fn round(runner: &Runner, runs: u32) -> Result<f64> {
    let (before, own) = (cpu_time(), runner.clone());
    // On a worker thread, as in a server.
    let work = async move {
        let prompt = kilobyte();
        for _ in 0..runs {
            own.run(&*prompt).await?;
        }
        anyhow::Ok(())
    };
    block_on(async { tokio::spawn(work).await })??;
    runner.tracer().flush();
    Ok((cpu_time() - before).as_secs_f64() * 1e6 / f64::from(runs))
}

/// Of all this process's threads, in the kernel and out of it.
#[cfg(unix)]
fn cpu_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid for the call.
    assert_eq!(unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) }, 0);
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

#[cfg(not(unix))]
fn cpu_time() -> Duration {
    panic!("this benchmark reads a Unix clock")
}

/// Answers every request with 1 KB, until its input is closed.
async fn mock() -> Result<()> {
    let message = json!({ "role": "assistant", "content": kilobyte() });
    let reply = json!({
        "choices": [{ "index": 0, "message": message, "finish_reason": "stop" }],
        "usage": { "prompt_tokens": 256, "completion_tokens": 256 },
    });
    let app = axum::Router::new().fallback(|_request: String| async move { axum::Json(reply) });
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    println!("{}", listener.local_addr()?);
    tokio::spawn(axum::serve(listener, app).into_future());
    tokio::task::spawn_blocking(|| io::read_to_string(io::stdin())).await??;
    Ok(())
}
