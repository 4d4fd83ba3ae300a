//! Consistent copies of a database that may be in use.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use crate::SqliteStore;
use crate::database::{FILE_NAME, create_private, open_reader};
use crate::schema::APPLICATION_ID;

impl SqliteStore {
    /// Writes a snapshot of the database in `folder` to `target`, which is replaced only by a complete copy.
    pub fn back_up(folder: &Path, target: &Path) -> io::Result<()> {
        let source = folder.join(FILE_NAME);
        if target.canonicalize().ok() == Some(source.canonicalize()?) {
            return Err(io::Error::other("the backup would replace the database itself"));
        }
        copy(&source, target)
    }
}

/// Makes `backup` the database of a `folder` that has none.
pub fn restore(backup: &Path, folder: &Path) -> io::Result<()> {
    // A log left behind by another database would be replayed into this one.
    if ["", "-wal"].iter().any(|suffix| folder.join(format!("{FILE_NAME}{suffix}")).exists()) {
        return Err(io::Error::other("the folder already holds a database; move it away first"));
    }
    let is_sound = open_reader(backup).and_then(|connection| {
        let application: i32 = connection.pragma_query_value(None, "application_id", |row| row.get(0))?;
        let verdict: String = connection.pragma_query_value(None, "integrity_check", |row| row.get(0))?;
        Ok(application == APPLICATION_ID && verdict == "ok")
    });
    if !is_sound.map_err(io::Error::other)? {
        return Err(io::Error::other("the file is damaged, or is not a Shortstop backup"));
    }
    fs::create_dir_all(folder)?;
    copy(backup, &folder.join(FILE_NAME))
}

fn copy(source: &Path, target: &Path) -> io::Result<()> {
    let target = std::path::absolute(target)?;
    let partial = target.with_added_extension(format!("{}.partial", std::process::id()));
    let name = partial.to_str().ok_or_else(|| io::Error::other("the path is not UTF-8"))?;
    create_private(&partial)?;
    let written = open_reader(source)
        .and_then(|connection| connection.execute("VACUUM INTO ?", [name]))
        .map_err(io::Error::other)
        .and_then(|_| File::options().write(true).open(&partial)?.sync_all())
        .and_then(|()| fs::rename(&partial, &target));
    if written.is_err() {
        let _ = fs::remove_file(&partial);
    }
    written?;
    #[cfg(unix)]
    File::open(target.parent().unwrap_or(&target))?.sync_all()?;
    Ok(())
}
