//! Telling what became of each row: remarks, progress, the results file and the summary.

use std::collections::BTreeSet;
use std::io::{self, BufWriter, ErrorKind, Stdout, Write};
use std::sync::Arc;

use anyhow::Result;
use indicatif::{HumanCount, ProgressBar};
use serde_json::json;
use shortstop_link_files::{FileSummary, Results};
use shortstop_shared::link::Status;

use super::batch::{Batch, Line, Link, Outcome};
use super::earlier;
use super::hosts::Hosts;
use crate::client::exit::Exit;
use crate::client::output_file::OutputFile;
use crate::client::remarks::{escaped, progress_bar, say};

const MAX_HOSTS_NAMED: usize = 10;

/// Lets the import finish when its reader, such as `head`, has gone.
pub struct EvenIfClosed<W>(pub W);

fn ignoring_closure<T>(result: io::Result<T>, instead: T) -> io::Result<T> {
    result.or_else(|error| if error.kind() == ErrorKind::BrokenPipe { Ok(instead) } else { Err(error) })
}

impl<W: Write> Write for EvenIfClosed<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        ignoring_closure(self.0.write(bytes), bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        ignoring_closure(self.0.flush(), ())
    }
}

/// What standard output gets for each link.
#[derive(PartialEq)]
enum Listing {
    Nothing,
    Plan,
    Json,
}

#[derive(Default)]
struct Counts {
    created: u64,
    existing: u64,
    failed: u64,
    paused: u64,
    ended: u64,
    /// Their short URLs are news to the user.
    without_code: u64,
}

pub struct Report {
    results: Option<Results<EvenIfClosed<OutputFile>>>,
    stdout: BufWriter<EvenIfClosed<Stdout>>,
    listing: Listing,
    is_dry_run: bool,
    progress: ProgressBar,
    counts: Counts,
    hosts: Arc<Hosts>,
    unregistered: BTreeSet<String>,
}

pub fn describe(summary: &FileSummary) {
    let FileSummary { layout, rows, used_columns, unused_columns, .. } = summary;
    say(format_args!(
        "Layout: {layout}. Rows: {}. Columns read: {}.",
        HumanCount(*rows),
        used_columns.join(", ")
    ));
    if !unused_columns.is_empty() {
        say(format_args!("Columns not read: {}.", unused_columns.join(", ")));
    }
}

