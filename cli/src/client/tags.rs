//! `shortstop tags`.

use anyhow::Result;
use serde_json::{Value, json};
use shortstop_shared::error::quoted;

use super::exit::Exit;
use super::jobs;
use super::session::Session;

#[derive(clap::Args)]
pub struct Tags {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List every tag, with its links and their clicks (the default)
    List,
    /// Rename a tag on every link. If NEW exists, the two are merged
    Rename { old: String, new: String },
    /// Take a tag off every link
    Remove { tag: String },
}

pub async fn run(tags: Tags, session @ Session { api, output }: &Session) -> Result<()> {
    let (request, tag) = match tags.command.unwrap_or(Command::List) {
        Command::List => {
            return output.list(api.get(&["tags"]).pages(None), &["name", "links", "clicks"]).await;
        }
        Command::Rename { old, new } => (api.patch(&["tags", &old], &json!({ "name": new })), old),
        Command::Remove { tag } => (api.delete(&["tags", &tag]), tag),
    };
    let job: Value = request.unrepeatable().json().await?;
    if job["total"] == 0 {
        return Err(Exit::NotFound.because(format!("No link has the tag {}.", quoted(&tag))).into());
    }
    jobs::see_through(job, session).await
}
