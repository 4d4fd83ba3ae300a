//! Takes down the links that an account had when this was asked for.

use async_trait::async_trait;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use shortstop_shared::error::Result;
use shortstop_shared::link::{AccountId, Link};
use shortstop_shared::store::Page;

use super::job::{Job, PAGE, Step};
use crate::Service;
use crate::links::ActorRecord;

/// The id of the job that takes down this account's links.
pub fn takedown_id(account: &AccountId) -> String {
    format!("takedown-{account}")
}

#[derive(Serialize, Deserialize)]
pub struct AccountTakedown {
    pub account: AccountId,
    pub reason: String,
    pub by: ActorRecord,
}

#[async_trait]
impl Job for AccountTakedown {
    fn name() -> &'static str {
        "account_takedown"
    }

    fn id(&self) -> String {
        takedown_id(&self.account)
    }

    async fn step(&self, service: &Service, position: Option<&str>, requested_at: Timestamp) -> Result<Step> {
        let Page { records, next } =
            service.store.listed(&Link::owner_group(&self.account), position, PAGE).await?;
        let links = service.links_in(&records);
        let examined = links.len() as u64;
        let due = links.into_iter().filter(|link| link.takedown.is_none() && link.created_at <= requested_at);
        let due = due.map(|link| (link, self.reason.clone())).collect();
        let taken_down = service.take_down_each(due, &self.by, false).await?;
        Ok(Step { next, examined, taken_down, ..Step::default() })
    }
}
