//! `shortstop report` and `takedown`.

use anyhow::Result;
use http::Method;
use serde_json::json;

use super::jobs::JOB_FIELDS;
use super::links::{Limit, Named};
use super::session::{Group, Session};

#[derive(clap::Subcommand)]
pub enum Reports {
    /// List open reports, newest first
    List(Limit),
    /// Close a report, and leave its link as it is
    Dismiss { id: String },
}

pub async fn reports(group: Group<Reports>, Session { api, output }: &Session) -> Result<()> {
    match group.command {
        Reports::List(limit) => {
            let fields = ["id", "created_at", "short_url", "owner", "url", "note"];
            output.list(api.get(&["reports"]).pages(limit.count()), &fields).await
        }
        Reports::Dismiss { id } => {
            api.delete(&["reports", &id]).bytes().await?;
            output.done("Dismissed.")
        }
    }
}

#[derive(clap::Subcommand)]
pub enum Takedowns {
    /// Make a link answer 410, in a way that its owner cannot undo
    Link {
        #[command(flatten)]
        link: Named,
        /// Shown to the owner
        #[arg(long)]
        reason: Option<String>,
    },
    /// Take down all of an account's links, and those that it made in other workspaces
    Account {
        id: String,
        /// Shown to the owner
        #[arg(long)]
        reason: Option<String>,
    },
    /// Take down all of a workspace's links
    Workspace {
        id: String,
        /// Shown to its members
        #[arg(long)]
        reason: Option<String>,
    },
    /// Let a link work again
    Lift(Named),
}

pub async fn takedowns(group: Group<Takedowns>, Session { api, output }: &Session) -> Result<()> {
    match group.command {
        Takedowns::Link { link, reason } => {
            let body = json!({ "reason": reason }).to_string();
            link.request(api, Method::PUT, &["takedown"])?.body(body).bytes().await?;
            output.done(format_args!("Took down {}.", link.link))
        }
        Takedowns::Account { id, reason } => {
            let request = api.post(&["accounts", &id, "takedown"], &json!({ "reason": reason }));
            output.item(&request.repeatable().json().await?, &JOB_FIELDS)
        }
        Takedowns::Workspace { id, reason } => {
            let request = api.post(&["workspaces", &id, "takedown"], &json!({ "reason": reason }));
            output.item(&request.repeatable().json().await?, &JOB_FIELDS)
        }
        Takedowns::Lift(link) => {
            link.request(api, Method::DELETE, &["takedown"])?.bytes().await?;
            output.done(format_args!("Lifted the takedown of {}.", link.link))
        }
    }
}
