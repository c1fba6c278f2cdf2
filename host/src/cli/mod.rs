//! The command line: parse, call the library, present.

mod chat;
mod check;
mod checker;
mod completions;
mod eval;
mod exit;
mod help;
mod init;
mod input;
mod log;
mod mcp;
mod output;
mod plugin;
mod project;
mod run;
mod run_options;
mod schema;
mod serve;
mod session;
mod style;
mod table;
mod trace;
mod validate;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use exit::Exit;
use help::examples;
use project::Project;

const EXIT_CODES: &str =
    "Exit codes: 0 done, 1 failed, 2 bad usage or configuration, 3 blocked, 130 interrupted.\n\n";

/// Runs LLM agents whose guardrails and tools are sandboxed WebAssembly components.
#[derive(Parser)]
#[command(version, after_help = EXIT_CODES.to_owned() + &examples(&[
    "banister init my-agent",
    r#"banister run "My address is ada@example.com""#,
    "git diff | banister check --guardrail secrets",
    "banister trace show last",
]))]
struct Cli {
    #[command(subcommand)]
    command: Command,

    #[command(flatten)]
    project: Project,

    /// Log each verdict, retry and compilation
    #[arg(short, long, global = true, help_heading = "Global options")]
    verbose: bool,

    /// How to write the log
    #[arg(long, global = true, value_enum, default_value_t, value_name = "FORMAT")]
    #[arg(env = "BANISTER_LOG_FORMAT", help_heading = "Global options")]
    log_format: log::Format,
}

#[derive(Subcommand)]
enum Command {
    Init(init::Args),
    Run(run::Args),
    Chat(chat::Args),
    Session(session::Args),
    Serve(serve::Args),
    Check(check::Args),
    Eval(eval::Args),
    Mcp(mcp::Args),
    Validate(validate::Args),
    Trace(trace::Args),
    Plugin(plugin::Args),
    Schema(schema::Args),
    Completions(completions::Args),
}

pub fn main() -> ExitCode {
    let Cli { command, project, verbose, log_format } = Cli::parse();
    log::start(verbose, log_format);
    let outcome = banister::block_on(async {
        match command {
            Command::Init(args) => args.execute(),
            Command::Run(args) => args.execute(&project).await,
            Command::Chat(args) => args.execute(&project).await,
            Command::Session(args) => args.execute(&project).await,
            Command::Serve(args) => args.execute(&project).await,
            Command::Check(args) => args.execute(&project).await,
            Command::Eval(args) => args.execute(&project).await,
            Command::Mcp(args) => args.execute(&project).await,
            Command::Validate(args) => args.execute(&project).await,
            Command::Trace(args) => args.execute().await,
            Command::Plugin(args) => args.execute(&project).await,
            Command::Schema(args) => args.execute(),
            Command::Completions(args) => args.execute(Cli::command()),
        }
    });
    outcome.unwrap_or_else(|error| Exit::report(&error)).into()
}
