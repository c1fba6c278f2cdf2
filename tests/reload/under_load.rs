//! A server under load, while its files are replaced, broken and half-written.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use crate::support::{Project, Serving, eventually, guests};

/// Each of these takes effect, and before each a bad file is refused.
const RELOADS: u64 = 100;
/// By then the allocator and the pool of instances have reached their size.
const WARM: u64 = 20;
const CLIENTS: usize = 4;
/// A compiled plugin is some hundreds of KiB, so keeping one a reload would pass this.
const MOST_GROWTH_KIB: u64 = 16 << 10;

/// Each `version` makes the guardrail load anew. There are few, so that few are compiled.
fn config(version: u64) -> String {
    format!(
        r#"[models.default]
api = "scripted"

[agents.a]
guardrails.input = ["check"]

[plugins.check]
source = "misfit"
limits.timeout = "{}s"
config.on = "forbidden"
config.verdict = "trip"
"#,
        100 + version
    )
}

/// Sends a good and a bad message in turn until told to stop, and counts them.
fn press(server: &Serving, stop: &AtomicBool) -> u64 {
    let mut sent = 0;
    while !stop.load(Ordering::Relaxed) {
        assert_eq!(server.chat("a", "fine").is(200).text(), "You said: fine");
        assert_eq!(server.chat("a", "forbidden").is(400).json()["error"]["code"], "check");
        sent += 2;
        // Other tests share the machine.
        thread::sleep(Duration::from_millis(10));
    }
    sent
}

/// Returns the memory in KiB once warm and at the end.
fn churn(project: &Project, server: &Serving) -> [u64; 2] {
    let wasm = guests::wasm("misfit");
    let (toml, plugin) = (project.path("banister.toml"), project.path("plugins/misfit.wasm"));
    let reaches = |field: &str, count: u64| {
        eventually(field, || (server.get("/status").json()[field].as_u64()? >= count).then_some(()))
    };
    let mut warm = 0;
    for round in 1..=RELOADS {
        let text = config(round);
        let before = |mark| &text[..text.find(mark).unwrap()];
        match round % 8 {
            0 => fs::write(&toml, ""),
            1 => fs::write(&toml, before("guardrails")),
            2 => fs::write(&toml, before("config.verdict")),
            3 => fs::write(&toml, before("bidden")),
            4 => fs::remove_file(&toml),
            5 => fs::write(&plugin, &wasm[..wasm.len() / 2]),
            6 => fs::write(&plugin, "junk"),
            _ => fs::remove_file(&plugin),
        }
        .unwrap();
        reaches("failures", round);
        if round % 8 > 4 {
            fs::write(&plugin, &wasm).unwrap();
        } else {
            fs::write(&toml, &text).unwrap();
        }
        reaches("generation", round + 1);
        if round == WARM {
            warm = server.memory("VmRSS");
        }
    }
    [warm, server.memory("VmRSS")]
}

#[test]
#[cfg(target_os = "linux")]
fn a_hundred_reloads_lose_no_request_and_let_none_through_unchecked() {
    let project = Project::bare(&config(0));
    let (server, stop) = (project.serve(), AtomicBool::new(false));
    let (sent, [warm, last]) = thread::scope(|scope| {
        let clients = [(); CLIENTS].map(|()| scope.spawn(|| press(&server, &stop)));
        let memory = scope.spawn(|| churn(&project, &server)).join();
        stop.store(true, Ordering::Relaxed);
        (clients.map(|client| client.join().unwrap()), memory.unwrap())
    });

    let total: u64 = sent.iter().sum();
    println!("{total} requests; {warm} KiB after {WARM} reloads, {last} KiB after {RELOADS}");
    assert!(sent.iter().all(|&count| count > 0));
    assert!(last < warm + MOST_GROWTH_KIB, "memory grew from {warm} KiB to {last} KiB");
}
