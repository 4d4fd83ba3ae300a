//! The audit log's entries as callers read them.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use shortstop_shared::error::Result;
use shortstop_shared::link::AccountId;

use super::change::Change;
use super::event::{AuditRecord, Event, Target};
use crate::Service;
use crate::accounts::Actor;
use crate::workspaces::Workspace;

#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct AuditEntry {
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    /// What kind of thing, a full stop, and what was done to it: `link.edited`.
    pub action: String,
    pub by: Actor,
    /// A link's code, a host, or the id of an account, a workspace or a key.
    pub target: String,
    /// A link's short URL, or the present name of an account or a workspace. Otherwise `target` again.
    pub target_name: String,
    /// `null` for what concerns the whole deployment.
    pub workspace: Option<String>,
    /// A personal workspace goes by its account's name.
    pub workspace_name: Option<String>,
    /// By field. A value is cut at 1,000 bytes.
    pub changes: BTreeMap<String, Change>,
}

impl Target {
    pub(super) fn id(&self) -> &str {
        match self {
            Self::Link(key) => key.1.as_str(),
            Self::Account(id) => &id.0,
            Self::Workspace(id) => &id.0,
            Self::Named(name) => name,
        }
    }
}

impl Service {
    /// Gives each id its present name.
    pub(super) async fn audit_entries(&self, records: Vec<AuditRecord>) -> Result<Vec<AuditEntry>> {
        let (mut accounts, mut teams) = (Vec::<AccountId>::new(), Vec::new());
        for Event { by, target, workspace, .. } in records.iter().map(|record| &record.event) {
            accounts.extend(by.account.clone());
            accounts.extend(if let Target::Account(id) = target { Some(id.clone()) } else { None });
            match workspace.as_ref().map(|id| (id, id.account())) {
                Some((_, Some(account))) => accounts.push(account),
                Some((team, None)) => teams.push(Workspace::key(team)),
                None => {}
            }
        }
        teams.sort();
        teams.dedup();
        let mut names: HashMap<_, _> =
            accounts.iter().map(|id| id.0.clone()).zip(self.names(accounts.clone()).await?).collect();
        let teams = self.store.get_many(&teams).await?;
        let teams = teams.iter().flatten().filter_map(|record| self.damage.skip(record.read::<Workspace>()));
        names.extend(teams.map(|team| (team.id.0, team.name)));
        let name = |id: &str| names.get(id).map_or(id, String::as_str).to_owned();

        let domain = |record: &AuditRecord| {
            if let Target::Link(key) = &record.event.target { Some(key.0) } else { None }
        };
        let directory = self.directory_with(records.iter().filter_map(domain).max()).await?;
        let entry = |AuditRecord { at, event }| {
            let Event { action, mut by, target, workspace, changes } = event;
            by.name = by.account.as_ref().map_or(by.name, |id| name(&id.0));
            AuditEntry {
                at,
                action,
                by: by.into(),
                target: target.id().to_owned(),
                target_name: match &target {
                    Target::Link(key) => directory.short_url(key),
                    Target::Named(text) => text.clone(),
                    Target::Account(_) | Target::Workspace(_) => name(target.id()),
                },
                workspace_name: workspace.as_ref().map(|id| name(&id.0)),
                workspace: workspace.map(|id| id.to_string()),
                changes: Change::all(changes),
            }
        };
        Ok(records.into_iter().map(entry).collect())
    }
}
