//! Workspaces as callers read them.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use shortstop_shared::error::Result;
use utoipa::ToSchema;

use super::workspace::{ALL_TEAMS, Member, Role, Workspace};
use crate::Service;
use crate::accounts::{Account, Caller, Permission};
use crate::paging::{PageRequest, Paged};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Workspace)]
pub struct WorkspaceView {
    pub id: String,
    pub name: String,
    pub personal: bool,
    /// The caller's. `null` for an admin who is not a member.
    pub role: Option<Role>,
    pub suspended: bool,
    /// For all its members and keys together, if an admin has set one.
    pub links_per_hour: Option<u64>,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Member)]
pub struct MemberView {
    pub account: String,
    pub name: String,
    pub email: Option<String>,
    pub role: Role,
    /// Whether a group of the provider's gives it, so that it ends when the account signs in without that group.
    pub by_group: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct WorkspaceDetail {
    #[serde(flatten)]
    pub workspace: WorkspaceView,
    /// Owners first.
    pub members: Vec<MemberView>,
}

impl WorkspaceView {
    pub fn of(workspace: &Workspace, caller: &Caller) -> Self {
        Self {
            id: workspace.id.to_string(),
            name: workspace.name.clone(),
            personal: workspace.is_personal(),
            role: workspace.role_of(&caller.account.id).or(caller.is_service().then_some(caller.role)),
            suspended: workspace.suspended,
            links_per_hour: workspace.links_per_hour,
            created_at: workspace.created_at,
        }
    }
}

impl MemberView {
    pub(super) fn of(account: Account, member: &Member) -> Self {
        let Account { id, name, email, .. } = account;
        Self { account: id.to_string(), name, email, role: member.role, by_group: member.by_group }
    }
}

impl Service {
    /// The caller's own: the personal one first, then by name. A key that stays in one workspace sees that one.
    pub async fn list_workspaces(&self, caller: &Caller) -> Result<Vec<WorkspaceView>> {
        caller.require(Permission::Read)?;
        let workspaces = self.workspaces_within_reach(caller).await?;
        Ok(workspaces.iter().map(|workspace| WorkspaceView::of(workspace, caller)).collect())
    }

    pub async fn page_of_own_workspaces(
        &self,
        caller: &Caller,
        page: &PageRequest,
    ) -> Result<Paged<WorkspaceView>> {
        let pager = self.pager(caller, "own workspaces", page).await?;
        let start = pager.position.as_ref().and_then(|position| position.parse().ok()).unwrap_or(0);
        let mut rest = self.list_workspaces(caller).await?.into_iter().skip(start);
        let items = rest.by_ref().take(pager.limit).collect();
        Ok(pager.page(items, rest.next().map(|_| (start + pager.limit).to_string()), Vec::new()))
    }

    /// Everyone's but the personal ones, newest first.
    pub async fn list_all_workspaces(
        &self,
        caller: &Caller,
        page: &PageRequest,
    ) -> Result<Paged<WorkspaceView>> {
        caller.require(Permission::Oversee)?;
        Ok(self.page_of_group(caller, ALL_TEAMS, page).await?.map(|team| WorkspaceView::of(&team, caller)))
    }

    pub async fn show_workspace(&self, caller: &Caller, named: &str) -> Result<WorkspaceDetail> {
        let workspace = self.permitted(caller, named, (Permission::Read, Permission::Oversee)).await?;
        let keys: Vec<_> = workspace.members.keys().map(Account::key).collect();
        let accounts = self.store.get_many(&keys).await?.into_iter().zip(workspace.members.values());
        let mut members: Vec<_> = accounts
            .filter_map(|(record, member)| Some(MemberView::of(self.damage.skip(record?.read())?, member)))
            .collect();
        members.sort_by_cached_key(|member| (std::cmp::Reverse(member.role), member.name.to_lowercase()));
        Ok(WorkspaceDetail { workspace: WorkspaceView::of(&workspace, caller), members })
    }
}
