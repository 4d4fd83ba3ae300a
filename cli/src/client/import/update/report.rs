//! Telling what an update would do, and then what it did.

use std::io::{self, BufWriter, Write};

use anyhow::Result;
use indicatif::HumanCount;
use serde_json::json;
use shortstop_service::bulk::Difference;

use crate::client::import::report::EvenIfClosed;
use crate::client::output::{change_in_words, print};
use crate::client::remarks::{PROGRESS, escaped, say};

/// The rows that differ or fail. The others are only counted.
#[derive(Default)]
pub struct Report {
    pub changed: Vec<(u64, Difference)>,
    pub unchanged: u64,
    pub failed: Vec<(u64, String)>,
}

fn write_difference(output: &mut dyn Write, line: u64, difference: &Difference) -> io::Result<()> {
    writeln!(output, "line {line}: {}", escaped(&difference.short_url))?;
    for (field, change) in &difference.changes {
        writeln!(output, "  {}", change_in_words(field, change))?;
    }
    Ok(())
}

impl Report {
    pub fn fail(&mut self, line: u64, why: String) {
        say(format_args!("line {line}: {why}"));
        self.failed.push((line, why));
    }

    /// With `json`, standard output is kept for the result.
    pub fn show_differences(&self, json: bool) -> Result<()> {
        let output: Box<dyn Write> = if json { Box::new(io::stderr()) } else { Box::new(io::stdout()) };
        let mut output = BufWriter::new(EvenIfClosed(output));
        Ok(PROGRESS.suspend(|| {
            self.changed
                .iter()
                .try_for_each(|(line, difference)| write_difference(&mut output, *line, difference))?;
            output.flush()
        })?)
    }

    pub fn say_totals(&self, is_done: bool) {
        let (verb, failure) = if is_done { ("Changed", "failed") } else { ("Would change", "would fail") };
        let [changed, failed] = [self.changed.len(), self.failed.len()].map(|count| HumanCount(count as u64));
        say(format_args!("{verb} {changed}; {} unchanged; {failed} {failure}.", HumanCount(self.unchanged)));
    }

    pub fn print_json(&self, is_dry_run: bool, job: Option<&str>) -> Result<()> {
        let changed = self.changed.iter().map(|(line, Difference { short_url, changes })| {
            json!({ "line": line, "result": "changed", "short_url": short_url, "changes": changes })
        });
        let failed =
            self.failed.iter().map(|(line, why)| json!({ "line": line, "result": "failed", "error": why }));
        let mut results: Vec<_> = changed.chain(failed).collect();
        results.sort_by_key(|result| result["line"].as_u64());
        print(json!({
            "dry_run": is_dry_run, "job": job, "results": results,
            "changed": self.changed.len(), "unchanged": self.unchanged, "failed": self.failed.len(),
        }))
    }
}
