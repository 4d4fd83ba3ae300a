//! The audit log as a file for a spreadsheet.

use std::io::{self, Write};

use shortstop_shared::error::{Error, ErrorCode, Result};

use super::entry::AuditEntry;
use super::log::{AuditFilter, AuditPage};
use crate::Service;
use crate::accounts::Caller;
use crate::formula::{guard, writer};
use crate::paging::{MAX_LIMIT, PageRequest};

const COLUMNS: [&str; 10] = [
    "at",
    "action",
    "by_account",
    "by_name",
    "via",
    "target",
    "target_name",
    "workspace",
    "workspace_name",
    "changes",
];
/// Within what a function can answer, and in the time that it has.
const MAX_BYTES: usize = 4_000_000;
const MAX_PAGES: usize = 25;

pub struct AuditCsv<W: Write>(csv::Writer<W>);

impl<W: Write> AuditCsv<W> {
    pub fn new(mut output: W) -> io::Result<Self> {
        // Without it, Excel misreads names that are not ASCII.
        output.write_all("\u{feff}".as_bytes())?;
        let mut rows = writer(output, b',');
        rows.write_record(COLUMNS)?;
        Ok(Self(rows))
    }

    /// So that the file is not taken for the whole.
    pub fn note_absent_creations(&mut self) -> io::Result<()> {
        let mut row = [""; COLUMNS.len()];
        (row[1], row[6]) = (
            "note",
            "New links are left out, since there are too many workspaces. Each one's own log has them.",
        );
        Ok(self.0.write_record(row)?)
    }

    pub fn write(&mut self, entries: &[AuditEntry]) -> io::Result<()> {
        for entry in entries {
            let (at, changes) = (entry.at.to_string(), serde_json::to_string(&entry.changes)?);
            let cells: [&str; COLUMNS.len()] = [
                &at,
                &entry.action,
                entry.by.account.as_deref().unwrap_or_default(),
                &entry.by.name,
                entry.by.via.as_deref().unwrap_or_default(),
                &entry.target,
                &entry.target_name,
                entry.workspace.as_deref().unwrap_or_default(),
                entry.workspace_name.as_deref().unwrap_or_default(),
                &changes,
            ];
            self.0.write_record(cells.map(|cell| guard(cell).into_owned()))?;
        }
        self.0.flush()
    }
}

impl Service {
    /// All that matches, or a refusal: never a part that could be taken for the whole.
    pub async fn export_audit(&self, caller: &Caller, filter: &AuditFilter) -> Result<Vec<u8>> {
        let mut file = AuditCsv::new(Vec::new()).map_err(Error::internal)?;
        let mut request = PageRequest { limit: Some(MAX_LIMIT), cursor: None };
        for _ in 0..MAX_PAGES {
            let AuditPage { entries: page, has_creations } =
                self.list_audit(caller, filter, &request).await?;
            if !has_creations && request.cursor.is_none() {
                file.note_absent_creations().map_err(Error::internal)?;
            }
            file.write(&page.items).map_err(Error::internal)?;
            request.cursor = page.next_cursor;
            if file.0.get_ref().len() > MAX_BYTES {
                break;
            } else if request.cursor.is_none() {
                return file.0.into_inner().map_err(Error::internal);
            }
        }
        let detail =
            "That is more than one download holds. Choose fewer days, or use `shortstop audit --csv`.";
        Err(Error::new(ErrorCode::TooLarge, detail))
    }
}