impl Report {
    pub fn new(
        summary: &FileSummary,
        file: Option<OutputFile>,
        hosts: Arc<Hosts>,
        is_dry_run: bool,
        json: bool,
    ) -> Result<Self> {
        describe(summary);
        let FileSummary { layout, rows, .. } = summary;
        let mut stdout = BufWriter::new(EvenIfClosed(io::stdout()));
        let listing = if json {
            write!(stdout, r#"{{"layout":{},"dry_run":{is_dry_run},"results":["#, json!(layout))?;
            Listing::Json
        } else if is_dry_run && file.is_none() {
            Listing::Plan
        } else {
            Listing::Nothing
        };
        let progress = match (&listing, &file) {
            (Listing::Nothing, None | Some(OutputFile::Staged { .. })) => progress_bar(Some(*rows), "rows")?,
            _ => ProgressBar::hidden(),
        };
        progress.tick();
        let results = file.map(|file| Results::new(EvenIfClosed(file), summary)).transpose()?;
        let (counts, unregistered) = Default::default();
        Ok(Self { results, stdout, listing, is_dry_run, progress, counts, hosts, unregistered })
    }

    pub fn add(&mut self, batch: &Batch) -> Result<()> {
        for line in &batch.lines {
            let (mut short_url, mut errors) = ("", Vec::new());
            for link in &line.links {
                self.list(line, link)?;
                self.count(link);
                match &link.outcome {
                    Outcome::Created(url, _) | Outcome::Existing(url) if short_url.is_empty() => {
                        short_url = url
                    }
                    Outcome::Failed(why) if !errors.contains(&why.as_str()) => errors.push(why),
                    _ => {}
                }
            }
            for remark in errors.iter().copied().chain(line.notes.iter().map(String::as_str)) {
                say(format_args!("line {}: {remark}", line.number));
            }
            if let Some(results) = &mut self.results {
                results.write(&line.cells, short_url, &errors.join(" "))?;
            }
        }
        self.progress.inc(batch.lines.len() as u64);
        Ok(self.stdout.flush()?)
    }

    fn count(&mut self, link: &Link) {
        let counts = &mut self.counts;
        match link.outcome {
            Outcome::Created(..) => counts.created += 1,
            Outcome::Existing(_) => counts.existing += 1,
            Outcome::Failed(_) | Outcome::Pending => counts.failed += 1,
        }
        let (Outcome::Created(_, status), Some(row)) = (&link.outcome, &link.row) else { return };
        counts.paused += u64::from(*status == Status::Paused);
        counts.ended += u64::from(status.has_ended());
        counts.without_code += u64::from(link.code.is_none());
        if let Some(host) = &row.link.domain
            && self.unregistered.len() < MAX_HOSTS_NAMED
            && !self.unregistered.contains(host)
            && self.hosts.is_unregistered(host)
        {
            self.unregistered.insert(host.clone());
        }
    }

    fn list(&mut self, line: &Line, link: &Link) -> io::Result<()> {
        let (result, short_url, error) = match &link.outcome {
            Outcome::Created(url, _) => ("created", Some(url), None),
            Outcome::Existing(url) => ("existing", Some(url), None),
            Outcome::Failed(why) => ("failed", None, Some(why)),
            Outcome::Pending => ("failed", None, None),
        };
        match (&self.listing, &link.row) {
            (Listing::Json, row) => {
                let Counts { created, existing, failed, .. } = self.counts;
                let mut row = json!(row);
                row.as_object_mut().map(|row| row.remove("key"));
                let short_url = short_url.filter(|url| !url.is_empty());
                let item = json!({ "line": line.number, "result": result, "short_url": short_url, "error": error, "link": row });
                write!(self.stdout, "{}\n{item}", if created + existing + failed == 0 { "" } else { "," })
            }
            (Listing::Plan, Some(row)) if error.is_none() => {
                let action = if result == "created" { "create" } else { "exists" };
                let code = link.code.as_ref().map_or("(generated)", |code| code.as_str());
                let status = match link.outcome {
                    Outcome::Created(_, status) if status != Status::Active => {
                        format!(" ({})", status.as_str())
                    }
                    _ => String::new(),
                };
                writeln!(
                    self.stdout,
                    "line {}: {action} {code} -> {}{status}",
                    line.number,
                    escaped(&row.link.url)
                )
            }
            _ => Ok(()),
        }
    }

    pub fn finish(mut self) -> Result<()> {
        self.progress.finish_and_clear();
        let Counts { created, existing, failed, paused, ended, without_code } = self.counts;
        let has_results = self.results.is_some() || self.listing == Listing::Json;
        if let Some(results) = self.results
            && let EvenIfClosed(mut file @ OutputFile::Staged { .. }) = results.finish()?
        {
            if failed > 0 {
                earlier::spare_from_failures(&mut file);
            }
            file.keep()?;
        }
        if self.listing == Listing::Json {
            writeln!(self.stdout, "\n],\"created\":{created},\"existing\":{existing},\"failed\":{failed}}}")?;
        }
        self.stdout.flush()?;

        let (made, existing) = (HumanCount(created), HumanCount(existing));
        let (verb, failure) =
            if self.is_dry_run { ("Would create", "would fail") } else { ("Created", "failed") };
        say(format_args!("{verb} {made}; {existing} already there; {} {failure}.", HumanCount(failed)));
        if paused > 0 {
            say(format_args!("Paused: {paused}. Give any that had a password a new one before resuming it."));
        }
        if ended > 0 {
            say(format_args!(
                "Expired, used up, deleted or taken down on arrival: {ended}. They answer 410."
            ));
        }
        for host in &self.unregistered {
            say(format_args!("{host} is not registered here, so its links go on the default domain."));
        }
        if without_code > 0 && !has_results && !self.is_dry_run {
            say("For a file with the short URLs, run this again with --output FILE.");
        }
        match (failed, self.is_dry_run) {
            (0, _) => Ok(()),
            (_, true) => Err(Exit::SomeRowsFailed.because("Some rows would fail.").into()),
            (_, false) => {
                Err(Exit::SomeRowsFailed.because("Some rows failed. Fix them and run this again.").into())
            }
        }
    }
}
