//! Moves a removed account's codes to its heir, and erases its name. It reads every record, since a code
//! whose link is gone is in no index, and the name can be in any link's history.

use async_trait::async_trait;
use futures_util::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use shortstop_shared::error::Result;
use shortstop_shared::link::{AccountId, Claim, WorkspaceId};
use shortstop_shared::store::{Expect, Kind, Page, Record, Write};

use super::job::{Job, PAGE, Step};
use crate::Service;
use crate::accounts::{ActorRecord, KeyRecord, Standing};
use crate::audit::AuditRecord;
use crate::contention::transact;
use crate::links::{HistoryRecord, Move};
use crate::sign_in::TokenRecord;
use crate::workspaces::Workspace;

#[derive(Serialize, Deserialize)]
pub struct AccountRemoval {
    pub account: AccountId,
    pub by: ActorRecord,
}

impl AccountRemoval {
    /// Where the links go: to the heir's heir, if that has been removed since. None if the account has not been.
    async fn heir(&self, service: &Service) -> Result<Option<WorkspaceId>> {
        let mut line = vec![self.account.personal_workspace()];
        while let Some(id) = line.last().and_then(WorkspaceId::account)
            && let Some(Standing::Removed { links_to }) =
                service.any_account(&id).await?.map(|found| found.value.standing)
            && !line.contains(&links_to)
        {
            line.push(links_to);
        }
        Ok(line.into_iter().skip(1).next_back())
    }

    /// What takes the account's name out of `record`, if it is there.
    fn erasure(&self, service: &Service, record: &Record) -> Option<Write> {
        fn changed<T: Kind>(record: &Record, change: impl FnOnce(&mut T)) -> Option<Write> {
            let mut value = record.is::<T>().then(|| record.read().ok())??;
            change(&mut value);
            let erased = Some(record.rewritten(&value)).filter(|erased| erased.body != record.body)?;
            Some(Write::Put(erased, Expect::Unchanged(record.stamp)))
        }
        let id = &self.account;
        let is_own_token = record.is::<TokenRecord>()
            && record.read::<TokenRecord>().is_ok_and(|token| token.account == *id);
        changed(record, |entry: &mut HistoryRecord| entry.by.erase(id))
            .or_else(|| changed(record, |entry: &mut AuditRecord| entry.event.erase(id)))
            .or_else(|| changed(record, |key: &mut KeyRecord| key.erase(&record.key, id, service.now())))
            .or_else(|| is_own_token.then(|| Write::Delete(record.key.clone(), Expect::Anything)))
    }

    async fn erase(&self, service: &Service, seen: &Record) -> Result<()> {
        if seen.is::<Workspace>()
            && let Some(team) = service.damage.skip(seen.read::<Workspace>())
        {
            // It was added while it was being removed, or this workspace is deleted.
            let leave = |team: &mut Workspace| {
                team.members.remove(&self.account);
                Ok(())
            };
            return service.change_workspace(&team.id, &self.by, leave).await.map(drop);
        }
        let plan = || async {
            let latest = service.store.get_record(seen.key.clone()).await?;
            Ok((latest.and_then(|latest| self.erasure(service, &latest)).into_iter().collect(), ()))
        };
        if self.erasure(service, seen).is_some() { transact(&*service.store, plan).await } else { Ok(()) }
    }
}

#[async_trait]
impl Job for AccountRemoval {
    fn name() -> &'static str {
        "account_removal"
    }

    fn id(&self) -> String {
        format!("removal-{}", self.account)
    }

    async fn step(&self, service: &Service, position: Option<&str>, _: Timestamp) -> Result<Step> {
        let Some(to) = &self.heir(service).await? else { return Ok(Step::default()) };
        let (from, id) = (&self.account.personal_workspace(), self.account.0.as_str());
        let Page { mut records, next } = service.store.scan(position, PAGE).await?;
        let examined = records.iter().filter(|record| record.is::<Claim>()).count() as u64;
        records.retain(|record| record.body.contains(id) || record.key.partition.contains(id));

        let codes = service.codes_of(from, &records);
        if let Some(code) = codes.first() {
            service.restore_workspace(to, code).await?;
        }
        let moved =
            service.move_codes(&codes, Move { from, to, by: &self.by, is_logged_at_source: false }).await?;

        let erasing: Vec<_> = records.iter().map(|record| self.erase(service, record)).collect();
        stream::iter(erasing).buffer_unordered(service.store.parallelism()).try_collect::<()>().await?;
        Ok(Step { next, examined, moved, ..Step::default() })
    }
}
