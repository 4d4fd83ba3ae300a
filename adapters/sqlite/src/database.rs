//! The database file and its connections.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OpenFlags};
use shortstop_shared::store::StoreError;

use crate::schema;
use crate::staging::Staged;

pub const FILE_NAME: &str = "shortstop.db";
const BUSY_TIMEOUT: Duration = Duration::from_secs(10);

pub fn failure(error: rusqlite::Error) -> StoreError {
    match error.sqlite_error_code() {
        Some(ErrorCode::DiskFull) => StoreError::Full,
        _ => StoreError::Unavailable(error.to_string()),
    }
}

pub fn io_failure(error: io::Error) -> StoreError {
    match error.kind() {
        io::ErrorKind::StorageFull => StoreError::Full,
        _ => StoreError::Unavailable(error.to_string()),
    }
}

/// Whether the folder has a database, or the log of one.
pub fn has_any_file(folder: &Path) -> bool {
    ["", "-wal"].iter().any(|suffix| folder.join(format!("{FILE_NAME}{suffix}")).exists())
}

/// Returns the database's path. A new one gets its name only with its schema, so an empty file is a lost one.
pub fn prepare_folder(folder: &Path) -> Result<PathBuf, StoreError> {
    let file = folder.join(FILE_NAME);
    if !has_any_file(folder) {
        std::fs::create_dir_all(folder).map_err(io_failure)?;
        let staged = Staged::beside(&file).map_err(io_failure)?;
        open_writer(&staged.path())?.close().map_err(|(_, error)| failure(error))?;
        match staged.create_target() {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(io_failure(error)),
            _ => {}
        }
    }
    let lost = match file.metadata() {
        Ok(metadata) if metadata.len() > 0 => return Ok(file),
        Ok(_) => "is empty (0 bytes)",
        Err(error) if error.kind() == io::ErrorKind::NotFound => "is missing, though its log is there",
        Err(error) => return Err(io_failure(error)),
    };
    Err(StoreError::Unavailable(format!(
        "{FILE_NAME} {lost}, as a failed copy leaves it. Starting afresh would free every code. \
         Restore a backup or, if this deployment never had a link, remove the folder"
    )))
}

/// How much memory and log the writer may use.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WriteMode {
    Steady,
    /// An import writes all over the index. Holding it in memory, and checkpointing less often, saves most of the I/O.
    Bulk,
}

impl WriteMode {
    pub fn apply(self, connection: &Connection) -> rusqlite::Result<()> {
        connection.execute_batch(match self {
            Self::Steady => {
                "PRAGMA cache_size = -2000; PRAGMA wal_autocheckpoint = 10000; PRAGMA shrink_memory;"
            }
            Self::Bulk => "PRAGMA cache_size = -96000; PRAGMA wal_autocheckpoint = 60000;",
        })
    }
}

pub fn open_writer(file: &Path) -> Result<Connection, StoreError> {
    let open = || {
        let connection = Connection::open(file)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        connection.execute_batch(
            "PRAGMA journal_mode = WAL;
             PRAGMA synchronous = FULL;
             PRAGMA fullfsync = ON;
             PRAGMA cache_spill = OFF;
             PRAGMA journal_size_limit = 300000000;",
        )?;
        WriteMode::Steady.apply(&connection)?;
        Ok(connection)
    };
    let mut connection = open().map_err(failure)?;
    match schema::migrate(&mut connection, schema::MIGRATIONS).map_err(failure)? {
        version if version == schema::MIGRATIONS.len() => Ok(connection),
        version => Err(StoreError::Unreadable(format!("schema version {version} is from a later release"))),
    }
}

pub fn open_reader(file: &Path) -> rusqlite::Result<Connection> {
    let connection = Connection::open_with_flags(
        file,
        OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX,
    )?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    // Any commit empties a reader's cache, so a large one would be wasted.
    connection.pragma_update(None, "cache_size", -400)?;
    Ok(connection)
}
