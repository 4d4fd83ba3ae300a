//! `shortstop workspace`.

use anyhow::Result;
use serde_json::{Value, json};
use shortstop_service::workspaces::Role;

use super::bodies::changes;
use super::output::{print, print_fields, print_table};
use super::session::{Group, Session};

const FIELDS: [&str; 6] = ["id", "name", "role", "suspended", "links_per_hour", "created_at"];
const MEMBER_FIELDS: [&str; 5] = ["account", "name", "email", "role", "by_group"];

/// A workspace is named by its id or its name.
#[derive(clap::Subcommand)]
pub enum Command {
    /// List your workspaces
    List {
        /// Everyone's but the personal ones (admin)
        #[arg(long)]
        all: bool,
    },
    /// Make a workspace, with you as its owner
    Create { name: String },
    /// Show a workspace and its members
    Show { id: String },
    /// Rename a workspace, or as an admin limit it
    Edit {
        id: String,
        #[arg(long)]
        name: Option<String>,
        /// For all its members and keys together (admin)
        #[arg(long, value_name = "N")]
        links_per_hour: Option<u64>,
        /// Remove the limit (admin)
        #[arg(long, value_name = "OPTION", value_parser = ["links-per-hour"])]
        clear: Vec<String>,
    },
    /// Delete a workspace that has no codes
    Delete { id: String },
    /// Add a member, or change their role
    #[command(alias = "set-member")]
    AddMember {
        id: String,
        /// An account's id or e-mail address
        account: String,
        #[arg(long, value_parser = Role::ALL.map(Role::as_str))]
        role: String,
    },
    /// Remove a member, or with your own account leave
    RemoveMember {
        id: String,
        /// An account's id or e-mail address
        account: String,
    },
    /// Stop a workspace's keys, and its members' work in it. Its links keep working (admin)
    Suspend { id: String },
    /// End a suspension (admin)
    Resume { id: String },
}

pub async fn run(group: Group<Command>, Session { api, output }: &Session) -> Result<()> {
    let request = match group.command {
        Command::List { all } => {
            return output
                .list(api.get(&["workspaces"]).query("all", all.then_some("true")).pages(None), &FIELDS)
                .await;
        }
        Command::Show { id } => {
            let workspace: Value = api.get(&["workspaces", &id]).json().await?;
            return output.show(&workspace, || {
                print_fields(&workspace, &FIELDS)?;
                print("")?;
                print_table(&workspace["members"], &MEMBER_FIELDS)
            });
        }
        Command::Delete { id } => {
            api.delete(&["workspaces", &id]).bytes().await?;
            return output.done("Deleted.");
        }
        Command::AddMember { id, account, role } => {
            let member = api.put(&["workspaces", &id, "members", &account], &json!({ "role": role }));
            return output.item(&member.json().await?, &MEMBER_FIELDS);
        }
        Command::RemoveMember { id, account } => {
            api.delete(&["workspaces", &id, "members", &account]).bytes().await?;
            return output.done("Removed. Their keys for it stop working everywhere within 60 seconds.");
        }
        Command::Create { name } => api.post(&["workspaces"], &json!({ "name": name })),
        Command::Edit { id, name, links_per_hour, clear } => api.patch(
            &["workspaces", &id],
            &changes(json!({ "name": name, "links_per_hour": links_per_hour }), &clear)?,
        ),
        Command::Suspend { id } => api.patch(&["workspaces", &id], &json!({ "suspended": true })),
        Command::Resume { id } => api.patch(&["workspaces", &id], &json!({ "suspended": false })),
    };
    output.item(&request.json().await?, &FIELDS)
}
