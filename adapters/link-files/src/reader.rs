//! A file's rows as links to import.

use std::io::{Read, Seek};

use shortstop_service::links::ImportRow;

use crate::error::FileError;
use crate::keys::{DuplicateScan, Keys};
use crate::mapping::{Fault, check};
use crate::options::Options;
use crate::record::Record;
use crate::table::{FileSummary, Table};

/// A row that is not empty.
#[derive(Debug)]
pub struct Row {
    /// Where it begins, from 1. In a workbook, the row's number.
    pub line: u64,
    /// For [`Results::write`](crate::Results::write).
    pub cells: Vec<String>,
    /// Each link with its idempotency key, or why it cannot be imported. There is always one, whose short
    /// URL is the row's; a Bitly row with a custom link has two. Serialising a link drops its password.
    pub links: Vec<Result<ImportRow, String>>,
    /// What was changed to fit the server's limits.
    pub notes: Vec<String>,
}

/// A file's rows, in order. Text tables and JSON Lines are streamed; workbooks and JSON are held in memory.
pub struct Reader<'a> {
    table: Table<'a>,
    keys: Keys,
    app_schemes: Vec<String>,
}

impl<'a> Reader<'a> {
    /// Reads the whole file once, so that any doubt about it is raised before a link is made.
    /// After this only a failing disk makes the iterator give an error.
    pub fn open(file: impl Read + Seek + Send + 'a, options: &Options) -> Result<Self, FileError> {
        let mut duplicates = DuplicateScan::new(&options.job);
        let table = Table::open(file, options, |mapping, record| {
            for mut link in mapping.links(record, &mut Vec::new())? {
                duplicates.note(&mapping.content(record, &mut link));
            }
            Ok(())
        })?;
        Ok(Self { table, keys: duplicates.finish(), app_schemes: options.app_schemes.clone() })
    }

    pub fn summary(&self) -> &FileSummary {
        &self.table.summary
    }

    fn row(&mut self, record: Record) -> Result<Row, FileError> {
        let mut notes = Vec::new();
        let keyed = |mut link: ImportRow| {
            link.imported.key = Some(self.keys.next(&self.table.mapping.content(&record, &mut link)));
            check(&link, &self.app_schemes).map(|()| link)
        };
        let links = match self.table.mapping.links(&record, &mut notes) {
            Ok(links) => links.into_iter().map(keyed).collect(),
            Err(Fault::Row(why)) => vec![Err(why)],
            Err(Fault::File(question)) => return Err(question.into()),
        };
        Ok(Row { line: record.line, cells: record.cells, links, notes })
    }
}

impl Iterator for Reader<'_> {
    type Item = Result<Row, FileError>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(self.table.next_record()?.and_then(|record| self.row(record)))
    }
}
