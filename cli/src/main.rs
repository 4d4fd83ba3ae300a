//! The `shortstop` command.

mod aws;
mod client;
mod operator;
mod serve;
mod store;

use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

/// A URL shortener for one machine or AWS
#[derive(Parser)]
#[command(name = "shortstop", version, after_long_help = client::EXIT_CODES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the shortener on this machine
    Serve(Box<serve::Options>),
    #[command(flatten)]
    Client(Box<client::Command>),
    #[command(flatten)]
    Operator(operator::Command),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

fn print_completions(shell: clap_complete::Shell) -> anyhow::Result<()> {
    // The generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "shortstop", &mut script);
    Ok(std::io::stdout().write_all(&script)?)
}

#[tokio::main]
async fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Serve(options) => serve::run(*options).await,
        Command::Client(command) => command.run().await,
        Command::Operator(command) => command.run().await,
        Command::Completions { shell } => print_completions(shell),
    };
    outcome.map_or_else(|error| client::report(&error), |()| ExitCode::SUCCESS)
}
