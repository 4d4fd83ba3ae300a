//! `shortstop audit`.

use std::io;

use anyhow::Result;
use serde_json::Value;
use shortstop_service::audit::{AuditCsv, AuditEntry};

use super::links::Limit;
use super::remarks::say;
use super::session::Session;

const FIELDS: [&str; 7] = ["at", "action", "by/name", "by/via", "target_name", "workspace_name", "changes"];

/// Without --workspace, an admin sees everything.
#[derive(clap::Args)]
pub struct Audit {
    /// The id or e-mail address of whoever acted
    #[arg(long, value_name = "ACCOUNT")]
    actor: Option<String>,
    /// An action such as link.edited, or all of a kind: link
    #[arg(long)]
    action: Option<String>,
    /// A code, a host or an id
    #[arg(long)]
    target: Option<String>,
    /// A date in UTC, or a time with an offset
    #[arg(long, value_name = "WHEN")]
    from: Option<String>,
    /// Likewise, and included
    #[arg(long, value_name = "WHEN")]
    to: Option<String>,
    /// Print every entry that matches, as CSV
    #[arg(long, conflicts_with_all = ["json", "limit"])]
    csv: bool,
    #[command(flatten)]
    limit: Limit,
}

pub async fn run(audit: Audit, Session { api, output }: &Session) -> Result<()> {
    // As a filter, so that an admin can name a workspace without being in it.
    let mut api = api.clone();
    let workspace = api.workspace.take();
    let Audit { actor, action, target, from, to, csv, limit } = audit;
    // One workspace's log always has its creations. Before a file's header, this also meets any refusal.
    let is_asked_first = workspace.is_none() || csv;
    let filters = [
        ("workspace", workspace),
        ("actor", actor),
        ("action", action),
        ("target", target),
        ("from", from),
        ("to", to),
    ];
    let request =
        filters.into_iter().fold(api.get(&["audit"]), |request, (name, value)| request.query(name, value));
    let lacks_creations = is_asked_first
        && request.clone().query("limit", Some("1")).json::<Value>().await?["has_creations"] == false;
    if lacks_creations {
        say("There are too many workspaces to list their new links together. Add --workspace for those.");
    }
    if !csv {
        return output.list(request.pages(limit.count()), &FIELDS).await;
    }
    let (mut file, mut pages) = (AuditCsv::new(io::stdout())?, request.pages(None));
    if lacks_creations {
        file.note_absent_creations()?;
    }
    while let Some(entries) = pages.next::<AuditEntry>().await? {
        file.write(&entries)?;
    }
    pages.require_whole()
}
