//! Hot reload: a configuration that is cut short, and one that is shorter on purpose.

use std::os::unix::fs::symlink;

use banister::block_on;

use crate::support::watched::{AGENT, Watched, blocking};
use crate::support::{Project, TextChecks, guests};

/// A project whose `banister.toml` is a link to `kept/real.toml`.
fn linked() -> Watched {
    let project = Project::bare("").file("kept/real.toml", &blocking("one"));
    std::fs::remove_file(project.path("banister.toml")).unwrap();
    symlink("kept/real.toml", project.path("banister.toml")).unwrap();
    Watched::start(project)
}

#[test]
fn no_cut_of_the_configuration_removes_a_guardrail() {
    let plugin_first = format!(
        "[plugins.check]\nsource = \"misfit\"\nconfig.on = \"one\"\nconfig.verdict = \"trip\"\n\
         {AGENT}guardrails.input = [\"check\"]\n"
    );
    for whole in [blocking("one"), plugin_first] {
        let watched = Watched::start(Project::bare(&whole));
        // Also where the new version differs before the cut.
        let next = format!("default_agent = \"a\"\n{whole}");
        for text in [&whole, &next] {
            let lines = Vec::from_iter(text.lines().filter(|line| !line.is_empty()));
            for kept in 0..lines.len() {
                watched.refuses(|files| files.write("banister.toml", lines[..kept].join("\n")));
                assert!(watched.blocks("one"), "{:?}", &lines[..kept]);
            }
        }
    }
}

#[test]
fn a_guardrail_can_be_removed_on_purpose() {
    let watched = Watched::start(Project::bare(&blocking("one")));
    let inline = |lists: &str| format!("{AGENT}guardrails = {{ {lists} }}");
    let removals = [
        (blocking("one"), format!("{AGENT}guardrails.input = []")),
        (blocking("one"), blocking("one").replace("guardrails.input = [\"check\"]", "")),
        (blocking("one"), format!("{AGENT}# end\n")),
        (inline(r#"input = [], output = ["misfit"]"#), inline("input = []")),
    ];
    for (with, without) in removals {
        watched.takes(|files| files.write("banister.toml", with));
        assert_eq!(watched.names().len(), 1);
        watched.takes(|files| files.write("banister.toml", without));
        assert!(watched.names().is_empty());
    }

    watched.takes(|files| files.write("banister.toml", blocking("one")));
    let error = watched.refuses(|files| files.write("banister.toml", AGENT));
    error.message.has("ends before `agents.a.guardrails.input`").has("SIGHUP");
    assert_eq!(block_on(watched.live.reload()).error, None);
    assert!(!watched.blocks("one"));
}

#[test]
fn not_even_a_signal_vouches_for_an_empty_file() {
    let watched = Watched::start(Project::bare(&blocking("one")));
    watched.refuses(|files| files.write("banister.toml", "# Nothing yet\n"));
    block_on(watched.live.reload()).error.unwrap().message.has("# end").lacks("SIGHUP");
    assert!(watched.blocks("one"));
}

#[test]
fn an_edit_of_the_last_statement_is_not_taken_for_a_cut() {
    let start = format!("{AGENT}guardrails.input = [\"misfit\"]\n[plugins.misfit]\n");
    let watched = Watched::start(Project::bare(&start));
    for end in ["config = { on = \"x\" }", "config = { echo = true }", "config = {}"] {
        watched.takes(|files| files.write("banister.toml", format!("{start}{end}")));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_file_that_is_renamed_into_place_is_whole() {
    let plain = || Watched::start(Project::bare(&blocking("one")));
    for (watched, name) in
        [(plain(), "banister.toml"), (linked(), "banister.toml"), (linked(), "kept/real.toml")]
    {
        watched.write("next.toml", AGENT);
        watched.takes(|files| files.rename("next.toml", name));
        assert!(!watched.blocks("one"), "{name}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_new_file_that_is_written_in_place_is_not_whole() {
    // As some editors save, and as `git checkout` writes.
    for watched in [Watched::start(Project::bare(&blocking("one"))), linked()] {
        watched.refuses(|files| files.rename("banister.toml", "banister.toml~"));
        watched.refuses(|files| files.write("banister.toml", AGENT)).message.has("half-written");
        assert!(watched.blocks("one"));
    }
}

#[test]
fn being_whole_does_not_pass_to_the_next_version() {
    let watched = linked();
    let cut = || {
        watched.refuses(|files| files.write("banister.toml", AGENT)).message.has("half-written");
        assert!(watched.blocks("one"));
    };
    watched.write("next.toml", "broken");
    symlink("next.toml", watched.project.path("link")).unwrap();
    watched.refuses(|files| files.rename("link", "banister.toml"));
    cut();

    watched.write("next.toml~", blocking("one"));
    watched.takes(|files| files.rename("next.toml~", "banister.toml"));
    cut();

    watched.write("banister.toml", blocking("one"));
    assert_eq!(block_on(watched.live.reload()).error, None);
    cut();
}

#[test]
fn a_signal_holds_while_a_plugin_is_waited_for() {
    let watched = Watched::start(Project::bare(&blocking("one")));
    let shorter = format!("{AGENT}tools = [\"late\"]");
    watched.refuses(|files| files.write("banister.toml", shorter));
    block_on(watched.live.reload()).error.unwrap().message.has("no late.wasm");
    watched.takes(|files| files.write("plugins/late.wasm", guests::wasm("misfit")));
    assert_eq!(watched.names(), ["late"]);
}
