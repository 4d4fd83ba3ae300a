//! Removing the account of someone who has left. A job then moves its links and erases its name.

use shortstop_shared::error::{Error, ErrorCode, Result, quoted};
use shortstop_shared::link::AccountId;

use super::{Account, Caller, FORMER_MEMBER, Permission, Standing};
use crate::Service;
use crate::field::refusal;
use crate::jobs::{AccountRemoval, JobStatus, JobView, takedown_id};

impl Account {
    /// All that stays: the id, which links and logs name, and the limit on its service keys.
    fn remains(&self, standing: Standing) -> Self {
        Self {
            id: self.id.clone(),
            links_per_hour: self.links_per_hour,
            session_era: self.session_era + 1,
            standing,
            ..Self::new(FORMER_MEMBER.into(), self.created_at)
        }
    }
}

impl Service {
    /// Asking again gives the job again.
    pub async fn remove_account(&self, caller: &Caller, id: &AccountId, links_to: &str) -> Result<JobView> {
        caller.require(Permission::Administer)?;
        let job = AccountRemoval { account: id.clone(), by: caller.into() };
        if let Some(Standing::Removed { links_to: heir }) =
            self.any_account(id).await?.map(|found| found.value.standing)
        {
            if heir.0 != links_to && self.any_workspace(caller, links_to).await?.id != heir {
                return Err(Error::not_found(format!(
                    "This account has been removed, and its links went to {heir}."
                )));
            }
            return self.request_job(&job).await;
        }
        self.stored_account(id).await?;
        if *id == caller.account.id || *id == self.deployment().await?.admin {
            let detail = "Neither your own account nor the first admin's can be removed.";
            return Err(Error::new(ErrorCode::AdminProtected, detail));
        }
        let heir = match links_to.trim() {
            "" => None,
            named => {
                Some(self.any_workspace(caller, named).await.map_err(|error| error.in_field("links_to"))?.id)
            }
        };
        let unfit =
            || refusal("links_to", "must name another workspace, which gets the account's links".into());
        let links_to = heir.filter(|heir| *heir != id.personal_workspace()).ok_or_else(unfit)?;
        if self
            .job_view(&takedown_id(&id.personal_workspace()))
            .await?
            .is_some_and(|job| job.status == JobStatus::Running)
        {
            let detail = "This account's links are being taken down, and would escape that. Try again when it is done.";
            return Err(Error::new(ErrorCode::JobRunning, detail));
        }
        let teams = self.teams_of(id).await?;
        if let Some(team) = teams.iter().find(|team| team.owners().eq([id])) {
            let detail = format!(
                "This account is the last owner of {} ({}). Give that another first.",
                quoted(&team.name),
                team.id
            );
            return Err(Error::new(ErrorCode::LastOwner, detail));
        }

        for team in teams {
            self.set_role(&team.id, id, None, &job.by).await?;
        }
        self.finish_removal(&job, Standing::Removed { links_to }).await
    }

    /// Also for a removal that a restore has forgotten.
    pub(crate) async fn finish_removal(&self, job: &AccountRemoval, standing: Standing) -> Result<JobView> {
        // Before as well as after: if this stops half-way, the job's second pass finds the account removed.
        self.request_job(job).await?;
        let remove = |account: &mut Account| {
            *account = account.remains(standing.clone());
            Ok(())
        };
        self.change_account(&job.account, ("account.removed", &job.by), remove).await?;
        self.request_job(job).await
    }
}
