//! Making, changing and deleting a workspace.

use serde::Deserialize;
use shortstop_shared::error::{Error, ErrorCode, Result};
use shortstop_shared::link::{Link, LinkKey};
use shortstop_shared::store::Write;
use utoipa::ToSchema;

use super::view::WorkspaceView;
use super::workspace::{Joined, PERSONAL, Workspace};
use crate::Service;
use crate::accounts::{Caller, Permission};
use crate::audit::{Event, Target};
use crate::field::{given, line, refusal};
use crate::jobs::WorkspaceDeletions;

/// By one account that is no admin's, in a quarter of an hour.
const MADE_AT_A_TIME: u32 = 50;
/// An account that is in this many makes no more.
const MAX_MEMBERSHIPS: usize = 500;

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewWorkspace {
    pub name: String,
}

/// An absent field is unchanged.
#[derive(Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct WorkspacePatch {
    #[serde(default, deserialize_with = "given")]
    #[schema(nullable = false)]
    pub name: Option<String>,
    /// For admins. Stops its keys and its members' work in it. Its links keep working.
    #[serde(default, deserialize_with = "given")]
    #[schema(nullable = false)]
    pub suspended: Option<bool>,
    /// For admins. `null` removes it.
    #[serde(default, deserialize_with = "given")]
    pub links_per_hour: Option<Option<u64>>,
}

fn parse_name(text: &str) -> Result<String> {
    let name = line("name", text, 100)?;
    match name.eq_ignore_ascii_case(PERSONAL) {
        true => Err(refusal("name", "is taken: everyone has a workspace of that name".into())),
        false => Ok(name),
    }
}

impl Service {
    /// The caller becomes its owner.
    pub async fn create_workspace(&self, caller: &Caller, request: &NewWorkspace) -> Result<WorkspaceView> {
        caller.require(Permission::Roam)?;
        let (account, name) = (&caller.account.id, parse_name(&request.name)?);
        if self.teams_of(account).await?.len() >= MAX_MEMBERSHIPS {
            let detail = format!("An account that is in {MAX_MEMBERSHIPS} workspaces can make no more.");
            return Err(Error::new(ErrorCode::TooLarge, detail));
        }
        if !caller.account.admin {
            self.throttle(&["workspaces made by", &account.0], MADE_AT_A_TIME).await?.charge().await?;
        }
        let workspace = Workspace::team(name, account, self.now());
        let event = Event::new("workspace.created", caller.into(), Target::Workspace(workspace.id.clone()));
        let writes = vec![
            Write::insert(workspace.record()),
            Joined::write(account, &workspace.id),
            self.audit(event.stating(&workspace.audited())),
        ];
        match self.store.try_commit(writes).await? {
            true => Ok(WorkspaceView::of(&workspace, caller)),
            false => Err(Error::internal("a new workspace's id was taken")),
        }
    }

    pub async fn edit_workspace(
        &self,
        caller: &Caller,
        named: &str,
        patch: &WorkspacePatch,
    ) -> Result<WorkspaceView> {
        if patch.suspended.is_some() || patch.links_per_hour.is_some() {
            caller.require(Permission::Administer)?;
        }
        let id = self.permitted(caller, named, (Permission::Manage, Permission::Administer)).await?.id;
        let name = patch.name.as_deref().map(parse_name).transpose()?;
        let edit = |workspace: &mut Workspace| {
            workspace.name = name.clone().unwrap_or(workspace.name.clone());
            workspace.suspended = patch.suspended.unwrap_or(workspace.suspended);
            workspace.links_per_hour = patch.links_per_hour.unwrap_or(workspace.links_per_hour);
            Ok(())
        };
        Ok(WorkspaceView::of(&self.change_workspace(&id, &caller.into(), edit).await?, caller))
    }

    /// A code whose link is gone is in no index. So this looks through as much of the store as a request
    /// can, and a job looks through it all, and brings the workspace back if it must.
    pub async fn delete_workspace(&self, caller: &Caller, named: &str) -> Result<()> {
        let workspace = self.permitted(caller, named, (Permission::Manage, Permission::Administer)).await?;
        if !workspace.is_personal() {
            let links = self.store.listed(&Link::owner_group(&workspace.id), None, 1).await?.records;
            let code = match links.first().and_then(|link| LinkKey::stored_at(&link.key)) {
                Some(code) => Some(code),
                None => self.code_found_soon(&workspace.id).await?,
            };
            if let Some(code) = code {
                let detail = format!(
                    "This workspace still has codes, such as {}. Those of deleted and expired links count too. \
                     Move them to another first.",
                    self.directory().await?.short_url(&code)
                );
                return Err(Error::new(ErrorCode::NotEmpty, detail));
            }
            // First, so that no deletion goes unchecked. Its second pass comes after any late create.
            self.request_job(&WorkspaceDeletions).await?;
        }
        let delete = |workspace: &mut Workspace| {
            workspace.deleted = true;
            Ok(())
        };
        self.change_workspace(&workspace.id, &caller.into(), delete).await.map(drop)
    }
}
