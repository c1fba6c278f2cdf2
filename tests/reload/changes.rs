//! Hot reload: what takes effect, what is refused, and what is kept.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::symlink;
use std::process::Stdio;
use std::sync::Arc;

use banister::config::Config;
use banister::deployment::Live;
use banister::{Cause, block_on};
use futures::StreamExt;

use crate::support::watched::{AGENT, Watched, blocking};
use crate::support::{Outcome, Project, TextChecks, act, eventually, guests, say};

/// The same component with another digest: it ends in a custom section named `mark`.
fn marked(mark: u8) -> Vec<u8> {
    [guests::wasm("misfit"), vec![0, 2, 1, mark]].concat()
}

#[test]
fn a_copy_in_place_and_a_rename_take_effect() {
    let watched = Watched::start(Project::bare(&blocking("one")));
    watched.takes(|files| files.write("banister.toml", blocking("two")));
    assert_eq!(["one", "two"].map(|word| watched.blocks(word)), [false, true]);

    watched.write("next.toml", blocking("six"));
    watched.takes(|files| files.rename("next.toml", "banister.toml"));
    assert_eq!(["two", "six"].map(|word| watched.blocks(word)), [false, true]);

    let first = watched.plugin("check");
    watched.takes(|files| files.write("plugins/misfit.wasm", marked(b'a')));
    assert_ne!(watched.plugin("check").digest(), first.digest());

    watched.write("next.wasm", guests::wasm("misfit"));
    watched.takes(|files| files.rename("next.wasm", "plugins/misfit.wasm"));
    assert_eq!(watched.plugin("check").digest(), first.digest());
}

#[test]
fn the_link_swap_of_a_kubernetes_volume_takes_effect() {
    let project = Project::empty()
        .file("..1/banister.toml", &blocking("one"))
        .bytes("..1/plugins/misfit.wasm", guests::wasm("misfit"))
        .file("..2/banister.toml", &blocking("one"))
        .bytes("..2/plugins/misfit.wasm", marked(b'a'))
        .file("..3/banister.toml", AGENT);
    let links = [
        ("..1", "..data"),
        ("..data/banister.toml", "banister.toml"),
        ("..data/plugins", "plugins"),
    ];
    links.iter().for_each(|(target, link)| symlink(target, project.path(link)).unwrap());
    let watched = Watched::start(project);
    let swap = |version: &str| {
        symlink(version, watched.project.path("..data_tmp")).unwrap();
        watched.takes(|files| files.rename("..data_tmp", "..data"));
    };

    let first = watched.plugin("check");
    swap("..2");
    assert_ne!(watched.plugin("check").digest(), first.digest());
    // Written in place, this one would pass for a file that was cut short.
    swap("..3");
    assert!(!watched.blocks("one"));
}

#[test]
fn a_glob_gains_and_loses_files_but_never_its_last() {
    let project = Project::bare(&format!("{AGENT}guardrails.input = [\"policy-*\"]"));
    let watched = Watched::start(project.bytes("plugins/policy-a.wasm", guests::wasm("misfit")));
    watched.takes(|files| files.write("plugins/policy-b.wasm", guests::wasm("misfit")));
    assert_eq!(watched.names(), ["policy-a", "policy-b"]);
    watched.takes(|files| files.remove("plugins/policy-a.wasm"));
    assert_eq!(watched.names(), ["policy-b"]);

    watched.refuses(|files| files.remove("plugins/policy-b.wasm")).message.has("policy-*.wasm");
    assert_eq!(watched.names(), ["policy-b"]);
}

#[test]
fn a_broken_file_that_a_glob_matches_stops_the_start() {
    let project = Project::bare(&format!("{AGENT}guardrails.input = [\"policy-*\"]"))
        .bytes("plugins/policy-a.wasm", guests::wasm("misfit"))
        .file("plugins/policy-b.wasm", "junk");
    let config = Config::read(project.path("banister.toml")).unwrap();
    let error = block_on(Live::start(config, guests::sandbox().clone())).err().unwrap();
    assert_eq!(error.file(), Some(&*project.path("plugins/policy-b.wasm")));
}

