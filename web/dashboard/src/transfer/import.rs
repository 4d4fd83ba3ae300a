//! One step of an import. Every row has its own idempotency key, so a step is safe to send again.

use std::io;
use std::time::{Duration, Instant};

use axum::Json;
use serde::Serialize;
use shortstop_link_files::{FileSummary, Reader, Results, Row};
use shortstop_service::links::{Creation, ImportRow};
use shortstop_shared::error::{ErrorCode, Fault};
use shortstop_shared::{Error, Result};

use super::upload::{Upload, lacks_expiry, unreadable};
use crate::answer::Answer;
use crate::links::expiry;
use crate::session::Session;

pub(super) const STEP_ROWS: usize = 5_000;
/// Of the user's cells, which come back in the result file.
pub(super) const STEP_BYTES: usize = 700_000;
/// No batch begins after this.
pub(super) const STEP_TIME: Duration = Duration::from_secs(5);
pub(super) const BATCH_ROWS: usize = 100;
pub(super) const REMARKS_SHOWN: usize = 20;
const IMPORTED_OTHERWISE: &str = "This row was imported before with other choices. \
    Choose the same again to get its link, or rename the file to make another.";

#[derive(Default, Serialize)]
pub struct Step {
    /// How many of the file's rows are now done, and so where the next step begins.
    done: usize,
    rows: u64,
    created: u64,
    existing: u64,
    failed: u64,
    /// The first failures and adjustments, each with its line.
    remarks: Vec<String>,
    /// Why the next row could not be tried. It is worth trying later.
    paused: Option<String>,
    /// This step's part of the result file.
    text: String,
}

/// What the result file says of a row.
struct Outcome<'a> {
    row: &'a Row,
    short_url: String,
    error: String,
}

impl Step {
    fn count<'a>(&mut self, row: &'a Row, results: &[Result<Creation>]) -> Outcome<'a> {
        let mut errors = Vec::new();
        for result in results {
            match result {
                Ok(Creation { is_new: true, .. }) => self.created += 1,
                Ok(_) => self.existing += 1,
                Err(error) if error.code == ErrorCode::IdempotencyConflict => errors.push(IMPORTED_OTHERWISE),
                Err(error) => errors.push(error.detail.as_str()),
            }
        }
        self.failed += errors.len() as u64;
        self.done += 1;
        let remarks = errors.iter().copied().chain(row.notes.iter().map(String::as_str));
        let room = REMARKS_SHOWN - self.remarks.len();
        self.remarks.extend(remarks.take(room).map(|remark| format!("Line {}: {remark}", row.line)));
        let short_url = results.iter().flatten().next().map(|creation| creation.link.short_url.clone());
        Outcome { row, short_url: short_url.unwrap_or_default(), error: errors.join(" ") }
    }
}

/// The results of the rows' links, in order.
async fn import(session: &Session, rows: &[Row]) -> Result<Vec<Result<Creation>>> {
    let prepared = |link: &Result<ImportRow, String>| {
        let mut row = link.clone().map_err(|why| Error::new(ErrorCode::InvalidRow, why))?;
        if lacks_expiry(&row.link) {
            (row.link.expires_at, row.link.expires_in) = expiry::stated(&session.query)?;
        }
        Ok(row)
    };
    let links = rows.iter().flat_map(|row| &row.links).map(prepared).collect();
    session.service.import(&session.caller, links, None).await
}

fn result_part(summary: &FileSummary, outcomes: &[Outcome<'_>], is_first: bool) -> io::Result<String> {
    let mut results = Results::new(Vec::new(), summary)?;
    for Outcome { row, short_url, error } in outcomes {
        results.write(&row.cells, short_url, error)?;
    }
    // A step that got nowhere is sent again, and brings the header then.
    let has_header = is_first && !outcomes.is_empty();
    let skipped = if has_header { 0 } else { Results::new(Vec::new(), summary)?.finish()?.len() };
    String::from_utf8(results.finish()?.split_off(skipped)).map_err(io::Error::other)
}

pub async fn step(upload: Upload) -> Answer<Json<Step>> {
    let from = upload.session.query.number("from")?.unwrap_or(0);
    let reading = upload.read(move |file, options| {
        let reader = Reader::open(file, options)?;
        let (summary, mut rows, mut bytes) = (reader.summary().clone(), Vec::new(), 0);
        for row in reader.skip(from).take(STEP_ROWS) {
            let row = row?;
            bytes += row.cells.iter().map(|cell| cell.len() + 1).sum::<usize>();
            rows.push(row);
            if bytes > STEP_BYTES {
                break;
            }
        }
        Ok((summary, rows))
    });
    let (summary, rows) = reading.await?.map_err(unreadable)?;

    let (began, mut outcomes) = (Instant::now(), Vec::new());
    let mut step = Step { done: from, rows: summary.rows, ..Step::default() };
    'step: for batch in rows.chunks(BATCH_ROWS) {
        let mut results = import(&upload.session, batch).await?.into_iter();
        for row in batch {
            let results: Vec<_> = results.by_ref().take(row.links.len()).collect();
            let errors = results.iter().filter_map(|result| result.as_ref().err());
            if let Some(error) = errors.inspect(|error| error.log()).find(|error| is_transient(error)) {
                step.paused = Some(error.detail.clone());
                break 'step;
            }
            outcomes.push(step.count(row, &results));
        }
        if began.elapsed() > STEP_TIME {
            break;
        }
    }
    step.text = result_part(&summary, &outcomes, from == 0).map_err(Error::internal)?;
    Ok(Json(step))
}

pub(super) fn is_transient(error: &Error) -> bool {
    matches!(error.fault, Fault::Unavailable | Fault::TooMany { .. })
}
