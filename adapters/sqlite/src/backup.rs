//! Consistent copies of a database that may be in use.

use std::fs::{self};
use std::io;
use std::path::Path;

use crate::SqliteStore;
use crate::database::{FILE_NAME, has_any_file, open_reader};
use crate::schema::APPLICATION_ID;
use crate::staging::Staged;

impl SqliteStore {
    /// Writes a snapshot of the database in `folder` to `target`, which is replaced only by a complete copy.
    pub fn back_up(folder: &Path, target: &Path) -> io::Result<()> {
        let source = folder.join(FILE_NAME);
        if target.canonicalize().ok() == Some(source.canonicalize()?) {
            return Err(io::Error::other("the backup would replace the database itself"));
        }
        if source.metadata()?.len() == 0 {
            return Err(io::Error::other(
                "the database is empty (0 bytes), and must not replace a good backup",
            ));
        }
        copy(&source, target)?.replace_target()
    }
}

/// Makes `backup` the database of a `folder` that has none.
pub fn restore(backup: &Path, folder: &Path) -> io::Result<()> {
    // A log left behind by another database would be replayed into this one.
    if has_any_file(folder) {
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
    copy(backup, &folder.join(FILE_NAME))?.create_target()
}

fn copy(source: &Path, target: &Path) -> io::Result<Staged> {
    let staged = Staged::beside(target)?;
    let path = staged.path();
    let name = path.to_str().ok_or_else(|| io::Error::other("the path is not UTF-8"))?;
    open_reader(source)
        .and_then(|connection| connection.execute("VACUUM INTO ?", [name]))
        .map_err(io::Error::other)?;
    Ok(staged)
}
