//! A row of text cells, which is what every format is read as, and the limits on rows.

use crate::cells::trimmed;
use crate::error::FileError;
use crate::options::Options;

pub const MAX_COLUMNS: usize = 1_000;
/// How far down a file its header and first link are looked for.
pub const HEAD_ROWS: usize = 100;

#[derive(Clone, Debug, Default)]
pub struct Record {
    pub line: u64,
    pub cells: Vec<String>,
    /// The places of the keys that a JSON object has. A table's row has every column.
    pub keys: Option<Vec<usize>>,
    /// Why the row could not be split into cells.
    pub fault: Option<String>,
}

impl Record {
    /// Whether the row has this column, even if its cell is empty.
    pub fn has(&self, at: usize) -> bool {
        self.keys.as_ref().is_none_or(|keys| keys.contains(&at))
    }

    pub fn is_empty(&self) -> bool {
        let is_blank = |cells: &[String]| cells.iter().all(|cell| trimmed(cell).is_empty());
        match self.cells.as_slice() {
            [only] if is_remark(only) => true,
            cells => self.fault.is_none() && is_blank(cells),
        }
    }
}

/// A comment, or the fence around a block that was copied from a page.
pub fn is_remark(line: &str) -> bool {
    ["# ", "// ", "```"].iter().any(|start| line.starts_with(start))
}

pub type Records<'a> = Box<dyn Iterator<Item = Result<Record, FileError>> + Send + 'a>;

pub fn too_large(what: &str, options: &Options) -> FileError {
    let megabytes = options.max_loaded_bytes >> 20;
    FileError::Unreadable(format!("{what} is limited to {megabytes} MB. CSV and JSON Lines have no limit."))
}

pub fn too_wide() -> FileError {
    FileError::Unreadable(format!("The file has more than {MAX_COLUMNS} columns."))
}

pub fn open_quote(line: u64) -> String {
    format!("A quote on line {line} is not closed, and would hide any rows below.")
}
