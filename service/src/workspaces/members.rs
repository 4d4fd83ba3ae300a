//! Who is in a workspace, and with what role.

use serde::Deserialize;
use shortstop_shared::error::{Error, ErrorCode, Result, quoted};
use shortstop_shared::link::{AccountId, WorkspaceId};

use super::view::MemberView;
use super::workspace::{Member, Role, Workspace};
use crate::Service;
use crate::accounts::{Account, ActorRecord, Caller, Permission, parse_email};
use crate::secret::random_text;

/// They are all in one record.
const MAX_MEMBERS: usize = 2_000;

#[derive(Debug, Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MemberRequest {
    pub role: Role,
}

impl Workspace {
    /// No role ends the membership.
    fn set_role(&mut self, account: &AccountId, role: Option<Role>, by_group: bool) -> Result<()> {
        if role != Some(Role::Owner) && self.owners().eq([account]) {
            let detail = "A workspace always keeps an owner. Make someone else one first.";
            return Err(Error::new(ErrorCode::LastOwner, detail));
        }
        let before = self.members.remove(account);
        let Some(role) = role else { return Ok(()) };
        if self.members.len() >= MAX_MEMBERS {
            return Err(Error::new(
                ErrorCode::TooLarge,
                format!("A workspace has up to {MAX_MEMBERS} members."),
            ));
        }
        let id = before.map_or_else(|| random_text(6), |member| member.id);
        self.members.insert(account.clone(), Member { role, id, by_group });
        Ok(())
    }
}

impl Service {
    /// Adds a member, or changes their role. `account` is an id, or a confirmed address.
    pub async fn set_member(
        &self,
        caller: &Caller,
        named: &str,
        account: &str,
        role: Role,
    ) -> Result<MemberView> {
        let id = self.permitted(caller, named, (Permission::Manage, Permission::Administer)).await?.id;
        let account = self.account_called(account, Account::has_confirmed_email).await?;
        let workspace = self.set_role(&id, &account.id, Some(role), &caller.into()).await?;
        let member = &workspace.members[&account.id];
        Ok(MemberView::of(account, member))
    }

    /// Any member may leave.
    pub async fn remove_member(&self, caller: &Caller, named: &str, account: &str) -> Result<()> {
        let own = &caller.account;
        let is_leaving = own.id.0 == account || own.email == Some(account.trim().to_lowercase());
        let permission = if is_leaving { Permission::ChangeOwnKeys } else { Permission::Manage };
        let workspace = self.permitted(caller, named, (permission, Permission::Administer)).await?;
        let member = self.account_called(account, |found| workspace.members.contains_key(&found.id)).await?;
        if !workspace.members.contains_key(&member.id) {
            return Err(Error::not_found(format!("{} is not a member.", quoted(account))));
        }
        self.set_role(&workspace.id, &member.id, None, &caller.into()).await.map(drop)
    }

    pub(crate) async fn set_role(
        &self,
        id: &WorkspaceId,
        account: &AccountId,
        role: Option<Role>,
        by: &ActorRecord,
    ) -> Result<Workspace> {
        self.change_workspace(id, by, |workspace| workspace.set_role(account, role, false)).await
    }

    /// Gives the account the role that its groups earn. One that a person gave it is left, and so is a last owner.
    pub(crate) async fn set_role_by_group(
        &self,
        id: &WorkspaceId,
        account: &AccountId,
        role: Option<Role>,
    ) -> Result<()> {
        let follow = |workspace: &mut Workspace| {
            let is_the_groups = workspace.members.get(account).is_none_or(|member| member.by_group);
            if is_the_groups && !workspace.deleted { workspace.set_role(account, role, true) } else { Ok(()) }
        };
        match self.change_workspace(id, &ActorRecord::system("Single sign-on"), follow).await {
            Err(error) if ![ErrorCode::LastOwner, ErrorCode::TooLarge].contains(&error.code) => Err(error),
            _ => Ok(()),
        }
    }

    /// For a workspace that no group leads to any longer.
    pub(crate) async fn end_memberships_by_group(&self, id: &WorkspaceId) -> Result<()> {
        let members = self.workspace(id).await?.map_or_default(|workspace| workspace.members);
        for (account, _) in members.iter().filter(|(_, member)| member.by_group) {
            self.set_role_by_group(id, account, None).await?;
        }
        Ok(())
    }

    /// By its id, or by its address if that `counts`.
    async fn account_called(&self, text: &str, counts: impl Fn(&Account) -> bool) -> Result<Account> {
        if !text.contains('@') {
            return Ok(self.stored_account(&AccountId(text.trim().into())).await?.value);
        }
        let detail = format!(
            "No account is known to have the address {}. An admin can invite its owner, or confirm an address \
             that its owner typed.",
            quoted(text)
        );
        self.account_with_email(&parse_email(text)?)
            .await?
            .filter(counts)
            .ok_or_else(|| Error::not_found(detail))
    }
}
