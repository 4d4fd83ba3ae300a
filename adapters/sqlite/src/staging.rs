//! A database file that gets its name only once it is complete.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::{TempDir, TempPath};

const PREFIX: &str = ".shortstop-";
const SUFFIX: &str = ".partial";
/// Held by the process that is writing, and so free once that has been killed.
const LOCK: &str = "lock";

/// Has a folder of its own beside the target, for SQLite's side files.
pub struct Staged {
    target: PathBuf,
    _lock: File,
    folder: TempDir,
}

impl Staged {
    /// An empty file that only its owner can read. SQLite gives its side files the same mode.
    pub fn beside(target: &Path) -> io::Result<Self> {
        let target = std::path::absolute(target)?;
        remove_abandoned(&target);
        let folder = tempfile::Builder::new().prefix(PREFIX).suffix(SUFFIX).tempdir_in(parent(&target))?;
        // Locked before it is named, or another process could take this for abandoned.
        let lock = tempfile::NamedTempFile::new_in(&folder)?;
        lock.as_file().lock()?;
        let staged = Self { target, _lock: lock.persist(folder.path().join(LOCK))?, folder };
        tempfile::NamedTempFile::new_in(&staged.folder)?.persist(staged.path())?;
        Ok(staged)
    }

    pub fn path(&self) -> PathBuf {
        self.folder.path().join("database")
    }

    pub fn replace_target(self) -> io::Result<()> {
        self.finish(|file, target| file.persist(target))
    }

    /// Fails with `AlreadyExists` if the target does.
    pub fn create_target(self) -> io::Result<()> {
        self.finish(|file, target| file.persist_noclobber(target))
    }

    fn finish(self, rename: fn(TempPath, &Path) -> Result<(), tempfile::PathPersistError>) -> io::Result<()> {
        File::options().write(true).open(self.path())?.sync_all()?;
        rename(TempPath::try_from_path(self.path())?, &self.target)?;
        #[cfg(unix)]
        File::open(parent(&self.target))?.sync_all()?;
        Ok(())
    }
}

fn parent(target: &Path) -> &Path {
    target.parent().unwrap_or(target)
}

/// Removes what killed processes left beside `target`. What cannot be removed is no reason to fail.
fn remove_abandoned(target: &Path) {
    for entry in fs::read_dir(parent(target)).into_iter().flatten().flatten() {
        let (path, name) = (entry.path(), entry.file_name());
        let Some(stem) = name.to_str().and_then(|name| name.strip_suffix(SUFFIX)) else { continue };
        if stem.starts_with(PREFIX) && File::open(path.join(LOCK)).is_ok_and(|lock| lock.try_lock().is_ok()) {
            let _ = fs::remove_dir_all(&path);
        } else if let Some((of, process)) = stem.rsplit_once('.')
            && process.parse::<u32>().is_ok()
            && target.file_name() == Some(of.as_ref())
        {
            // As the first release named them.
            let _ = fs::remove_file(&path);
        }
    }
}
