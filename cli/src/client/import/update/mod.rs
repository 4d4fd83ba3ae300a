//! `shortstop import --update`: compare every row, show the differences, ask, and apply what was shown.

mod report;
mod sending;

use anyhow::{Context, Result};
use shortstop_link_files::{Compared, Update, UpdateReader, Verdict};
use shortstop_service::links::MAX_BATCH_ROWS;

use self::report::Report;
use self::sending::Sender;
use super::report::describe;
use crate::client::api::{Api, MAX_UPLOAD_BYTES};
use crate::client::exit::Exit;
use crate::client::input;
use crate::client::output_file::until_interrupted;
use crate::client::remarks::{progress_bar, say};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Consent {
    Withheld,
    Given,
    ToAsk,
}

impl Consent {
    pub fn of(dry_run: bool, yes: bool) -> Self {
        match (dry_run, yes) {
            (true, _) => Self::Withheld,
            (false, true) => Self::Given,
            (false, false) => Self::ToAsk,
        }
    }
}

pub async fn run(reader: UpdateReader<'_>, api: &Api, consent: Consent, json: bool) -> Result<()> {
    describe(reader.summary());
    if !reader.can_change_anything() {
        let why = "No column holds something to change. Give it a heading such as url, title or expires_at, \
            or name it with --url-column or --metadata-column.";
        return Err(Exit::Usage.because(why).into());
    }
    let mut report = Report::default();
    let updates = compare(reader, api, &mut report).await.context("nothing was changed")?;
    if !json || consent == Consent::ToAsk {
        report.show_differences(json)?;
    }
    report.say_totals(false);

    let mut sender = Sender::real(api);
    if consent != Consent::Withheld && !updates.is_empty() {
        if consent == Consent::ToAsk {
            input::confirm("Make these changes?")?;
        }
        let applied = until_interrupted(apply(&updates, &mut sender, &mut report)).await;
        if applied.is_ok() {
            report.say_totals(true);
        }
        if let Some(job) = &sender.job {
            say(format_args!("To put the changes back: shortstop job undo {job}"));
        }
        applied.context("the update stopped; run it again to change the rest")?;
    }
    if json {
        report.print_json(consent == Consent::Withheld, sender.job.as_deref())?;
    }
    match (report.failed.is_empty(), consent) {
        (true, _) => Ok(()),
        (false, Consent::Withheld) => Err(Exit::SomeRowsFailed.because("Some rows would fail.").into()),
        (false, _) => {
            Err(Exit::SomeRowsFailed.because("Some rows failed. Fix them and run this again.").into())
        }
    }
}

/// Gives the update for each of the report's differences.
async fn compare(mut reader: UpdateReader<'_>, api: &Api, report: &mut Report) -> Result<Vec<Update>> {
    let (progress, mut updates) = (progress_bar(Some(reader.summary().rows), "rows")?, Vec::new());
    let dry_run = |updates: Vec<Update>| async move { Sender::dry(api).send(&updates).await };
    loop {
        let lines = reader.batch(MAX_BATCH_ROWS, MAX_UPLOAD_BYTES)?;
        if lines.is_empty() {
            return Ok(updates);
        }
        for Compared { line, verdict, notes } in shortstop_link_files::compare(lines, dry_run).await? {
            notes.iter().for_each(|note| say(format_args!("line {line}: {note}")));
            match verdict {
                Verdict::Same => report.unchanged += 1,
                Verdict::Refused(why) => report.fail(line, why),
                Verdict::Differs(update, difference) => {
                    updates.push(update);
                    report.changed.push((line, difference));
                }
            }
            progress.inc(1);
        }
    }
}

/// Puts what happened in place of the report's differences.
async fn apply(updates: &[Update], sender: &mut Sender<'_>, report: &mut Report) -> Result<()> {
    let progress = progress_bar(Some(updates.len() as u64), "rows")?;
    sender.begin().await?;
    let mut planned = std::mem::take(&mut report.changed).into_iter();
    for batch in updates.chunks(MAX_BATCH_ROWS) {
        for (result, (line, shown)) in sender.send(batch).await?.into_iter().zip(&mut planned) {
            match result {
                // A request that was sent twice finds its own work done.
                Ok(made) if made.changes.is_empty() => report.changed.push((line, shown)),
                Ok(made) => report.changed.push((line, made)),
                Err(why) => report.fail(line, why),
            }
        }
        progress.inc(batch.len() as u64);
    }
    Ok(())
}
