//! Editing, deleting and restoring a link.

use std::mem::DropGuard;

use shortstop_shared::error::{Error, ErrorCode, Result};
use shortstop_shared::link::{Claim, CodeRecords, End, Link, LinkKey, SpentClicks};
use shortstop_shared::store::{Expect, Record, Stored, Write};

use super::access::{authorise, never_issued, removed};
use super::changes::{Changes, within_size};
use super::history_record::HistoryRecord;
use super::state::LinkState;
use super::{LinkName, LinkPatch, LinkView};
use crate::Service;
use crate::accounts::{ActorRecord, Caller, Permission};
use crate::contention::transact;

/// Someone who repoints a poster must not be left believing that it worked.
fn require_effective_url(before: &Link, after: &Link) -> Result<()> {
    if after.url != before.url && after.rules == before.rules && after.rules_catch_everyone() {
        let detail = "This link's rules send every visitor elsewhere, so a new destination alone would reach \
            no one. Nothing was saved. Change or remove the rules too.";
        return Err(Error::new(ErrorCode::OverriddenByRules, detail).in_field("url"));
    }
    Ok(())
}

impl Service {
    pub async fn edit_link(&self, caller: &Caller, name: LinkName<'_>, patch: LinkPatch) -> Result<LinkView> {
        caller.require(Permission::Change)?;
        let key = self.link_key(name).await?;
        let changes = Changes::parse(patch).await?;
        changes.expiry.in_future(self.now())?;
        let edit = |mut state: LinkState| async {
            authorise(caller, Permission::Change, &state.claim)?;
            if state.claim.takedown.is_some() {
                return Err(Error::new(
                    ErrorCode::TakenDown,
                    "An admin took this link down, so it cannot be changed.",
                ));
            }
            let now = self.now();
            let before = state.link.take();
            let mut link = match &before {
                Some(link) => link.clone(),
                None => {
                    let url = changes.url.clone().ok_or_else(removed)?;
                    // It starts afresh, and a limit set now counts from nothing.
                    state.spent = 0;
                    state.also.push(Write::Delete(key.of::<SpentClicks>(), Expect::Anything));
                    let mut link =
                        Link::plain(key.clone(), state.claim.owner.clone(), url, state.claim.created_at);
                    link.created_by.clone_from(&state.claim.created_by);
                    if state.claim.generated {
                        link.expires_at = self.settings.default_expiry.from(changes.start(&link, now));
                    }
                    link
                }
            };
            changes.apply(&mut link, now)?;
            if let Some(before) = &before {
                require_effective_url(before, &link)?;
            }
            // Only destinations can make it much larger, and nothing may stop a pause or a takedown.
            if changes.url.is_some()
                || before
                    .as_ref()
                    .is_none_or(|before| (&before.rules, &before.ended_url) != (&link.rules, &link.ended_url))
            {
                within_size(link.record(now, self.settings.retention.0))?;
            }
            state.also.extend(self.screen_change(caller, before.as_ref(), &link, state.spent).await?);
            state.link = Some(link);
            Ok(state)
        };
        let (state, _) = self.revise(&key, ActorRecord::from(caller), edit).await?;
        self.view_of_state(state).await
    }

    /// The code stays the owner's, and the link can be restored whole for 90 days.
    pub async fn delete_link(&self, caller: &Caller, name: LinkName<'_>) -> Result<()> {
        caller.require(Permission::Change)?;
        let delete = |mut state: LinkState| async {
            authorise(caller, Permission::Change, &state.claim)?;
            match &mut state.link {
                Some(link) => _ = link.deleted_at.get_or_insert(self.now()),
                // So that its domain's `ended_url` no longer answers for it.
                None => state.claim.end = state.claim.end.and(Some(End::Deletion)),
            }
            Ok(state)
        };
        self.revise(&self.link_key(name).await?, ActorRecord::from(caller), delete).await.map(drop)
    }

    pub(super) async fn view_of_state(&self, state: LinkState) -> Result<LinkView> {
        let links = state.link.map(|link| (link, state.spent)).into_iter().collect();
        self.views(links).await?.pop().ok_or_else(removed)
    }

    /// Applies `change` to the latest state, and writes the result with its entries in history and the audit log.
    /// `change` runs again if another change gets in first.
    /// Returns the state, and whether it changed.
    pub(super) async fn revise<F>(
        &self,
        key: &LinkKey,
        by: ActorRecord,
        change: impl Fn(LinkState) -> F,
    ) -> Result<(LinkState, bool)>
    where
        F: Future<Output = Result<LinkState>>,
    {
        let _turn = self.link_locks.lock(key).await;
        let plan = || async {
            let records = CodeRecords::read(&*self.store, key).await?;
            let (spent, link_as_read) = (records.clicks_spent(), Expect::as_read(&records.link));
            let Stored { value: claim, stamp } = records.claim.ok_or_else(|| never_issued(key))?;
            let before =
                LinkState { claim, link: records.link.map(|link| link.value), spent, also: Vec::new() };
            let mut after = change(before.clone()).await?;
            if after.link == before.link && after.claim == before.claim {
                return Ok((Vec::new(), (after, None)));
            }
            if let Some(link) = &after.link {
                after.claim.describe(link);
            }

            let now = self.now();
            let revision = match &before.link {
                Some(link) => link.revision,
                None => self.last_revision(key).await?,
            } + 1;
            let mut writes = std::mem::take(&mut after.also);
            writes.push(match after.claim != before.claim {
                true => Write::Put(Record::of(key.of::<Claim>(), &after.claim), Expect::Unchanged(stamp)),
                false => Write::Check(key.of::<Claim>(), Expect::Unchanged(stamp)),
            });
            writes.push(match &mut after.link {
                Some(link) => {
                    link.revision = revision;
                    Write::Put(link.record(now, self.settings.retention.0), link_as_read)
                }
                None => Write::Check(key.of::<Link>(), link_as_read),
            });
            let entry = HistoryRecord::between(&before, &after, revision, by.clone(), now);
            writes.push(Write::Put(
                entry.record(key).kept_until(self.settings.retention.from(now)),
                Expect::Anything,
            ));
            writes.extend(self.log_revision(key, &after, &entry));

            // Dropped once the commit has ended. Even after an error, the write may have happened.
            let eviction = DropGuard::new(key, |key| self.visits.links.forget(key));
            Ok((writes, (after, Some(eviction))))
        };
        let (state, eviction) = transact(&*self.store, plan).await?;
        Ok((state, eviction.is_some()))
    }
}
