//! Takes down the links that a workspace or an account had when this was asked for.

use async_trait::async_trait;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use shortstop_shared::error::Result;
use shortstop_shared::link::{Link, WorkspaceId};
use shortstop_shared::store::Page;

use super::job::{Job, PAGE, Step};
use crate::Service;
use crate::accounts::ActorRecord;

/// The id of the job that takes down this workspace's links.
pub fn takedown_id(workspace: &WorkspaceId) -> String {
    format!("takedown-{workspace}")
}

#[derive(Serialize, Deserialize)]
pub struct BulkTakedown {
    /// A personal one stands for its account, and so also for the links and service keys that it has made elsewhere.
    #[serde(rename = "account")]
    pub workspace: WorkspaceId,
    pub reason: String,
    pub by: ActorRecord,
}

#[async_trait]
impl Job for BulkTakedown {
    fn name() -> &'static str {
        "account_takedown"
    }

    fn id(&self) -> String {
        takedown_id(&self.workspace)
    }

    /// A position in another workspace than the job's own begins with that one's id, and a line break.
    async fn step(&self, service: &Service, position: Option<&str>, requested_at: Timestamp) -> Result<Step> {
        let account = self.workspace.account();
        let teams = match &account {
            Some(account) => service.teams_ever_of(account).await?,
            None => Vec::new(),
        };
        let (team, position) = match position.and_then(|position| position.split_once('\n')) {
            Some((id, position)) => {
                (teams.iter().find(|team| team.id.0 == id), Some(position).filter(|at| !at.is_empty()))
            }
            None => (None, position),
        };
        let group = Link::owner_group(team.map_or(&self.workspace, |team| &team.id));
        let Page { records, next } = service.store.listed(&group, position, PAGE).await?;
        let mut links = service.links_in(&records);
        let examined = links.len() as u64;
        links.retain(|link| link.takedown.is_none() && link.created_at <= requested_at);
        if let Some((account, team)) = account.as_ref().zip(team) {
            let mut makers = service.revoke_service_keys(&team.id, (account, requested_at), &self.by).await?;
            makers.push(account.clone());
            links.retain(|link| makers.contains(&link.maker()));
        }
        let due = links.into_iter().map(|link| (link, self.reason.clone())).collect();
        let taken_down = service.take_down_each(due, &self.by, false).await?;

        let later =
            teams.iter().map(|other| &other.id).filter(|id| team.is_none_or(|team| **id > team.id)).min();
        let next = match (next, team) {
            (Some(next), Some(team)) => Some(format!("{}\n{next}", team.id)),
            (next, _) => next.or_else(|| later.map(|id| format!("{id}\n"))),
        };
        Ok(Step { next, examined, taken_down, ..Step::default() })
    }
}
