//! `shortstop key`.

use anyhow::Result;
use serde_json::json;

use super::bodies::expiry;
use super::session::{Group, Session};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List your keys in the workspace, or as its owner all its keys
    List,
    /// Make a key, and print it this once
    Create {
        /// What the key is for
        name: String,
        #[arg(long, default_value = "full", value_parser = ["full", "read-only", "create-only"])]
        scope: String,
        /// It belongs to the workspace, and outlives any person
        #[arg(long)]
        service: bool,
        /// A duration (90d), a date (through its end in UTC), or a time with an offset [default: never]
        #[arg(long, value_name = "WHEN")]
        expires: Option<String>,
    },
    /// Stop a key from working
    Revoke { id: String },
}

pub async fn run(group: Group<Command>, Session { api, output }: &Session) -> Result<()> {
    match group.command {
        Command::List => {
            let fields = [
                "id",
                "name",
                "scope",
                "account_name",
                "service",
                "active",
                "created_at",
                "last_used_at",
                "expires_at",
                "revoked_at",
            ];
            output.list(api.get(&["keys"]).pages(None), &fields).await
        }
        Command::Create { name, scope, service, expires } => {
            let mut body = json!({ "name": name, "scope": scope, "service": service });
            if let Some((field, value)) = expires.as_deref().map(expiry).transpose()? {
                body[field] = value;
            }
            output.only(&api.post(&["keys"], &body).json().await?, "key")
        }
        Command::Revoke { id } => {
            api.delete(&["keys", &id]).bytes().await?;
            output.done("Revoked. The key stops working everywhere within 60 seconds.")
        }
    }
}
