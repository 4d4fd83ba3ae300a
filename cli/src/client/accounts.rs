//! `shortstop account` and `whoami`.

use anyhow::Result;
use serde_json::json;

use super::bodies::changes;
use super::links::Limit;
use super::session::{Group, Session};

const FIELDS: [&str; 7] = ["id", "name", "email", "admin", "suspended", "links_per_hour", "created_at"];

#[derive(clap::Subcommand)]
pub enum Command {
    /// List accounts, newest first
    List(Limit),
    /// Make an account, and show its first key this once
    Create {
        name: String,
        /// For signing in to the dashboard
        #[arg(long)]
        email: Option<String>,
        #[arg(long)]
        admin: bool,
        /// [default: the deployment's]
        #[arg(long, value_name = "N")]
        links_per_hour: Option<u64>,
    },
    /// Show an account
    Show { id: String },
    /// Change an account
    Edit {
        id: String,
        #[arg(long)]
        name: Option<String>,
        #[arg(long)]
        email: Option<String>,
        #[arg(long)]
        admin: Option<bool>,
        #[arg(long, value_name = "N")]
        links_per_hour: Option<u64>,
        /// Remove the address, or go back to the deployment's limit
        #[arg(long, value_name = "OPTION", value_delimiter = ',', value_parser = ["email", "links-per-hour"])]
        clear: Vec<String>,
    },
    /// Stop an account's keys and sign-ins. Its links keep working
    Suspend { id: String },
    /// End a suspension
    Resume { id: String },
    /// Print a link that sets the account's dashboard password, once
    Invite { id: String },
}

pub async fn run(group: Group<Command>, Session { api, output }: &Session) -> Result<()> {
    let request = match group.command {
        Command::List(limit) => {
            return output.list(api.get(&["accounts"]).pages(limit.count()), &FIELDS).await;
        }
        Command::Invite { id } => {
            return output.only(&api.post(&["accounts", &id, "invitation"], &json!({})).json().await?, "url");
        }
        Command::Create { name, email, admin, links_per_hour } => {
            let account =
                json!({ "name": name, "email": email, "admin": admin, "links_per_hour": links_per_hour });
            api.post(&["accounts"], &account)
        }
        Command::Show { id } => api.get(&["accounts", &id]),
        Command::Edit { id, name, email, admin, links_per_hour, clear } => {
            let fields =
                json!({ "name": name, "email": email, "admin": admin, "links_per_hour": links_per_hour });
            api.patch(&["accounts", &id], &changes(fields, &clear)?)
        }
        Command::Suspend { id } => api.patch(&["accounts", &id], &json!({ "suspended": true })),
        Command::Resume { id } => api.patch(&["accounts", &id], &json!({ "suspended": false })),
    };
    output.item(&request.json().await?, &[&FIELDS[..], &["key"]].concat())
}

pub async fn who_am_i(Session { api, output }: &Session) -> Result<()> {
    output.item(&api.get(&["me"]).json().await?, &[&FIELDS[..], &["key_name", "scope"]].concat())
}
