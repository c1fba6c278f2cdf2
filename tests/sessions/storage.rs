//! Stored conversations. Each test in `on_both!` runs on SQLite and on PostgreSQL.

use std::path::PathBuf;

use banister::session::{Budget, Database, MemorySession, Session, SessionStore};
use banister::{Message, ToolCall, block_on};
use futures::future::try_join_all;
use serde_json::json;

use crate::support::database::Backend;
use crate::support::{Outcome, Project, Running, TextChecks, act, say};

const WITH_TOOL: &str = "agents.a.tools = ['misfit']";

macro_rules! on_both {
    ($($test:ident),* $(,)?) => {
        mod sqlite {
            $(#[test] fn $test() { super::$test(&super::Backend::sqlite()) })*
        }
        mod postgres {
            $(#[test] #[ignore = "needs PostgreSQL"] fn $test() { super::$test(&super::Backend::postgres()) })*
        }
    };
}

on_both!(
    a_conversation_is_carried_on_shown_and_deleted,
    any_text_and_name_is_kept_apart_and_whole,
    a_killed_run_keeps_the_call_that_finished,
    runs_that_start_together_leave_a_valid_history,
    an_append_that_fails_adds_nothing,
    blocked_text_is_not_stored,
    a_history_meets_the_next_agents_confidential_guardrail,
    a_history_is_cut_to_its_budget_in_whole_pairs,
    a_message_over_the_budget_hides_only_itself,
    what_is_over_the_budget_is_not_read,
    a_newer_schema_is_refused,
);

fn ask(project: &Project, prompt: &str) -> Outcome {
    project.run(&["run", "--session", "s", prompt])
}

fn texts(messages: &[Message]) -> Vec<&str> {
    messages.iter().map(|message| message.content.as_str()).collect()
}

fn pair(id: &str, result: &str) -> [Message; 2] {
    let call = ToolCall { id: id.into(), name: "act".into(), ..ToolCall::default() };
    [Message { tool_calls: vec![call], ..Message::assistant("") }, Message::tool_result(id, result)]
}

fn a_conversation_is_carried_on_shown_and_deleted(backend: &Backend) {
    let project = backend.project(WITH_TOOL).replies([act("echo", "blue"), say("Noted.\nBye.")]);
    ask(&project, "My parcel").exits(0);
    ask(&project, "What colour?").exits(0);
    project.server.last().to_string().has("My parcel").has("blue").has("Noted.");

    let listed = project.run(&["session", "list", "--json"]).exits(0).json();
    assert_eq!([&listed[0]["id"], &listed[0]["messages"]], [&json!("s"), &json!(6)]);
    let shown = project.run(&["session", "show", "s"]).exits(0).stdout;
    shown.has("user: My parcel\ncall: act {").has("result: blue\nassistant: Noted.\n  Bye.\n");

    project.run(&["session", "delete", "s", "--owner", "shop"]).exits(2);
    project.run(&["session", "delete", "s"]).exits(0);
    project.run(&["session", "show", "s"]).exits(2).stderr.has("there is no session `s`");
    ask(&project, "Anew").exits(0);
    assert_eq!(texts(&backend.stored()), ["Anew", "Noted.\nBye."]);
}

fn any_text_and_name_is_kept_apart_and_whole(backend: &Backend) {
    let long = String::from_iter((0..5000).map(|number| number.to_string()));
    let names =
        [("", "ab"), ("a", "b"), ("ab", ""), ("\0", "'; --\0😀"), ("", "../AB"), ("", &long)];
    let said = |owner, id| [Message::user(format!("\0😀\\u0000'{owner}/{id}"))];
    let store = backend.store();
    block_on(async {
        for (owner, id) in names {
            store.session(owner, id).append(&said(owner, id)).await.unwrap();
        }
        let listed = store.list().await.unwrap();
        for (owner, id) in names {
            assert_eq!(store.session(owner, id).history().await.unwrap(), said(owner, id));
            assert!(listed.iter().any(|info| info.owner == owner && info.id == id));
        }
    });
}

fn a_killed_run_keeps_the_call_that_finished(backend: &Backend) {
    let calls = act("sleep", "600000").and_act("reverse", "dnufer");
    let project = backend.project(WITH_TOOL).replies([calls, say("Done.")]);
    let child = Running::start(&mut project.command(&["run", "--session", "s", "Pay"]));
    project.server.wait_until(|_| !backend.stored().is_empty());
    drop(child);

    // The model server refuses calls and results that do not pair up.
    ask(&project, "And now?").exits(0);
    assert_eq!(project.server.results(), ["refund"]);
    assert_eq!(texts(&backend.stored()), ["Pay", "", "refund", "And now?", "Done."]);
}

fn runs_that_start_together_leave_a_valid_history(backend: &Backend) {
    let project = backend.project(WITH_TOOL).replies([act("echo", "x").and_act("echo", "y")]);
    let start =
        |_| project.command(&["run", "--session=s", "--max-turns=2", "Go"]).spawn().unwrap();
    for child in Vec::from_iter((0..6).map(start)) {
        Outcome::from(child.wait_with_output().unwrap()).exits(1).stderr.has("by turn 2");
    }
    project.server.script("main", [say("Done.")]);
    ask(&project, "Well?").exits(0);
    assert_eq!(project.server.results().len(), 6 * 2 * 2);

    // Runs that were given the same call id.
    let (same, store) = (pair("call_0", "r"), backend.store());
    let sessions = Vec::from_iter((0..8).map(|_| backend.store().session("", "t")));
    block_on(try_join_all(sessions.iter().map(|session| session.append(&same)))).unwrap();
    let history = block_on(store.session("", "t").history()).unwrap();
    let ids = std::collections::HashSet::<_>::from_iter(history.chunks(2).map(|pair| {
        assert_eq!(Some(&pair[0].tool_calls[0].id), pair[1].tool_call_id.as_ref());
        &pair[1].tool_call_id
    }));
    assert_eq!(ids.len(), 8);
}

fn an_append_that_fails_adds_nothing(backend: &Backend) {
    let session = backend.store().session("", "s");
    block_on(session.append(&[Message::user("Go")])).unwrap();
    // A row where the pair's second message belongs.
    backend.execute(
        "INSERT INTO banister_messages SELECT session, 2, '' FROM banister_sessions".into(),
    );
    block_on(session.append(&pair("c", "r"))).unwrap_err();
    backend.execute("DELETE FROM banister_messages WHERE body = ''".into());
    block_on(session.append(&pair("c", "again"))).unwrap();
    assert_eq!(texts(&backend.stored()), ["Go", "", "again"]);
}

fn blocked_text_is_not_stored(backend: &Backend) {
    let project = backend.project(
        "agents.a.tools = ['misfit']
        guardrails = { input = ['g'], output = ['g'], tool_input = ['g'] }
        plugins.g = { source = 'misfit', config = { on = 'ORCHID', verdict = 'reject' } }",
    );
    let calls = act("echo", "ORCHID").and_act("echo", "paid");
    let project = project.replies([calls, say("It is ORCHID.")]);
    ask(&project, "Ship ORCHID").exits(3);
    assert_eq!(backend.stored(), []);
    ask(&project, "Pay").exits(3);
    assert_eq!(texts(&backend.stored()), ["Pay", "", "paid"]);
    json!(backend.stored()).to_string().lacks("ORCHID");
}

fn a_history_meets_the_next_agents_confidential_guardrail(backend: &Backend) {
    let config = "agents.a.tools = ['misfit']\nagents.b.guardrails.input = ['pii']";
    let address = "ada@lovelace.org";
    let replies = [act("echo", address), say(&format!("I wrote to {address}.")), say("Yes.")];
    let project = backend.project(config).replies(replies);
    ask(&project, &format!("Write to {address}")).exits(0);
    project.run(&["run", "--session", "s", "--agent", "b", "Sent?"]).exits(0);
    project.server.last().to_string().lacks(address).has("I wrote to [EMAIL].");
}

fn a_history_is_cut_to_its_budget_in_whole_pairs(backend: &Backend) {
    let mut all = vec![Message::user("one"), Message::assistant("1"), Message::user("two")];
    all.extend([pair("a", "A"), pair("b", "B")].concat());
    all.push(Message::assistant("2"));
    let store = backend.store();
    block_on(store.session("", "s").append(&all)).unwrap();

    let gap = "(Earlier messages are left out.)";
    let size = |from| all[from..].iter().map(|m: &Message| json!(m).to_string().len() as u64).sum();
    let count = |messages| Budget { messages, ..Budget::UNLIMITED };
    let bytes = |bytes| Budget { bytes, ..Budget::UNLIMITED };
    for (budget, expected) in [
        (count(8), texts(&all)),
        (bytes(size(0)), texts(&all)),
        (count(7), texts(&all[2..])),
        (bytes(size(0) - 1), texts(&all[2..])),
        (count(5), vec![gap, "", "B", "2"]),
        (bytes(size(4)), vec![gap, "", "B", "2"]),
        (count(3), vec![gap, "2"]),
        (bytes(1), vec![]),
    ] {
        let stored = block_on(store.clone().with_budget(budget).session("", "s").history());
        assert_eq!(texts(&stored.unwrap()), expected, "{budget:?}");
        let memory = MemorySession::new(budget);
        block_on(memory.append(&all)).unwrap();
        assert_eq!(texts(&block_on(memory.history()).unwrap()), expected, "{budget:?}");
    }
}

fn a_message_over_the_budget_hides_only_itself(backend: &Backend) {
    let budget = Budget { bytes: 4096, ..Budget::UNLIMITED };
    // Too many bytes, and not too many characters.
    let (long, left_out) = ("长".repeat(2000), "(This message is too long, and is left out.)");
    let mut calls = [pair("a", &long), pair("b", "B")].concat();
    calls[2].tool_calls[0].arguments = json!({ "text": long }).to_string();

    let stored = backend.store().with_budget(budget).session("", "s");
    for session in [&*stored, &MemorySession::new(budget)] {
        block_on(session.append(&[Message::user("Pay")])).unwrap();
        block_on(session.append(&calls)).unwrap();
        let history = block_on(session.history()).unwrap();
        assert_eq!(texts(&history), ["Pay", "", left_out, left_out, "B"]);
        assert_eq!(history[2].tool_call_id.as_deref(), Some("a"));
        assert_eq!(history[3].tool_calls[0].arguments, "{}");

        block_on(session.append(&vec![Message::user(&long); 20])).unwrap();
        assert_eq!(texts(&block_on(session.history()).unwrap()), [left_out; 8]);
    }
    assert_eq!(backend.stored()[1..5], calls);
}

fn what_is_over_the_budget_is_not_read(backend: &Backend) {
    let config = format!("sessions.history_messages = 2\n{WITH_TOOL}");
    let project = backend.project(&config).replies([say("Yes.")]);
    ask(&project, "one").exits(0);
    ask(&project, "two").exits(0);
    backend.execute("UPDATE banister_messages SET body = '?' WHERE messages_before < 2".into());
    ask(&project, "three").exits(0);
    project.server.last()["messages"].to_string().has("two");
    project.run(&["session", "show", "s"]).exits(1).stderr.has("damaged");
}

fn a_newer_schema_is_refused(backend: &Backend) {
    assert_eq!(backend.stored(), []);
    backend.execute("INSERT INTO banister_migrations VALUES (99)".into());
    ask(&backend.project(WITH_TOOL), "Hi").exits(1).stderr.has("version 99").has("upgrade");
}

#[test]
#[cfg(unix)]
fn the_default_file_is_private() {
    use std::os::unix::fs::PermissionsExt;

    let project = Project::new(WITH_TOOL).replies([say("Hello.")]);
    ask(&project, "Hi").exits(0);
    let mode = |path: PathBuf| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!([project.path("data/sessions"), default_file(&project)].map(mode), [0o700, 0o600]);
}

fn default_file(project: &Project) -> PathBuf {
    project.path("data/sessions").read_dir().unwrap().next().unwrap().unwrap().path()
}

#[test]
fn each_project_has_its_own_sessions() {
    let config = "agents.a = {}\nmodels.default.api = 'scripted'";
    let project = Project::empty().file("banister.toml", config).file("shop/banister.toml", config);
    ask(&project, "one").exits(0);
    project.run(&["run", "-c", "shop/banister.toml", "--session", "s", "two"]).exits(0);

    let shown = |file| project.run(&["session", "show", "s", "-c", file]).exits(0).stdout;
    shown("shop/../banister.toml").has("one").lacks("two");
    shown("./shop/banister.toml").has("two").lacks("one");
    assert_eq!(project.path("data/sessions").read_dir().unwrap().count(), 2);
    Project::empty().run(&["session", "list"]).exits(2).stderr.has("there is no banister.toml");
}

#[test]
fn deleted_text_is_gone_from_the_disk() {
    let project = Project::new("");
    project.run(&["session", "list"]).exits(0);
    let store = SessionStore::new(Database::Sqlite(default_file(&project)));
    for (id, length) in [("ORCHID", 9), ("TULIP", 50), ("ORCHID", 2000), ("TULIP", 9)].repeat(5) {
        block_on(store.session("", id).append(&vec![Message::user(id.repeat(length)); 7])).unwrap();
    }
    project.run(&["session", "delete", "ORCHID"]).exits(0);
    let stored = project.stored();
    assert!(stored.contains("TULIP") && !stored.contains("ORCHID"));
}

#[test]
fn no_plugin_may_write_where_sessions_are() {
    let tables = "sessions.url = 'sqlite:work/s.db'\nplugins.misfit.allow.write = ['work']";
    let project = Project::new(&format!("{WITH_TOOL}\n{tables}"));
    project.run(&["validate"]).exits(2).stderr.has("overlaps the stored sessions");
}

#[test]
fn a_password_is_never_printed() {
    let password = "swordfish";
    // The bad `sslmode` is an error before any connection is made.
    let url = format!("postgres://ada:{password}@localhost/db?sslmode=sometimes");
    for (table, value, code, fault) in [
        (format!("url = '{url}'"), url.clone(), 2, "`url_env`"),
        (format!("url = 'postgres:///db?password={password}'"), url.clone(), 2, "`url_env`"),
        (format!("url_env = '{url}'"), url.clone(), 2, "must name a variable"),
        ("url_env = 'DATABASE'".into(), url.replace("postgres", "mysql"), 2, "must give a URL"),
        ("url_env = 'DATABASE'".into(), String::new(), 2, "DATABASE is not set"),
        ("url_env = 'DATABASE'".into(), url.clone(), 1, "cannot use PostgreSQL at localhost"),
    ] {
        let project = Project::new(&format!("sessions.{table}")).env("DATABASE", value);
        project.run(&["session", "list", "-v"]).exits(code).shown().has(fault).lacks(password);
    }
}
