//! After a restore: bringing from the old store whatever must not be forgotten.
//!
//! Links that both stores have keep their restored destinations, since undoing changes is what a restore
//! is for. Every step can run again.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};
use shortstop_shared::directory::Directory;
use shortstop_shared::error::{Error, ErrorCode, Fault, Result};
use shortstop_shared::link::LinkKey;
use shortstop_shared::store::{Record, Store, Stored, Write};

use super::records::{Deployment, OperatorKey, key_of};
use crate::contention::{transact, update};
use crate::jobs::BlocklistSweep;
use crate::links::carry_over::{Carried, holders_differ};
use crate::paging::name_of;
use crate::{Service, accounts, certificates, domains, jobs, links, sign_in, workspaces};

const PAGE: usize = 1_000;

#[derive(Debug, Default)]
pub struct CarriedOver {
    pub examined: u64,
    /// Codes that the restored store had forgotten.
    pub links: u64,
    /// Takedowns, accounts, keys and the like.
    pub other_changes: u64,
    /// The short URLs of which the restored store has given a spelling to another link, which keeps it.
    pub clashes: BTreeSet<String>,
    pub damaged: BTreeSet<String>,
    has_blocklist: bool,
    doubtful: Vec<LinkKey>,
}

/// The writes for one record of the old store, given the record that the restored one has in its place.
type Merge = fn(&Record, Option<&Record>) -> Result<Vec<Write>>;

fn if_absent(old: &Record, restored: Option<&Record>) -> Result<Vec<Write>> {
    Ok(restored.is_none().then(|| Write::insert(old.clone())).into_iter().collect())
}

/// None for a kind that may be forgotten, or that comes with its link.
fn merge_for(kind: &str) -> Option<Merge> {
    Some(match kind {
        "key" => accounts::carry_over::key,
        "counter" => links::carry_over::counter,
        "certificate" => certificates::carry_over,
        "job" => jobs::carry_over,
        "workspace" => workspaces::carry_over,
        "sign-in-policy" => sign_in::carry_over,
        "key-pointer" | "app-file" | "block" | "block-hint" | "recheck" | "counter-block" | "idempotency"
        | "reuse" | "acme-account" | "joined" | "audit" | "subpath" => if_absent,
        _ => return None,
    })
}

impl Service {
    /// This service's store is the restored one. Nothing may write to `old` meanwhile.
    pub async fn carry_over(
        &self,
        old_store: &Arc<dyn Store>,
        mut on_progress: impl FnMut(u64),
    ) -> Result<CarriedOver> {
        let old = &**old_store;
        let secret = &self.deployment().await?.secret;
        if old.get::<Deployment>(Deployment::key()).await?.is_none_or(|old| old.value.secret != *secret) {
            let detail =
                "These are not two states of one deployment. To copy one into an empty store, use `migrate`.";
            return Err(Error::new(ErrorCode::OtherDeployment, detail));
        }
        // First, since a link is on its domain by number.
        if let Some(old) = old.get::<Directory>(Directory::key()).await? {
            self.change_directory(None, &[], |restored| domains::carry_over(&old.value, restored)).await?;
        }
        // Its revoked predecessor comes with the keys. Ids sort by age.
        if let Some(Stored { value: old, .. }) = old.get::<OperatorKey>(key_of::<OperatorKey>()).await? {
            let key = key_of::<OperatorKey>();
            let newer = |own: Option<OperatorKey>| {
                Ok((own.is_none_or(|own| own.id < old.id).then(|| Record::of(key.clone(), &old)), ()))
            };
            update(&*self.store, &key, newer).await?;
        }

        self.carry_clicks(old_store.clone()).await?;

        let (mut outcome, mut position) = (CarriedOver::default(), None);
        loop {
            let page = old.scan(position.as_deref(), PAGE).await?;
            self.carry_page(old, &page.records, &mut outcome).await?;
            on_progress(outcome.examined);
            position = page.next;
            if position.is_none() {
                break;
            }
        }
        for key in std::mem::take(&mut outcome.doubtful) {
            if holders_differ(old, &*self.store, &key).await?.1 {
                outcome.clashes.insert(self.directory().await?.short_url(&key));
            }
        }
        self.rebuild_every_catalog().await?;
        if outcome.has_blocklist {
            // A restored destination may have been blocked since.
            self.request_job(&BlocklistSweep).await?;
        }
        Ok(outcome)
    }

    async fn carry_page(&self, old: &dyn Store, page: &[Record], outcome: &mut CarriedOver) -> Result<()> {
        let code_of = |record: &Record| LinkKey::stored_at(&record.key);
        let matters = |record: &&Record| {
            code_of(record).is_some() || record.kind == "account" || merge_for(&record.kind).is_some()
        };
        let records: Vec<_> = page.iter().filter(matters).collect();
        let keys: Vec<_> = records.iter().map(|record| record.key.clone()).collect();
        // Nearly all are the same in both. An account is not left so, since its sign-ins must end.
        let differs = |(record, restored): &(&Record, Option<Record>)| {
            record.kind == "account" || restored.as_ref().is_none_or(|restored| restored.body != record.body)
        };
        let due = records
            .into_iter()
            .zip(self.store.get_many(&keys).await?)
            .filter(differs)
            .map(|(record, _)| record);
        // A code's records are merged together, once.
        let mut codes = BTreeSet::new();
        let due = due.filter(|record| code_of(record).is_none_or(|key| codes.insert(key)));
        let carrying: Vec<_> = due.map(|record| self.carry_record(old, record)).collect();
        let carried: Vec<_> =
            stream::iter(carrying).buffer_unordered(self.store.parallelism()).try_collect().await?;
        self.reserve_spellings(page).await?;

        outcome.examined += page.len() as u64;
        outcome.has_blocklist |= page.iter().any(|record| record.kind == "block");
        for (record, carried) in carried {
            let Some(Carried { is_new_link, is_changed, clashes, may_clash }) = carried else {
                outcome.damaged.insert(name_of(&record.key));
                continue;
            };
            outcome.links += u64::from(is_new_link);
            outcome.other_changes += u64::from(is_changed);
            outcome.doubtful.extend(code_of(record).filter(|_| may_clash));
            if let Some(key) = code_of(record).filter(|_| clashes) {
                outcome.clashes.insert(self.directory().await?.short_url(&key));
            }
        }
        Ok(())
    }

    /// None if either store's record is damaged.
    async fn carry_record<'a>(
        &self,
        old: &dyn Store,
        record: &'a Record,
    ) -> Result<(&'a Record, Option<Carried>)> {
        let plan = || async {
            if let Some(key) = LinkKey::stored_at(&record.key) {
                return self.carry_code(old, &key).await;
            }
            let restored = self.store.get_record(record.key.clone()).await?;
            let writes = match merge_for(&record.kind) {
                Some(merge) => merge(record, restored.as_ref())?,
                None => self.carry_account(record, restored).await?,
            };
            let is_changed = !writes.is_empty();
            Ok((writes, Carried { is_changed, ..Carried::default() }))
        };
        match transact(&*self.store, plan).await {
            Err(error) if error.fault == Fault::Internal => Ok((record, None)),
            carried => Ok((record, Some(carried?))),
        }
    }
}
