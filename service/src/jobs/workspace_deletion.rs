//! Looks for a code that a deleted workspace still owns, and brings the workspace back if there is one.

use async_trait::async_trait;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use shortstop_shared::error::Result;
use shortstop_shared::link::{Claim, WorkspaceId};
use shortstop_shared::store::{Page, Record};

use super::job::{Job, PAGE, Step};
use crate::Service;

/// What a request can read in about a second.
const PAGES_IN_A_REQUEST: usize = 10;

#[derive(Serialize, Deserialize)]
pub struct WorkspaceDeletion {
    pub workspace: WorkspaceId,
}

impl WorkspaceDeletion {
    fn has_a_code_on(&self, page: &Page) -> bool {
        let is_its =
            |record: &Record| record.read::<Claim>().is_ok_and(|claim| claim.owner == self.workspace);
        page.records.iter().filter(|record| record.is::<Claim>()).any(is_its)
    }

    /// Exact for a small store.
    pub async fn finds_a_code_soon(&self, service: &Service) -> Result<bool> {
        let mut position = None;
        for _ in 0..PAGES_IN_A_REQUEST {
            let page = service.store.scan(position.as_deref(), PAGE).await?;
            if self.has_a_code_on(&page) || page.next.is_none() {
                return Ok(self.has_a_code_on(&page));
            }
            position = page.next;
        }
        Ok(false)
    }
}

#[async_trait]
impl Job for WorkspaceDeletion {
    fn name() -> &'static str {
        "workspace_deletion"
    }

    fn id(&self) -> String {
        format!("deletion-{}", self.workspace)
    }

    async fn step(&self, service: &Service, position: Option<&str>, _: Timestamp) -> Result<Step> {
        let page = service.store.scan(position, PAGE).await?;
        if self.has_a_code_on(&page) {
            return service.restore_workspace(&self.workspace).await.map(|()| Step::default());
        }
        Ok(Step { examined: page.records.len() as u64, next: page.next, ..Step::default() })
    }
}
