//! Reading a store that is nearly at its default cap of 64 MiB.

use std::fs;
use std::io::{BufRead, BufReader};
use std::sync::Arc;

use banister::trace::{Exporter, Recording, Store, TraceRecord};
use serde_json::Value;

use crate::interfaces::Exchange;
use crate::measure::{Cost, Meter, Table};
use crate::support::wire::Api;
use crate::support::{Outcome, Project, Response};
use crate::texts::Texts;

const SIZE: (usize, &str) = (60, "MiB");

pub fn rows(table: &Table) {
    table.row("Traces", "`trace list`", SIZE, |size| {
        let (project, count) = filled(size);
        let check = |outcome: Outcome| assert_eq!(outcome.exits(0).json()[0]["id"], id(count));
        Meter::Commands.time(|| project.run(&["trace", "list", "--json"]), check)
    });
    table.row("Traces", "`trace show`", SIZE, |size| {
        let (project, count) = filled(size);
        let check = |outcome: Outcome| assert_eq!(outcome.exits(0).json()["id"], id(count));
        Meter::Commands.time(|| project.run(&["trace", "show", "last", "--json"]), check)
    });
    table.row("Traces", "the page's list", SIZE, |size| {
        let (project, count) = filled(size);
        page(&project, "api/traces", |overview| assert_eq!(overview["total"], count + 1))
    });
    table.row("Traces", "one trace on the page", SIZE, |size| {
        let (project, count) = filled(size);
        let id = id(count / 2);
        page(&project, &format!("api/traces/{id}"), |trace| assert_eq!(trace["id"], id))
    });
}

fn id(number: usize) -> String {
    format!("trace_{number:032}")
}

/// A project with a real run's trace and copies of it, and how many copies those are.
fn filled(mebibytes: usize) -> (Project, usize) {
    let exchange = Exchange::new(&mut Texts::new());
    let project = exchange.prepare(Api::Chat);
    exchange.check(exchange.run_command(&project));
    let directory = project.path("data/traces");
    let files = fs::read_dir(&directory).unwrap();
    let bytes: u64 = files.map(|file| file.unwrap().metadata().unwrap().len()).sum();
    let count = (mebibytes << 20) / bytes as usize;

    let mut store = Store::new(directory);
    let real = store.get(&store.last().unwrap().unwrap()).unwrap().unwrap();
    let copy = |number| {
        let trace = Arc::new(TraceRecord { id: id(number).parse().unwrap(), ..real.trace.clone() });
        let (status, spans) = (real.summary.status, real.spans.clone());
        Arc::new(Recording { trace, is_first: true, status, spans })
    };
    assert!(store.export(&Vec::from_iter((1..=count).map(copy))).is_ok());
    (project, count)
}

fn page(project: &Project, path: &str, check: impl Fn(Value)) -> Cost {
    let mut child = project.command(&["trace", "view"]).spawn().unwrap();
    let origin = BufReader::new(child.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let cost = Meter::Process(child.id()).time(
        || Response::to(client.get(format!("{origin}{path}"))),
        |response| check(response.is(200).json()),
    );
    child.kill().unwrap();
    child.wait().unwrap();
    cost
}
