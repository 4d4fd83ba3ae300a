//! `shortstop key`.

use anyhow::Result;
use serde_json::json;

use super::session::{Group, Session};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List your keys
    List,
    /// Make a key, and print it this once
    Create {
        /// What the key is for
        name: String,
        #[arg(long, default_value = "full", value_parser = ["full", "read-only", "create-only"])]
        scope: String,
    },
    /// Stop a key from working
    Revoke { id: String },
}

pub async fn run(group: Group<Command>, Session { api, output }: &Session) -> Result<()> {
    match group.command {
        Command::List => {
            output
                .list(api.get(&["keys"]).pages(None), &["id", "name", "scope", "created_at", "revoked_at"])
                .await
        }
        Command::Create { name, scope } => {
            output.only(&api.post(&["keys"], &json!({ "name": name, "scope": scope })).json().await?, "key")
        }
        Command::Revoke { id } => {
            api.delete(&["keys", &id]).bytes().await?;
            output.done("Revoked. The key stops working everywhere within 60 seconds.")
        }
    }
}
