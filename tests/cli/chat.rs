//! `banister chat`, with its messages piped in.

use std::io::Write;
use std::process::Stdio;

use crate::support::{Outcome, Project, Reply, TextChecks, act, call, say};

#[test]
fn the_agent_the_context_and_the_history_carry_over() {
    let project = Project::new(
        "agents.a = { tools = ['misfit'], handoffs = ['b'] }
        agents.b.instructions = 'B sees {{ mood }}'
        plugins.misfit.allow.set_context = ['mood']",
    );
    let project = project.replies([
        act("set-context", "mood"),
        call("transfer_to_b", "{}"),
        say("One."),
        say("Two."),
    ]);
    let options = ["chat", "--context", r#"{"mood": "calm"}"#];
    let outcome = project.pipe(&options, "\u{feff}first\r\n\nsecond\n/exit\nthird").exits(0);

    assert_eq!(outcome.stdout, "One.\nTwo.\n");
    outcome.stderr.has("call: act {").has("result: act done\n").has("handoff: b\n");
    let messages = &project.server.last()["messages"];
    assert_eq!([&messages[0]["content"], &messages[1]["content"]], ["B sees changed", "first"]);
    assert!(!project.path("data/sessions").exists());
}

#[test]
fn a_blocked_message_neither_ends_nor_poisons_the_chat() {
    let project = Project::new(
        "agents.a.guardrails.input = ['g', 'pii']
        plugins.g = { source = 'misfit', config = { on = 'ORCHID', verdict = 'trip' } }",
    );
    let project = project.replies([say("Fine.")]);
    let outcome = project.pipe(&["chat", "--session", "s"], "ORCHID\nada@lovelace.org").exits(0);

    assert_eq!(outcome.stdout, "Fine.\n");
    outcome.stderr.has("blocked: the guardrail `g`").has("verdict: the guardrail `pii` redacted");
    project.server.sent().lacks("ORCHID");
    let shown = project.run(&["session", "show", "s"]).stdout;
    assert_eq!(shown, "user: [EMAIL]\nassistant: Fine.\n");
}

#[test]
fn a_failed_message_shows_in_the_exit_code() {
    let project = Project::new("[agents.a]").replies([Reply::raw(400, &[], "no"), say("Fine.")]);
    assert_eq!(project.pipe(&["chat"], "one\ntwo\n").exits(1).stdout, "Fine.\n");
    project.pipe(&["chat"], b"one\ncaf\xe9\n").exits(2).stderr.has("line 2: it is not UTF-8");
}

#[test]
#[cfg(unix)]
fn an_interrupt_cancels_the_run_and_not_the_chat() {
    let replies = [act("echo", "paid"), say("").hanging(), say("Done.")];
    let project = Project::new("agents.a.tools = ['misfit']").replies(replies);
    let mut child = project.command(&["chat"]).stdin(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"Pay\nAnd now?\n").unwrap();
    project.server.wait_until(|server| server.requests("main").len() == 2);
    // SAFETY: the process is this test's child, and has not been waited for.
    assert_eq!(unsafe { libc::kill(child.id() as i32, libc::SIGINT) }, 0);

    let outcome = Outcome::from(child.wait_with_output().unwrap()).exits(0);
    assert_eq!(outcome.stdout, "Done.\n");
    outcome.stderr.has("cancelled");
    assert_eq!(project.server.results(), ["paid"]);
}
