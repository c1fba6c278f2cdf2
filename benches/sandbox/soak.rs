//! A million calls, a tenth of them failing, with the process's memory and descriptors. Linux only.

use std::fs;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use banister::guard::Decision;
use banister::sandbox::{Directory, Grants, Limits, PluginSpec};
use serde_json::json;

use crate::{Bench, guest, texts};

const CALLS: usize = 1_000_000;

pub fn run(bench: &Bench) -> Result<()> {
    let misfit = guest("tests/guests", "misfit")?;
    let files = Directory::new(env!("CARGO_MANIFEST_DIR").as_ref(), "wit".as_ref(), false);
    let doing = |deed: &str, limits: Limits| {
        let directories = Vec::from_iter((deed == "hoard-files").then(|| files.clone()));
        let spec = misfit.clone().config(json!({ "at_check": [deed, "/wit"] }));
        bench.load(PluginSpec {
            limits,
            grants: Grants { directories, ..Grants::default() },
            ..spec
        })
    };
    let small = Limits { memory: 4 << 20, ..Limits::default() };
    let brief = Limits { timeout: Some(Duration::from_millis(50)), ..Limits::default() };
    let passing = doing("echo", Limits::default())?;
    let common = ["panic", "exit", "fail", "hoard", "spans", "allocate"]
        .map(|deed| doing(deed, small.clone()));
    let slow = [doing("spin", brief), doing("recurse", small.clone()), doing("hoard-files", small)];
    let (common, slow) = (Result::<Vec<_>>::from_iter(common)?, Result::<Vec<_>>::from_iter(slow)?);

    let text = texts::english(1024);
    println!("| Calls | Resident memory | Descriptors |");
    for call in 1..=CALLS {
        let (guard, expected) = match call {
            _ if call % 2000 == 0 => (&slow[call / 2000 % slow.len()], Decision::Failed),
            _ if call % 10 == 0 => (&common[call / 10 % common.len()], Decision::Failed),
            _ => (&passing, Decision::Allow),
        };
        ensure!(
            bench.check(guard, &text) == expected,
            "`{}` did not give {expected:?}",
            guard.name()
        );
        if call % (CALLS / 10) == 0 {
            let status = fs::read_to_string("/proc/self/status")?;
            let resident =
                status.lines().find_map(|line| line.strip_prefix("VmRSS:")).context("no VmRSS")?;
            println!(
                "| {call} | {} | {} |",
                resident.trim(),
                fs::read_dir("/proc/self/fd")?.count()
            );
        }
    }
    Ok(())
}