#[test]
fn a_bad_plugin_file_is_named_and_the_last_good_set_serves() {
    let watched = Watched::start(Project::bare(&blocking("one")));
    let (name, wasm) = ("plugins/misfit.wasm", guests::wasm("misfit"));
    let half = &wasm[..wasm.len() / 2];
    for (bytes, why) in [(half, "cut short"), (b"", "it is empty"), (b"junk", "not WebAssembly")] {
        let error = watched.refuses(|files| files.write(name, bytes));
        assert_eq!(error.file, watched.project.path(name));
        error.message.has(why);
        assert!(watched.blocks("one"));
    }
    watched.refuses(|files| files.remove(name)).message.has("no misfit.wasm");
    assert!(watched.blocks("one"));
    watched.takes(|files| files.write(name, &wasm));
}

#[test]
fn a_broken_or_missing_configuration_is_named() {
    let watched = Watched::start(Project::bare(&blocking("one")));
    let error = watched.refuses(|files| files.write("banister.toml", "[agnets.a]"));
    error.message.has("did you mean `agents`?");
    let status = serde_json::to_value(watched.live.status()).unwrap();
    assert_eq!(status["error"]["file"], watched.project.path("banister.toml").to_str().unwrap());

    watched.refuses(|files| files.remove("banister.toml")).message.has("there is no");
    assert!(watched.blocks("one"));
}

