//! `banister completions`

use crate::support::{Outcome, Project, TextChecks};

/// Calls the function that is registered for `banister`, as bash does at a tab after `$1`.
const PRESS_TAB: &str = r#"
source banister.bash
[[ $(complete -p banister) =~ -F\ ([^ ]+) ]]
read -ra COMP_WORDS <<<"$1"
COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
"${BASH_REMATCH[1]}" banister "${COMP_WORDS[COMP_CWORD]}" "${COMP_WORDS[COMP_CWORD - 1]}"
echo -n "${COMPREPLY[*]}"
"#;

#[test]
fn bash_completes_commands_options_and_values() {
    let project = Project::empty();
    let script = project.run(&["completions", "bash"]).exits(0).stdout;
    let project = project.file("banister.bash", &script);
    for (typed, offered) in [
        ("banister ch", "chat check"),
        ("banister plugin ins", "inspect"),
        ("banister run --max-t", "--max-turns --max-tokens"),
        ("banister check --stage tool_", "tool_input tool_output"),
        ("banister plugin new --lang p", "python"),
    ] {
        let pressed = project.program("bash").args(["-c", PRESS_TAB, "bash", typed]).output();
        assert_eq!(Outcome::from(pressed.unwrap()).exits(0).stdout, offered, "{typed}");
    }
}

#[test]
fn each_shell_gets_a_script_and_an_unknown_one_the_choices() {
    let project = Project::empty();
    for shell in ["zsh", "fish", "powershell", "elvish"] {
        project.run(&["completions", shell]).exits(0).stdout.has("max-false-alarms");
    }
    project.run(&["completions", "csh"]).exits(2).stderr.has("fish");
}
