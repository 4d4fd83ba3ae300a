//! `shortstop account` and `whoami`.

use anyhow::Result;
use serde_json::json;

use super::bodies::changes;
use super::jobs::JOB_FIELDS;
use super::links::Limit;
use super::session::{Group, Session};

const FIELDS: [&str; 7] = ["id", "name", "email", "admin", "suspended", "links_per_hour", "created_at"];
const SIGN_IN_FIELDS: [&str; 3] = ["email_confirmed", "second_factor", "single_sign_on"];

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
    /// Vouch for the address that an account's owner typed, so that it counts for memberships and single sign-on
    ConfirmEmail { id: String },
    /// Remove the second factor of someone who has lost theirs
    ResetSecondFactor { id: String },
    /// Part an account from its identity at the provider of single sign-on
    ResetIdentity { id: String },
    /// Remove an account for good: end its keys and sign-ins, erase its name, and hand on its links
    Remove {
        id: String,
        /// The workspace that gets its personal links, or an account's id for that account's personal one
        #[arg(long, value_name = "WORKSPACE")]
        links_to: String,
    },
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
        Command::Remove { id, links_to } => {
            let job = api.delete(&["accounts", &id]).query("links_to", Some(links_to)).json().await?;
            return output.item(&job, &JOB_FIELDS);
        }
        Command::ConfirmEmail { id } => api.patch(&["accounts", &id], &json!({ "email_confirmed": true })),
        Command::ResetSecondFactor { id } => {
            api.patch(&["accounts", &id], &json!({ "second_factor": false }))
        }
        Command::ResetIdentity { id } => api.patch(&["accounts", &id], &json!({ "single_sign_on": false })),
        Command::Show { id } => api.get(&["accounts", &id]),
        Command::Edit { id, name, email, admin, links_per_hour, clear } => {
            let fields =
                json!({ "name": name, "email": email, "admin": admin, "links_per_hour": links_per_hour });
            api.patch(&["accounts", &id], &changes(fields, &clear)?)
        }
        Command::Suspend { id } => api.patch(&["accounts", &id], &json!({ "suspended": true })),
        Command::Resume { id } => api.patch(&["accounts", &id], &json!({ "suspended": false })),
    };
    output.item(&request.json().await?, &[&FIELDS[..], &SIGN_IN_FIELDS, &["key"]].concat())
}

pub async fn who_am_i(Session { api, output }: &Session) -> Result<()> {
    output.item(
        &api.get(&["me"]).json().await?,
        &[&FIELDS[..], &["key_name", "scope", "workspace", "workspace_name", "role"]].concat(),
    )
}
