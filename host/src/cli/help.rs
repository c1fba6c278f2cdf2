//! What `--help` shows below a command's options.

use clap::builder::Styles;

/// A section of examples, headed as clap heads its own.
pub fn examples(lines: &[&str]) -> String {
    let heading = *Styles::default().get_header();
    format!("{heading}Examples:{heading:#}\n  {}", lines.join("\n  "))
}

#[cfg(test)]
mod tests {
    use clap::{Command, CommandFactory};

    use crate::cli::Cli;

    /// The arguments of the `banister` command in a shell line.
    fn call(line: &str) -> Vec<String> {
        let words = shlex::split(line).unwrap_or_else(|| panic!("a quote is open in `{line}`"));
        let from_program = words.into_iter().skip_while(|word| word != "banister");
        from_program.take_while(|word| !["|", "<", ">"].contains(&&**word)).collect()
    }

    fn check(command: &Command, path: &[&str]) {
        let help = command.clone().render_help().to_string();
        let examples = help.split_once("\nExamples:\n").map_or("", |(_, examples)| examples);
        assert!(!examples.trim().is_empty(), "{path:?} has no example");
        for line in examples.lines() {
            let parsed = Cli::command().try_get_matches_from(call(line));
            let mut matches = &parsed.unwrap_or_else(|error| panic!("{line}\n{error}"));
            for name in path {
                let inner = matches.subcommand_matches(name);
                matches = inner.unwrap_or_else(|| panic!("`{line}` is no example of {path:?}"));
            }
        }
        for inner in command.get_subcommands() {
            check(inner, &[path, &[inner.get_name()]].concat());
        }
    }

    #[test]
    fn every_command_has_examples_of_itself_that_parse() {
        check(&Cli::command(), &[]);
    }
}