#[test]
fn a_bundled_plugin_does_not_stand_in_for_a_file_that_is_gone() {
    let config = format!("{AGENT}guardrails.input = [\"pii\"]\n");
    let watched =
        Watched::start(Project::bare(&config).bytes("plugins/pii.wasm", guests::wasm("misfit")));
    let error = watched.refuses(|files| files.remove("plugins/pii.wasm"));
    assert_eq!(error.file, watched.project.path("plugins/pii.wasm"));
    error.message.has(r#"source = "builtin:pii""#);
    assert_eq!(block_on(watched.live.reload()).error, Some(error));

    let chosen = format!("{config}[plugins.pii]\nsource = \"builtin:pii\"");
    watched.takes(|files| files.write("banister.toml", chosen));
    assert_eq!(watched.answer("ada@example.org"), "You said: [EMAIL]");
}

#[test]
fn a_directory_that_cannot_be_read_is_not_an_empty_one() {
    let watched = Watched::start(Project::bare(&blocking("one")));
    watched.refuses(|files| files.rename("plugins", "aside"));
    let error = watched.refuses(|files| files.write("plugins", "a file in its place"));
    assert_eq!(error.file, watched.project.path("plugins"));
    assert!(watched.blocks("one"));
}

#[test]
fn a_file_that_a_new_configuration_names_is_waited_for() {
    let watched = Watched::start(Project::bare(&blocking("one")));
    let config = blocking("two").replace("\"misfit\"", "\"late.wasm\"");
    let error = watched.refuses(|files| files.write("banister.toml", config));
    assert_eq!(error.file, watched.project.path("late.wasm"));
    watched.takes(|files| files.write("late.wasm", guests::wasm("misfit")));
    assert!(watched.blocks("two"));
}

#[test]
fn a_script_reloads_and_the_chosen_model_stays() {
    let config = format!("{AGENT}[models.other]\napi = \"scripted\"\nscript = \"script.toml\"");
    let project = Project::bare(&config).file("script.toml", "rule = [{ say = \"First.\" }]");
    let config = Config::read(project.path("banister.toml")).unwrap().with_model("other").unwrap();
    let watched = Watched::start_from(config, project);
    watched.takes(|files| files.write("script.toml", "rule = [{ say = \"Second.\" }]"));
    assert_eq!(watched.answer("hello"), "Second.");
}

#[test]
fn a_change_just_before_the_start_is_not_missed() {
    let project = Project::bare(&blocking("one"));
    let config = Config::read(project.path("banister.toml")).unwrap();
    let watched = Watched::start_from(config, project.file("banister.toml", &blocking("two")));
    eventually("the later text", || watched.blocks("two").then_some(()));
}

#[test]
fn a_run_keeps_the_set_that_it_started_with() {
    let project = Project::new("tracing.enabled = false\nagents.a.tools = [\"misfit\"]");
    let watched = Watched::start(project.replies([act("echo", "x"), say("one")]));
    let mut events = watched.live.current().runner().run("hello").stream();
    block_on(events.next()).unwrap();

    let config = fs::read_to_string(watched.project.path("banister.toml")).unwrap();
    let stricter = format!(
        "guardrails.output = [\"misfit\"]\nplugins.misfit.config.verdict = \"trip\"\n{config}"
    );
    watched.takes(|files| files.write("banister.toml", stricter));
    let Some(banister::Event::Done(outcome)) = block_on(events.collect::<Vec<_>>()).pop() else {
        panic!("the run did not end");
    };
    assert_eq!(outcome.unwrap().output, "one");
    let later = watched.live.current().runner().run("hello").wait().unwrap_err();
    assert!(matches!(later.cause, Cause::OutputBlocked { .. }));
}

#[test]
fn a_chat_takes_up_a_reload_even_one_that_renames_its_agent() {
    let project = Project::bare(AGENT);
    let mut child = project.command(&["chat"]).stdin(Stdio::piped()).spawn().unwrap();
    let mut answers = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    let mut log = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    let mut ask = || {
        writeln!(child.stdin.as_mut().unwrap(), "ada@example.org").unwrap();
        answers.next().unwrap()
    };
    assert_eq!(ask(), "You said: ada@example.org");

    let renamed = format!("{}guardrails.input = [\"pii\"]", AGENT.replace("agents.a", "agents.b"));
    fs::write(project.path("banister.toml"), renamed).unwrap();
    log.find(|line| line.contains("generation 2")).unwrap();
    assert_eq!(ask(), "You said: [EMAIL]");
    Outcome::from(child.wait_with_output().unwrap()).exits(0);
}

#[test]
fn only_what_changed_is_rebuilt() {
    let config = |line: &str| {
        format!(
            "{AGENT}guardrails.input = [\"misfit\", \"twin\"]\n\
             [plugins.twin]\n{line}\nsource = \"misfit\""
        )
    };
    let watched = Watched::start(Project::bare(&config("")));
    let steps = [
        ("action = \"monitor\"", true),
        ("config.on = \"x\"", false),
        ("", false),
        ("allow.conversation = true", false),
        ("", false),
        ("limits.timeout = \"20s\"", false),
    ];
    for (line, is_kept) in steps {
        let before = ["misfit", "twin"].map(|name| watched.plugin(name));
        watched.takes(|files| files.write("banister.toml", config(line)));
        let kept = before.map(|plugin| plugin.is_same(&watched.plugin(plugin.name())));
        assert_eq!(kept, [true, is_kept], "{line}");
    }
    let pinned = config(&format!("limits.timeout = \"20s\"\nsha256 = \"{}\"", "0".repeat(64)));
    watched.refuses(|files| files.write("banister.toml", pinned)).message.has("sha256");
}

#[test]
#[ignore = "needs Python's mcp package"]
fn an_mcp_server_is_started_again_only_for_a_change_of_its_own() {
    let server = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/mcp/tool_server.py");
    let config = |line: &str| {
        format!(
            "{AGENT}tools = ['kit']\n[mcp.kit]\n{line}\nallow.env = ['PATH']\ncommand = 'sh'\n\
             args = ['-c', 'echo $$ >> starts; exec python3 \"$0\"', '{server}']"
        )
    };
    let watched = Watched::start(Project::bare(&config("")));
    let starts = || fs::read_to_string(watched.project.path("starts")).unwrap();
    let first = starts();
    watched.takes(|files| files.write("banister.toml", config("guardrails.tool_input = ['pii']")));
    assert_eq!(starts(), first);

    watched.takes(|files| files.write("banister.toml", config("env.MOOD = 'calm'")));
    assert_eq!(starts().lines().count(), 2);
    let process = format!("/proc/{}/cwd", first.trim());
    eventually("the first server to end", || fs::read_link(&process).err());
}

#[test]
fn old_sets_are_freed_and_so_is_the_last() {
    let watched = Watched::start(Project::bare(&blocking("one")));
    let first = Arc::downgrade(&watched.live.current());
    watched.takes(|files| files.write("banister.toml", blocking("two")));
    eventually("the first set to go", || (first.strong_count() == 0).then_some(()));

    let last = Arc::downgrade(&watched.live.current());
    drop(watched.live);
    eventually("the last set to go", || (last.strong_count() == 0).then_some(()));
}
