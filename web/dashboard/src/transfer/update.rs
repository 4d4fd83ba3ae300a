//! One step of an update: the changes that a comparison found, and the user agreed to. It is safe to send again.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Request, State};
use serde::{Deserialize, Serialize};
use shortstop_link_files::Update;
use shortstop_service::Service;
use shortstop_service::bulk::{UpdateMode, Updated};
use shortstop_shared::error::ErrorCode;
use shortstop_shared::{Error, Result};
use shortstop_web::read_body;

use super::import::{REMARKS_SHOWN, is_transient};
use super::upload::script_request;
use crate::answer::Answer;
use crate::session::Session;

/// More than the longest row, and little enough to parse.
pub const MAX_STEP_BYTES: usize = 500_000;

#[derive(Serialize, Deserialize)]
pub struct Pending {
    pub line: u64,
    pub update: Update,
}

#[derive(Default, Serialize)]
pub struct Step {
    /// The next step joins it, so that one undo puts everything back.
    job: Option<String>,
    /// The job's page.
    page: Option<String>,
    changed: u64,
    failed: u64,
    /// The first failures, each with its line.
    remarks: Vec<String>,
    /// The changes that are worth sending again.
    pending: Vec<Pending>,
    /// Why they could not be made now.
    paused: Option<String>,
}

fn invalid(error: serde_json::Error) -> Error {
    Error::new(ErrorCode::InvalidBody, format!("{error}."))
}

pub(super) async fn send(session: &Session, updates: Vec<&Update>, mode: UpdateMode) -> Result<Updated> {
    let row = |update| serde_json::to_value(update).and_then(serde_json::from_value).map_err(invalid);
    let rows = updates.into_iter().map(row).collect();
    let updated = session.service.update_links(&session.caller, rows, mode).await?;
    updated.results.iter().filter_map(|result| result.as_ref().err()).for_each(Error::log);
    Ok(updated)
}

pub async fn step(State(service): State<Arc<Service>>, request: Request) -> Answer<Json<Step>> {
    let (session, body) = script_request(request, &service).await?;
    let rows: Vec<Pending> =
        serde_json::from_slice(&read_body(body, MAX_STEP_BYTES).await?).map_err(invalid)?;
    let mode = UpdateMode { dry_run: false, job: session.query.optional("job") };
    let updates = rows.iter().map(|row| &row.update).collect();
    let Updated { job, results } = send(&session, updates, mode).await?;

    let page = job.as_ref().map(|job| session.href(&format!("/app/jobs/{job}")));
    let mut step = Step { job, page, ..Step::default() };
    for (row, result) in rows.into_iter().zip(results) {
        match result {
            Ok(_) => step.changed += 1,
            Err(error) if is_transient(&error) => {
                step.paused = Some(error.detail);
                step.pending.push(row);
            }
            Err(error) => {
                step.failed += 1;
                let remark = format!("Line {}: {}", row.line, error.detail);
                step.remarks.extend((step.remarks.len() < REMARKS_SHOWN).then_some(remark));
            }
        }
    }
    Ok(Json(step))
}
