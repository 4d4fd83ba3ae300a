//! What every client command works with.

use super::api::Api;
use super::output::Output;

pub struct Session {
    pub api: Api,
    pub output: Output,
}

/// The arguments of a command that has subcommands.
#[derive(clap::Args)]
pub struct Group<T: clap::Subcommand> {
    #[command(subcommand)]
    pub command: T,
}
