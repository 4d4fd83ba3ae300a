//! Sparing an earlier run's results file, which may be the only record of who has which link.

use std::fs::File;
use std::path::{Path, PathBuf};

use shortstop_link_files::{FileError, short_urls_in};

use crate::client::output_file::OutputFile;
use crate::client::remarks::say;

/// A dry run knows no new short URL, so it replaces no file.
pub fn spare_from_dry_run(output: PathBuf) -> Option<PathBuf> {
    if output != Path::new("-") && output.is_file() {
        say(format_args!("A dry run leaves {} as it is.", output.display()));
        return None;
    }
    Some(output)
}

/// Gives results with failed rows a name of their own, if they would replace a short URL that they lack.
pub fn spare_from_failures(results: &mut OutputFile) {
    let OutputFile::Staged { file, path } = results else { return };
    let has_every_link = || -> Result<bool, FileError> {
        Ok(short_urls_in(File::open(&*path)?)?.is_subset(&short_urls_in(file.reopen()?)?))
    };
    if !path.exists() || has_every_link().unwrap_or(false) {
        return;
    }
    let mut names = (2_u32..).map(|number| path.with_extension(format!("{number}.csv")));
    if let Some(other) = names.find(|other| !other.exists()) {
        let (earlier, later) = (path.display(), other.display());
        say(format_args!(
            "{earlier} has links that this run lacks, so it is kept. The results are in {later}."
        ));
        *path = other;
    }
}
