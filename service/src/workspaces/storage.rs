//! Finding, entering and changing a stored workspace.

use jiff::SignedDuration;
use serde_json::json;
use shortstop_shared::clock::after;
use shortstop_shared::error::{Error, ErrorCode, Result, quoted};
use shortstop_shared::link::{AccountId, LinkKey, WorkspaceId};
use shortstop_shared::store::{Expect, Stored, Write};

use super::workspace::{ALL_TEAMS, Joined, Workspace};
use crate::Service;
use crate::accounts::{ALL_ACCOUNTS, Account, ActorRecord, Caller, Permission, is_id};
use crate::audit::{Event, Target};
use crate::contention::transact;
use crate::paging::MAX_LIMIT;

const PAGES_SEARCHED: usize = 10;

fn is_called(workspace: &Workspace, named: &str) -> bool {
    workspace.name.to_lowercase() == named.to_lowercase()
}

/// Anyone can make a workspace of any name and add you to it, so among several this does not guess.
fn the_one_called(mut workspaces: Vec<Workspace>, named: &str) -> Result<Option<Workspace>> {
    workspaces.retain(|workspace| is_called(workspace, named));
    if workspaces.iter().any(|other| other.id != workspaces[0].id) {
        let detail = format!("There are several workspaces called {}. Give its id.", quoted(named));
        return Err(Error::new(ErrorCode::InvalidField, detail));
    }
    Ok(workspaces.into_iter().next())
}

/// One entry for the workspace's own settings, and one for each member.
fn events(before: &Workspace, after: &Workspace, by: &ActorRecord) -> Vec<Event> {
    let action = match (before.deleted, after.deleted) {
        (false, true) => Some("workspace.deleted"),
        (true, false) => Some("workspace.restored"),
        _ => (before.audited() != after.audited()).then_some("workspace.edited"),
    };
    let own = action.map(|action| {
        Event::new(action, by.clone(), Target::Workspace(after.id.clone()))
            .changing(&before.audited(), &after.audited())
    });
    let newcomers = after.members.keys().filter(|account| !before.members.contains_key(account));
    let members = before.members.keys().chain(newcomers).filter_map(|account| {
        let (was, is) = (before.role_of(account), after.role_of(account));
        let action = match (was, is) {
            _ if was == is => return None,
            (None, _) => "member.added",
            (_, None) => "member.removed",
            _ => "member.edited",
        };
        let event = Event::new(action, by.clone(), Target::Account(account.clone())).within(&after.id);
        Some(event.changing(&json!({ "role": was }), &json!({ "role": is })))
    });
    own.into_iter().chain(members).collect()
}

impl Service {
    /// Deleted or not. A removed account's personal one is gone.
    pub(crate) async fn workspace(&self, id: &WorkspaceId) -> Result<Option<Workspace>> {
        let record = if is_id(&id.0) { self.store.get_record(Workspace::key(id)).await? } else { None };
        let Some(record) = record else { return Ok(None) };
        if id.account().is_none() {
            return Ok(Some(record.read()?));
        }
        let account: Account = record.read()?;
        Ok(account.standing.is_person().then(|| Workspace::personal(&account.id, account.created_at)))
    }

    /// Every workspace but its personal one that the account is or ever was a member of.
    pub(crate) async fn teams_ever_of(&self, account: &AccountId) -> Result<Vec<Workspace>> {
        let joined = self.store.range(Joined::all_of(account)).await?;
        let ids = joined.iter().filter_map(|record| self.damage.skip(record.read::<Joined>()));
        let records = self.store.get_many(&ids.map(|id| Workspace::key(&id.0)).collect::<Vec<_>>()).await?;
        Ok(records.iter().flatten().filter_map(|record| self.damage.skip(record.read())).collect())
    }

    pub(crate) async fn teams_of(&self, account: &AccountId) -> Result<Vec<Workspace>> {
        let mut teams = self.teams_ever_of(account).await?;
        teams.retain(|team| !team.deleted && team.members.contains_key(account));
        teams.sort_by_cached_key(|team| team.name.to_lowercase());
        Ok(teams)
    }

    /// The personal one first, then by name.
    pub(crate) async fn workspaces_within_reach(&self, caller: &Caller) -> Result<Vec<Workspace>> {
        if !caller.can(Permission::Roam) {
            return Ok(vec![Workspace::clone(&caller.workspace)]);
        }
        let personal = Workspace::personal(&caller.account.id, caller.account.created_at);
        Ok([personal].into_iter().chain(self.teams_of(&caller.account.id).await?).collect())
    }

    /// Up to `limit` of every workspace, the personal ones first, and where to go on from.
    pub(crate) async fn page_of_workspaces(
        &self,
        position: Option<&str>,
        limit: usize,
    ) -> Result<(Vec<WorkspaceId>, Option<String>)> {
        let (group, before) =
            position.and_then(|position| position.split_once('#')).unwrap_or((ALL_ACCOUNTS, "~"));
        let (mut ids, mut next) = (Vec::new(), Some((group, before.to_owned())));
        while let Some((group, before)) = next.as_ref().filter(|_| ids.len() < limit) {
            let page = self.store.listed(group, Some(before), limit - ids.len()).await?;
            let listed = page.records.iter().filter_map(|record| record.key.partition.split_once('#'));
            ids.extend(listed.map(|(_, id)| WorkspaceId(id.into())));
            next = match page.next {
                Some(before) => Some((group, before)),
                None => (*group == ALL_ACCOUNTS).then(|| (ALL_TEAMS, "~".to_owned())),
            };
        }
        Ok((ids, next.map(|(group, before)| format!("{group}#{before}"))))
    }

