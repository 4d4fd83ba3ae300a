//! The pages that only admins see.

pub mod account;
pub mod accounts;
pub mod blocklist;
pub mod domain;
pub mod domains;
pub mod reports;
pub mod settings;

use shortstop_service::jobs::JobView;
use shortstop_service::paging::{MAX_LIMIT, PageRequest};
use shortstop_service::workspaces::WorkspaceView;
use shortstop_shared::Result;
use shortstop_shared::error::Fault;

use crate::session::Session;

/// The job with this id, if it was ever asked for.
pub async fn job(session: &Session, id: &str) -> Result<Option<JobView>> {
    match session.service.show_job(&session.caller, id).await {
        Err(error) if error.fault == Fault::NotFound => Ok(None),
        found => found.map(Some),
    }
}

/// The workspaces that a menu offers an admin: the newest thousand, by name.
async fn teams(session: &Session) -> Result<Vec<WorkspaceView>> {
    let most = PageRequest { limit: Some(MAX_LIMIT), cursor: None };
    let mut teams = session.service.list_all_workspaces(&session.caller, &most).await?.items;
    teams.sort_by_cached_key(|team| team.name.to_lowercase());
    Ok(teams)
}

/// A workspace as a line of a text area shows it: its name, and its id in brackets.
fn named_with_id(teams: &[WorkspaceView], id: &str) -> String {
    teams
        .iter()
        .find(|team| team.id == id)
        .map_or_else(|| id.to_owned(), |team| format!("{} [{id}]", team.name))
}

/// The id in such a line, or else all of it.
fn id_or_name(line: &str) -> String {
    line.trim()
        .strip_suffix(']')
        .and_then(|line| line.rsplit_once('['))
        .map_or(line.trim(), |(_, id)| id)
        .to_owned()
}
