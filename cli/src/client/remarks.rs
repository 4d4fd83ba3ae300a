//! Remarks and progress, which go to standard error.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::LazyLock;

use anyhow::Result;
use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};

/// Holds any progress bar, so that a remark does not run into it.
pub static PROGRESS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Counts `things`, out of `total` if that is known. It clears itself when it is dropped.
pub fn progress_bar(total: Option<u64>, things: &str) -> Result<ProgressBar> {
    let (bar, template) = match total {
        Some(total) => (
            ProgressBar::new(total),
            format!("{{wide_bar}} {{human_pos}} of {{human_len}} {things}, {{eta}} left"),
        ),
        None => (ProgressBar::no_length(), format!("{{spinner}} {{human_pos}} {things}")),
    };
    Ok(PROGRESS
        .add(bar.with_style(ProgressStyle::with_template(&template)?).with_finish(ProgressFinish::AndClear)))
}

/// Text that cannot move the cursor, recolour the terminal or reorder the line.
pub fn escaped(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        match c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            true => safe.extend(c.escape_default()),
            false => safe.push(c),
        }
    }
    safe
}

/// A remark. One that cannot be written must not stop the work.
pub fn say(remark: impl Display) {
    let line = escaped(&remark.to_string()) + "\n";
    let _ = PROGRESS.suspend(|| io::stderr().write_all(line.as_bytes()));
}
