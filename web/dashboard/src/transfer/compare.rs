//! One step of comparing a sheet with the links that it names. Nothing is written.

use std::time::Instant;

use axum::Json;
use serde::Serialize;
use shortstop_link_files::{Compared, Update, UpdateLine, UpdateReader, Verdict, compare};
use shortstop_service::bulk::Difference;
use shortstop_service::bulk::UpdateMode;
use shortstop_shared::Result;

use super::import::{BATCH_ROWS, REMARKS_SHOWN, STEP_BYTES, STEP_ROWS, STEP_TIME, is_transient};
use super::update::{self, Pending};
use super::upload::{Upload, unreadable};
use crate::answer::Answer;
use crate::links::history::changes_in_words;
use crate::session::Session;
use crate::wording::brief;

/// Each can be long, and the answer must stay small.
const DIFFERENCES_SHOWN: usize = 1_000;

#[derive(Default, Serialize)]
pub struct Step {
    /// How many of the file's rows are now done, and so where the next step begins.
    done: usize,
    rows: u64,
    unchanged: u64,
    failed: u64,
    /// The first failures and adjustments, each with its line.
    remarks: Vec<String>,
    /// The first differences: the line, the link, the field, its value and the new one.
    differences: Vec<[String; 5]>,
    /// How many there are in all.
    difference_count: usize,
    /// What the browser sends back once the user agrees.
    pending: Vec<Pending>,
}

impl Step {
    fn add(&mut self, session: &Session, Compared { line, verdict, mut notes }: Compared) {
        match verdict {
            Verdict::Same => self.unchanged += 1,
            Verdict::Refused(why) => {
                self.failed += 1;
                notes.push(why);
            }
            Verdict::Differs(update, Difference { short_url, changes }) => {
                for (label, from, to) in changes_in_words(session, &changes) {
                    let row = [line.to_string(), brief(&short_url), label.into(), from, to];
                    self.differences.extend((self.differences.len() < DIFFERENCES_SHOWN).then_some(row));
                    self.difference_count += 1;
                }
                self.pending.push(Pending { line, update });
            }
        }
        let room = REMARKS_SHOWN - self.remarks.len();
        self.remarks.extend(notes.iter().take(room).map(|note| format!("Line {line}: {note}")));
        self.done += 1;
    }
}

/// Sends again what a batch had no room or time for. If none of that gets further, the step fails.
async fn dry_run(session: &Session, updates: Vec<Update>) -> Result<Vec<Result<Difference, String>>> {
    let mut answers: Vec<Option<Result<Difference, String>>> = updates.iter().map(|_| None).collect();
    loop {
        let (open, rows): (Vec<_>, Vec<_>) =
            answers.iter_mut().zip(&updates).filter(|(answer, _)| answer.is_none()).unzip();
        let results = update::send(session, rows, UpdateMode { dry_run: true, job: None }).await?.results;
        let (mut obstacle, mut has_advanced) = (None, false);
        for (answer, result) in open.into_iter().zip(results) {
            match result {
                Err(error) if is_transient(&error) => obstacle = Some(error),
                Err(error) => *answer = Some(Err(error.detail)),
                Ok(found) => {
                    *answer = Some(Ok(Difference { short_url: found.short_url, changes: found.changes }))
                }
            }
            has_advanced |= answer.is_some();
        }
        match obstacle {
            None => return Ok(answers.into_iter().flatten().collect()),
            Some(error) if !has_advanced => return Err(error),
            Some(_) => {}
        }
    }
}

pub async fn step(upload: Upload) -> Answer<Json<Step>> {
    let session = &upload.session;
    let from = session.query.number("from")?.unwrap_or(0);
    let reading = upload.read(move |file, options| {
        let mut reader = UpdateReader::open(file, options)?;
        reader.by_ref().take(from).try_for_each(|line| line.map(drop))?;
        Ok((reader.summary().rows, reader.batch(STEP_ROWS, STEP_BYTES)?))
    });
    let (rows, lines) = reading.await?.map_err(unreadable)?;

    let (began, mut lines) = (Instant::now(), lines.into_iter());
    let mut step = Step { done: from, rows, ..Step::default() };
    while lines.len() > 0 && began.elapsed() < STEP_TIME {
        let batch: Vec<UpdateLine> = lines.by_ref().take(BATCH_ROWS).collect();
        for compared in compare(batch, |updates| dry_run(session, updates)).await? {
            step.add(session, compared);
        }
    }
    Ok(Json(step))
}
