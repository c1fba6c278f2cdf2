//! Colour on a terminal, and none in a pipe or under `NO_COLOR`.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::FromRawFd;
use std::process::Command;
use std::ptr::null_mut;

use regex::Regex;

use crate::support::{Outcome, Project, TextChecks, say};

/// Each thing that is coloured: the command, and the words that a colour must stand before.
const COLOURED: [(&[&str], &str); 12] = [
    (&["--help"], "Examples:"),
    (&["plugin", "new", "--help"], "Usage:"),
    (&["run", "--no-such-option"], "error:"),
    (&["validate", "-c", "missing.toml"], "error:"),
    (&["validate", "-c", "typo.toml"], "^^^^^"),
    (&["run", "--session", "s", "I am ada@example.com"], "note:"),
    (&["chat"], "verdict:"),
    (&["trace", "show"], "redact"),
    (&["trace", "list"], "completed"),
    (&["session", "list"], "MESSAGES"),
    (&["plugin", "list"], "SOURCE"),
    (&["eval", "labelled.csv"], "precision"),
];

fn project() -> Project {
    Project::new("agents.a.guardrails.input = ['pii']")
        .file("typo.toml", "agnts = 1 # \u{9b}2J")
        .file("labelled.csv", "text,label\nada@example.com,true\n")
        .file("typed.txt", "I am ada@example.com\n")
        .replies([say("Hello.")])
}

fn command(project: &Project, args: &[&str]) -> Command {
    let mut command = project.command(args);
    for name in ["NO_COLOR", "CLICOLOR", "CLICOLOR_FORCE", "CI"] {
        command.env_remove(name);
    }
    command.env("TERM", "xterm").stdin(File::open(project.path("typed.txt")).unwrap());
    command
}

/// A new terminal: the side that a user has, and the side that a program has.
fn terminal() -> (File, File) {
    let (mut user, mut program) = (0, 0);
    // SAFETY: the call fills two descriptors, which nothing else owns.
    let opened = unsafe {
        assert_eq!(libc::openpty(&mut user, &mut program, null_mut(), null_mut(), null_mut()), 0);
        [user, program].map(|descriptor| File::from_raw_fd(descriptor))
    };
    // Unlike the originals, copies are not inherited by the programs of other tests.
    opened.map(|file| file.try_clone().unwrap()).into()
}

/// All that `command` draws on a terminal.
fn on_terminal(mut command: Command) -> String {
    const END: &[u8] = b"<the end>";
    let (mut user, mut program) = terminal();
    command.stdout(program.try_clone().unwrap()).stderr(program.try_clone().unwrap());
    let screen = std::thread::spawn(move || {
        let (mut drawn, mut chunk) = (Vec::new(), [0; 4096]);
        while !drawn.ends_with(END) {
            let length = user.read(&mut chunk).unwrap();
            drawn.extend(&chunk[..length]);
        }
        String::from_utf8(drawn).unwrap()
    });
    command.status().unwrap();
    program.write_all(END).unwrap();
    screen.join().unwrap()
}

fn colour_before(words: &str) -> Regex {
    Regex::new(&format!(r"\x1b\[[0-9;]*m{}", regex::escape(words))).unwrap()
}

#[test]
fn a_terminal_gets_colour_unless_no_color_is_set() {
    let project = project();
    for (args, words) in COLOURED {
        let drawn = on_terminal(command(&project, args));
        assert!(colour_before(words).is_match(&drawn), "{args:?} drew {drawn:?}");
        drawn.lacks("\u{9b}");

        let mut plain = command(&project, args);
        plain.env("NO_COLOR", "1");
        let drawn = on_terminal(plain);
        assert!(!colour_before("").is_match(drawn.has(words)), "{args:?} drew {drawn:?}");
    }
}

#[test]
fn a_pipe_gets_no_control_sequence_unless_colour_is_forced() {
    let project = project();
    for (args, words) in COLOURED {
        let shown = Outcome::from(command(&project, args).output().unwrap()).shown();
        shown.has(words).lacks("\x1b").lacks("\r").lacks("\u{9b}");

        let forced = command(&project, args).env("CLICOLOR_FORCE", "1").output();
        let shown = Outcome::from(forced.unwrap()).shown();
        assert!(colour_before(words).is_match(&shown), "{args:?} wrote {shown:?}");
    }
}

#[test]
fn only_a_terminal_gets_a_progress_bar() {
    let (project, args) = (project(), ["eval", "labelled.csv"]);
    on_terminal(command(&project, &args)).has("0/1 texts");
    assert_eq!(Outcome::from(command(&project, &args).output().unwrap()).exits(0).stderr, "");
}

#[test]
fn a_json_log_holds_nothing_but_json() {
    let project = project().file("strict.toml", "plugins.pii.action = 'tripwire'");
    for (args, words) in [
        (&["validate", "-c", "typo.toml"][..], "unknown key `agnts`"),
        (&["check", "-c", "strict.toml", "-g", "pii"], "blocked: "),
        (&["chat"], "verdict: "),
    ] {
        let mut command = command(&project, args);
        command.args(["--log-format", "json"]).env("CLICOLOR_FORCE", "1");
        let log = Outcome::from(command.output().unwrap()).stderr;
        for line in log.has(words).lacks("\\u001b").lines() {
            assert!(serde_json::from_str::<serde_json::Value>(line).is_ok(), "{line}");
        }
    }
}