    /// The caller in the workspace that has this id or name. Empty leaves them where they are.
    pub async fn enter(&self, caller: &Caller, named: &str) -> Result<Caller> {
        let named = named.trim();
        let is_here = caller.workspace.id.0 == named
            || (!caller.can(Permission::Roam) && is_called(&caller.workspace, named));
        if named.is_empty() || is_here {
            return Ok(caller.clone());
        }
        caller.require(Permission::Roam)?;
        let workspace = match self.workspace(&WorkspaceId(named.into())).await? {
            Some(workspace) => Some(workspace),
            None => the_one_called(self.workspaces_within_reach(caller).await?, named)?,
        };
        caller.entering(workspace.ok_or_else(|| Workspace::unknown(named))?)
    }

    /// As an admin names one: it need not be theirs.
    pub(crate) async fn any_workspace(&self, caller: &Caller, named: &str) -> Result<Workspace> {
        caller.require(Permission::Oversee)?;
        let named = named.trim();
        let missing = || Error::not_found(format!("There is no workspace {}.", quoted(named)));
        if let Some(workspace) = self.workspace(&WorkspaceId(named.into())).await? {
            return Some(workspace).filter(|workspace| !workspace.deleted).ok_or_else(missing);
        }
        // Their own too, since the index can lag.
        let (mut known, mut position) = (self.workspaces_within_reach(caller).await?, None);
        for _ in 0..PAGES_SEARCHED {
            let page = self.store.listed(ALL_TEAMS, position.as_deref(), MAX_LIMIT).await?;
            let teams = page.records.iter().filter_map(|record| self.damage.skip(record.read::<Workspace>()));
            known.extend(teams.filter(|team| is_called(team, named)));
            position = page.next;
            if position.is_none() {
                return the_one_called(known, named)?.ok_or_else(missing);
            }
        }
        Err(Error::new(
            ErrorCode::InvalidField,
            "There are too many workspaces to find one by name. Give its id.",
        ))
    }

    /// A workspace in which the caller has `permission`, or in which an admin's `power` stands in for that.
    pub(super) async fn permitted(
        &self,
        caller: &Caller,
        named: &str,
        (permission, power): (Permission, Permission),
    ) -> Result<Workspace> {
        if caller.can(power) {
            return self.any_workspace(caller, named).await;
        }
        let mut entered = self.enter(caller, named).await?;
        // A key's own may have been remembered for a while. Any other has just been read.
        if entered.workspace.id == caller.workspace.id {
            let fresh = self.workspace(&caller.workspace.id).await?;
            entered = caller.entering(fresh.ok_or_else(|| Workspace::unknown(named))?)?;
        }
        entered.require(permission)?;
        Ok(Workspace::clone(&entered.workspace))
    }

    /// For one that may be deleted, though it has this code.
    pub(crate) async fn restore_workspace(&self, id: &WorkspaceId, code: &LinkKey) -> Result<()> {
        let by = ActorRecord::system(&format!(
            "Shortstop, which found {}",
            self.directory().await?.short_url(code)
        ));
        let restore = |workspace: &mut Workspace| {
            workspace.deleted = false;
            Ok(())
        };
        match id.account() {
            Some(_) => Ok(()),
            None => self.change_workspace(id, &by, restore).await.map(drop),
        }
    }

    /// Applies `change` to the latest state, and logs what it did.
    pub(crate) async fn change_workspace(
        &self,
        id: &WorkspaceId,
        by: &ActorRecord,
        change: impl Fn(&mut Workspace) -> Result<()>,
    ) -> Result<Workspace> {
        if id.account().is_some() {
            let detail =
                "A personal workspace is its account's alone, and is changed or removed only with that.";
            return Err(Error::new(ErrorCode::PersonalWorkspace, detail));
        }
        let plan = || async {
            let stored = self.store.get::<Workspace>(Workspace::key(id)).await?;
            let Stored { value: before, stamp } = stored.ok_or_else(|| Workspace::unknown(&id.0))?;
            let mut workspace = before.clone();
            change(&mut workspace)?;
            if workspace == before {
                return Ok((Vec::new(), workspace));
            }
            workspace.changed_at = self.now().max(after(before.changed_at, SignedDuration::from_millis(1)));
            let mut writes = vec![Write::Put(workspace.record(), Expect::Unchanged(stamp))];
            let newcomers = workspace.members.keys().filter(|account| !before.members.contains_key(account));
            writes.extend(newcomers.map(|account| Joined::write(account, id)));
            writes.extend(events(&before, &workspace, by).into_iter().map(|event| self.audit(event)));
            Ok((writes, workspace))
        };
        let workspace = transact(&*self.store, plan).await?;
        self.known_keys.clear();
        Ok(workspace)
    }
}
