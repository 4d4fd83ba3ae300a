//! A job as callers follow it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum JobStatus {
    #[default]
    Running,
    Done,
    /// Only a bulk change stops early. What it has changed stays so.
    Stopped,
}

/// A link that a job left as it was, in whole or in part.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct JobFailure {
    pub code: String,
    pub short_url: String,
    /// The code of the error that a single edit would have got.
    pub error: String,
    pub detail: String,
}

/// The fields from `description` on are a bulk change's.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[schema(as = Job)]
#[serde(default)]
pub struct JobView {
    #[schema(required)]
    pub id: String,
    #[schema(required)]
    pub status: JobStatus,
    #[schema(required, value_type = String, format = DateTime)]
    pub requested_at: Timestamp,
    /// Links examined in the latest pass.
    #[schema(required)]
    pub examined: u64,
    #[schema(required)]
    pub taken_down: u64,
    /// Codes moved to another workspace.
    #[schema(required)]
    pub moved: u64,
    pub description: Option<String>,
    /// The id of the account or service key that asked for it.
    pub created_by: Option<String>,
    pub created_by_name: Option<String>,
    /// The links that it will have examined.
    pub total: Option<u64>,
    pub changed: u64,
    /// They no longer matched the filter, or were as wanted already.
    pub skipped: u64,
    pub failed: u64,
    /// The first 50. A list of jobs leaves them out.
    pub failures: Vec<JobFailure>,
    pub stopped_because: Option<String>,
    /// Whether it can be undone now.
    pub undoable: bool,
    /// The id of the job that undoes it.
    pub undone_by: Option<String>,
}
