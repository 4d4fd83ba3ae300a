//! Looks for codes that a deleted workspace still owns, and brings it back if there is one. All deletions share it.

use std::collections::BTreeMap;

use async_trait::async_trait;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use shortstop_shared::error::Result;
use shortstop_shared::link::{Claim, LinkKey, WorkspaceId};
use shortstop_shared::store::{Page, Record};

use super::job::{Job, PAGE, Step};
use crate::Service;
use crate::workspaces::Workspace;

/// What a request can read in about a second.
const PAGES_IN_A_REQUEST: usize = 10;

#[derive(Serialize, Deserialize)]
pub struct WorkspaceDeletions;

/// One code for each workspace but the personal ones that has any among `records`.
fn owners(records: &[Record]) -> BTreeMap<WorkspaceId, LinkKey> {
    let code = |record: &Record| Some((record.read::<Claim>().ok()?.owner, LinkKey::stored_at(&record.key)?));
    let claims = records.iter().filter(|record| record.is::<Claim>());
    claims.filter_map(code).filter(|(owner, _)| owner.account().is_none()).collect()
}

impl Service {
    /// One of the workspace's codes, if the first few pages of the store have one. Exact for a small store.
    pub(crate) async fn code_found_soon(&self, workspace: &WorkspaceId) -> Result<Option<LinkKey>> {
        let mut position = None;
        for _ in 0..PAGES_IN_A_REQUEST {
            let page = self.store.scan(position.as_deref(), PAGE).await?;
            let found = owners(&page.records).remove(workspace);
            if found.is_some() || page.next.is_none() {
                return Ok(found);
            }
            position = page.next;
        }
        Ok(None)
    }
}

#[async_trait]
impl Job for WorkspaceDeletions {
    fn name() -> &'static str {
        "workspace_deletions"
    }

    fn id(&self) -> String {
        "workspace-deletions".into()
    }

    async fn step(&self, service: &Service, position: Option<&str>, _: Timestamp) -> Result<Step> {
        let Page { records, next } = service.store.scan(position, PAGE).await?;
        let owners = owners(&records);
        let stored = service.store.get_many(&owners.keys().map(Workspace::key).collect::<Vec<_>>()).await?;
        for ((id, code), record) in owners.iter().zip(stored) {
            if record
                .and_then(|record| service.damage.skip(record.read::<Workspace>()))
                .is_some_and(|owner| owner.deleted)
            {
                service.restore_workspace(id, code).await?;
            }
        }
        let claims = records.into_iter().filter(Record::is::<Claim>);
        let landmarks: Vec<_> = claims.map(|claim| claim.key.partition).collect();
        Ok(Step { next, examined: landmarks.len() as u64, landmarks, ..Step::default() })
    }
}
