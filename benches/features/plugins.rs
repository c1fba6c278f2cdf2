//! Loading plugins, and a plugin in Python.

use std::fs;

use banister::deployment::bundled;

use crate::checks::check_lines;
use crate::interfaces::Exchange;
use crate::measure::{Cost, Meter, Table};
use crate::runs::add_policies;
use crate::support::wire::Api;
use crate::support::{Outcome, Project};
use crate::texts::{FINDING, Texts};

pub fn rows(table: &Table) {
    table.row("First start, empty cache", "`run`", (20, "guardrails"), first_start);
    table.row("Plugins, start", "`check`", (100, "plugins"), |count| {
        let project = with_plugins(count);
        let check = |outcome: Outcome| assert_eq!(outcome.exits(0).stdout, "Ask [EMAIL]\n");
        Meter::Commands.time(|| project.run(&["check", "Ask ada@example.org"]), check)
    });
    table.row("Plugins, reload of one", "`serve`", (100, "plugins"), reload);

    let (feature, interface) = ("Python plugin", "`check --jsonl`");
    if let Some(wasm) = table.wants(feature, interface).then(python_plugin).flatten() {
        table.row(feature, interface, (2000, "lines"), |count| {
            let mut texts = Texts::new();
            // An ID is the only kind of finding that it knows.
            let text = |_| FINDING.replace_all(&texts.text(1000), "EMP-204817").into_owned();
            let project = crate::project("guardrails.input = ['ids']");
            check_lines(
                project.bytes("plugins/ids.wasm", &wasm),
                &Vec::from_iter((0..count).map(text)),
            )
        });
    }
}

fn first_start(guardrails: usize) -> Cost {
    let mut exchange = Exchange::new(&mut Texts::new());
    add_policies(&mut exchange, guardrails);
    let project = exchange.prepare(Api::Chat);
    let cache = project.path("cache").display().to_string();
    let project = project.env("BANISTER_CACHE", cache);
    Meter::Commands.once(|| exchange.run_command(&project), |answer| exchange.check(answer))
}

/// `pii` with a custom section that gives it a digest of its own.
fn plugin(number: usize) -> Vec<u8> {
    let section = [0, 3, 1, b'n', u8::try_from(number).unwrap()];
    [&*bundled::plugin("pii").unwrap().wasm, &section].concat()
}

fn with_plugins(count: usize) -> Project {
    let project = crate::project("guardrails.input = ['policy-*']");
    (0..count)
        .fold(project, |project, n| project.bytes(&format!("plugins/policy-{n}.wasm"), plugin(n)))
}

/// One file goes back and forth between two versions. Both are compiled by the time that counts.
fn reload(count: usize) -> Cost {
    let project = with_plugins(count);
    let (server, versions, mut generation) = (project.serve(), [plugin(count), plugin(0)], 1);
    let work = || {
        generation += 1;
        fs::write(project.path("plugins/policy-0.wasm"), &versions[generation % 2]).unwrap();
        server.wait_until(|server| server.log().contains(&format!("generation {generation}")));
        generation
    };
    let check =
        |generation: usize| assert_eq!(server.get("/status").json()["generation"], generation);
    Meter::Process(server.pid()).time(work, check)
}

/// The guardrail that `plugin new` writes. Building it installs componentize-py.
fn python_plugin() -> Option<Vec<u8>> {
    let (project, folder) = (crate::project(""), crate::kept("ids"));
    let (wasm, path) = (folder.join("ids.wasm"), folder.to_str().unwrap());
    if !folder.exists() {
        project.run(&["plugin", "new", path, "--lang", "python"]).exits(0);
    }
    let failure = (!wasm.exists()).then(|| project.run(&["plugin", "build", path]));
    if let Some(failure) = failure.filter(|built| built.code != Some(0)) {
        eprintln!("The Python plugin is left out, since it cannot be built:\n{}", failure.stderr);
    }
    fs::read(wasm).ok()
}
