//! Editing, deleting and restoring a link.

use shortstop_shared::error::{Error, ErrorCode, Result};
use shortstop_shared::link::{Claim, End, Link, SpentClicks};
use shortstop_shared::store::{Expect, Write};

use super::access::{authorise, removed};
use super::changes::{Changes, within_size};
use super::state::LinkState;
use super::{LinkName, LinkPatch, LinkView};
use crate::Service;
use crate::accounts::{ActorRecord, Caller, Permission};

/// Someone who repoints a poster must not be left believing that it worked.
fn require_effective_url(before: &Link, after: &Link) -> Result<()> {
    if after.url != before.url && after.rules == before.rules && after.rules_catch_everyone() {
        let detail = "This link's rules send every visitor elsewhere, so a new destination alone would reach \
            no one. Nothing was saved. Change or remove the rules too.";
        return Err(Error::new(ErrorCode::OverriddenByRules, detail).in_field("url"));
    }
    Ok(())
}

fn require_not_taken_down(claim: &Claim) -> Result<()> {
    let refusal =
        || Error::new(ErrorCode::TakenDown, "An admin took this link down, so it cannot be changed.");
    claim.takedown.is_none().ok_or_else(refusal)
}

impl Service {
    pub async fn edit_link(&self, caller: &Caller, name: LinkName<'_>, patch: LinkPatch) -> Result<LinkView> {
        caller.require(Permission::Change)?;
        let key = self.link_key(name).await?;
        let changes = Changes::parse(patch).await?;
        changes.expiry.in_future(self.now())?;
        let edit = |mut state: LinkState| async {
            authorise(caller, Permission::Change, &state.claim)?;
            require_not_taken_down(&state.claim)?;
            let now = self.now();
            let mut link = match &state.link {
                Some(link) => link.clone(),
                None => {
                    let url = changes.url.clone().ok_or_else(removed)?;
                    // It starts afresh, and a limit set now counts from nothing.
                    state.spent = 0;
                    state.also.push(Write::Delete(key.of::<SpentClicks>(), Expect::Anything));
                    let mut link =
                        Link::plain(key.clone(), state.claim.owner.clone(), url, state.claim.created_at);
                    link.follow(&state.claim);
                    if state.claim.generated {
                        link.expires_at = self.settings.default_expiry.from(changes.start(&link, now));
                    }
                    link
                }
            };
            changes.apply(&mut link, now)?;
            self.edited(caller, state, link).await
        };
        let (state, _) = self.revise(&key, ActorRecord::from(caller), edit).await?;
        self.view_of_state(state).await
    }

    /// `state` with `link` in it, if that passes the checks that every edit gets.
    pub(crate) async fn edited(
        &self,
        caller: &Caller,
        mut state: LinkState,
        link: Link,
    ) -> Result<LinkState> {
        let before = state.link.as_ref();
        if before == Some(&link) {
            return Ok(state);
        }
        require_not_taken_down(&state.claim)?;
        if let Some(before) = before {
            require_effective_url(before, &link)?;
        }
        // Only destinations can make it much larger, and nothing may stop a pause or a takedown.
        let leads_as_before = |before: &Link| {
            (&before.url, &before.rules, &before.ended_url) == (&link.url, &link.rules, &link.ended_url)
        };
        if !before.is_some_and(leads_as_before) {
            within_size(link.record(self.now(), self.settings.retention.0))?;
        }
        let follow_up = self.screen_change(caller, before, &link, state.spent).await?;
        state.also.extend(follow_up);
        state.link = Some(link);
        Ok(state)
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
}
