//! What a check in a fresh sandbox costs. `benches/sandbox/run` installs the peers and runs this.

mod extism;
#[path = "../../host/guests.rs"]
mod guests;
mod soak;
mod texts;

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use anyhow::{Context, Result, ensure};
use banister::deployment::bundled;
use banister::guard::{Decision, Guard, Stage};
use banister::sandbox::{PluginSpec, Sandbox};
use banister::{Runner, block_on};

const ROUND: Duration = Duration::from_millis(1500);

type Section = fn(&Bench) -> Result<()>;

fn main() -> Result<()> {
    let wanted = Vec::from_iter(env::args().skip(1).filter(|argument| !argument.starts_with('-')));
    let sections: [(_, Section); 3] = [("fresh", fresh), ("finders", finders), ("soak", soak::run)];
    let bench = Bench { sandbox: Sandbox::new()?, runner: Runner::builder().build()? };
    for (name, run) in sections {
        if wanted.is_empty() || wanted.iter().any(|section| section == name) {
            println!("\n## {name}");
            run(&bench)?;
        }
    }
    Ok(())
}

struct Bench {
    sandbox: Sandbox,
    runner: Runner,
}

impl Bench {
    fn load(&self, spec: PluginSpec) -> Result<Guard> {
        block_on(self.sandbox.load(spec))?.guard().context("not a guardrail")
    }

    /// One check through the whole pipeline, as a run makes it.
    fn check(&self, guard: &Guard, text: &str) -> Decision {
        block_on(self.runner.check(Stage::Output, std::slice::from_ref(guard), text)).decision()
    }
}

fn guest(workspace: &str, name: &str) -> Result<PluginSpec> {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).join(workspace);
    let built = guests::build(&workspace, env!("CARGO_TARGET_TMPDIR").as_ref())?;
    Ok(PluginSpec::new(name, fs::read(built.join(format!("{name}.wasm")))?))
}

/// The median time of `work` in microseconds, while each of `threads` does it.
fn median<W: FnMut()>(threads: usize, prepare: impl Fn() -> W + Sync) -> f64 {
    let sample = || {
        let (mut work, mut times, round) = (prepare(), Vec::new(), Instant::now());
        while times.len() < 3 || round.elapsed() < ROUND {
            let started = Instant::now();
            work();
            times.push(started.elapsed());
        }
        times
    };
    let mut times: Vec<Duration> = thread::scope(|scope| {
        let running = Vec::from_iter((0..threads).map(|_| scope.spawn(sample)));
        running.into_iter().flat_map(|thread| thread.join().expect("a check failed")).collect()
    });
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1e6
}

fn fresh(bench: &Bench) -> Result<()> {
    let (text, key) = (texts::english(1024), format!("sk-{}", "a1".repeat(24)));
    let guard = bench.load(guest("benches/guests", "regex_banister")?)?;
    let peer = extism::Compiled::from_environment()?;
    ensure!(
        bench.check(&guard, &key) == Decision::Tripwire && peer.instance().trips(&key),
        "a guest misses the key"
    );

    println!(
        "| Threads | Banister, fresh | Extism, fresh | Extism, reused | Fresh against fresh |"
    );
    for threads in [1, 2] {
        let own = median(threads, || || assert_eq!(bench.check(&guard, &text), Decision::Allow));
        let fresh = median(threads, || || assert!(!peer.instance().trips(&text)));
        let reused = median(threads, || {
            let (mut instance, text) = (peer.instance(), &text);
            move || assert!(!instance.trips(text))
        });
        println!(
            "| {threads} | {own:.1} µs | {fresh:.0} µs | {reused:.1} µs | {:.0}x |",
            fresh / own
        );
    }
    Ok(())
}

fn finders(bench: &Bench) -> Result<()> {
    let message = texts::message();
    let presidio = presidio_micros(&message)?;
    println!("Presidio takes {presidio:.0} µs for the 1 KB message.");
    println!(
        "| Finder | 1 KB message | Against Presidio | English | Chinese | Hostile, 1 MiB | Hostile, 4 MiB |"
    );
    for name in ["pii", "secrets"] {
        let guard = bench.load(bundled::plugin(name).context("not bundled")?)?;
        ensure!(
            bench.check(&guard, &message) == Decision::Redact,
            "`{name}` finds nothing in the message"
        );
        let time =
            |text: &str| median(1, || || assert_ne!(bench.check(&guard, text), Decision::Failed));
        let speed = |text: String| text.len() as f64 / time(&text);
        let worst = |bytes| texts::hostile(bytes).map(|text| time(&text) / 1e3).fold(0.0, f64::max);
        let small = time(&message);
        println!(
            "| {name} | {small:.1} µs | 1/{:.0} | {:.0} MB/s | {:.0} MB/s | {:.0} ms | {:.0} ms |",
            presidio / small,
            speed(texts::english(1 << 20)),
            speed(texts::chinese(1 << 20)),
            worst(1 << 20),
            worst(4 << 20),
        );
    }
    Ok(())
}

fn presidio_micros(message: &str) -> Result<f64> {
    let python = env::var_os("PEER_PYTHON").context("run this through benches/sandbox/run")?;
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/sandbox/time_presidio.py");
    let output = Command::new(python).arg(script).arg(message).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(str::from_utf8(&output.stdout)?.trim().parse()?)
}
