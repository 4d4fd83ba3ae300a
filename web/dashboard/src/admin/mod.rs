//! The pages that only admins see.

pub mod account;
pub mod accounts;
pub mod blocklist;
pub mod domain;
pub mod domains;
pub mod reports;

use shortstop_service::jobs::JobView;
use shortstop_shared::Result;
use shortstop_shared::error::Fault;

use crate::session::Session;

/// The job with this id, if it was ever asked for.
async fn job(session: &Session, id: &str) -> Result<Option<JobView>> {
    match session.service.show_job(&session.caller, id).await {
        Err(error) if error.fault == Fault::NotFound => Ok(None),
        found => found.map(Some),
    }
}
