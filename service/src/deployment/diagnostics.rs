//! What `shortstop doctor` cannot see from outside.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use shortstop_shared::error::Result;
use utoipa::ToSchema;

use super::records::Activity;
use crate::Service;
use crate::accounts::{Caller, Permission};
use crate::health::CertificateHealth;
use crate::settings::Hosting;
use crate::sign_in::SignOnHealth;

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Diagnostics {
    pub hosting: Hosting,
    /// The server's clock.
    #[schema(value_type = String, format = DateTime)]
    pub now: Timestamp,
    pub base_url: String,
    /// Every registered host.
    pub hosts: Vec<String>,
    /// To within a minute.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub jobs_ran_at: Option<Timestamp>,
    /// Whether something failed in that run.
    pub jobs_failed: bool,
    /// To within a minute.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub log_counted_at: Option<Timestamp>,
    /// Those that `serve` holds itself.
    pub certificates: Vec<CertificateHealth>,
    /// `null` unless it is set up.
    pub single_sign_on: Option<SignOnHealth>,
}

impl Service {
    pub async fn diagnostics(&self, caller: &Caller) -> Result<Diagnostics> {
        caller.require(Permission::Oversee)?;
        let directory = self.visits.directory.reload(self.now()).await?.directory;
        let jobs = self.heartbeat(Activity::Jobs).await?;
        let single_sign_on = self.sign_on_health().await?;
        Ok(Diagnostics {
            hosting: self.hosting.clone(),
            base_url: self.base_url().await?,
            hosts: directory.domains().flat_map(|domain| domain.hosts.clone()).collect(),
            jobs_ran_at: jobs.map(|jobs| jobs.at),
            jobs_failed: jobs.is_some_and(|jobs| jobs.failed),
            log_counted_at: self.heartbeat(Activity::AccessLogs).await?.map(|logs| logs.at),
            certificates: self.certificate_health.lock().clone(),
            single_sign_on,
            now: self.now(),
        })
    }
}
