//! A file's rows as changes, in order.

use std::collections::HashMap;
use std::io::{Read, Seek};

use super::{Update, row};
use crate::error::FileError;
use crate::mapping::Fault;
use crate::options::Options;
use crate::record::Record;
use crate::table::{FileSummary, Table};

/// A row that is not empty.
pub struct UpdateLine {
    /// Where it begins, from 1. In a workbook, the row's number.
    pub line: u64,
    /// Or why the row cannot be read.
    pub update: Result<Update, String>,
    /// What was changed to fit the server's limits.
    pub notes: Vec<String>,
}

/// Reads the same files as [`Reader`](crate::Reader), but a row needs a code instead of a destination.
pub struct UpdateReader<'a> {
    table: Table<'a>,
    domain: Option<String>,
    /// The line that last named each domain and code.
    named: HashMap<(Option<String>, String), u64>,
}

impl<'a> UpdateReader<'a> {
    /// Reads the whole file once, so that any doubt about it is raised before a link is changed.
    pub fn open(file: impl Read + Seek + Send + 'a, options: &Options) -> Result<Self, FileError> {
        let options = Options { is_update: true, ..options.clone() };
        let table = Table::open(file, &options, |mapping, record| {
            row::update(&mapping.cells(record)?, &mut Vec::new()).map(drop)
        })?;
        Ok(Self { table, domain: options.domain, named: HashMap::new() })
    }

    pub fn summary(&self) -> &FileSummary {
        &self.table.summary
    }

    /// False if the columns that are read only say which links are meant.
    pub fn can_change_anything(&self) -> bool {
        self.table.mapping.columns.fields.iter().any(|(field, _)| field.is_changeable())
    }

    /// The next rows, until they reach either limit. Empty at the end.
    pub fn batch(&mut self, max_rows: usize, max_bytes: usize) -> Result<Vec<UpdateLine>, FileError> {
        let (mut lines, mut bytes) = (Vec::new(), 0);
        while lines.len() < max_rows && bytes < max_bytes {
            let Some(line) = self.next().transpose()? else { break };
            bytes += line.update.as_ref().map_or(0, Update::bytes);
            lines.push(line);
        }
        Ok(lines)
    }

    /// A second row for one link is refused: its differences would be from a link that the first then changes.
    fn read(&mut self, record: &Record, notes: &mut Vec<String>) -> Result<Update, Fault> {
        let mut update = row::update(&self.table.mapping.cells(record)?, notes)?;
        update.domain = update.domain.or_else(|| self.domain.clone());
        match self.named.insert((update.domain.clone(), update.code.clone()), record.line) {
            Some(line) => {
                Err(Fault::Row(format!("Line {line} names this link too. Give each link one row.")))
            }
            None => Ok(update),
        }
    }

    fn line(&mut self, record: &Record) -> Result<UpdateLine, FileError> {
        let mut notes = Vec::new();
        let update = match self.read(record, &mut notes) {
            Ok(update) => Ok(update),
            Err(Fault::Row(why)) => Err(why),
            Err(Fault::File(question)) => return Err(question.into()),
        };
        Ok(UpdateLine { line: record.line, update, notes })
    }
}

impl Iterator for UpdateReader<'_> {
    type Item = Result<UpdateLine, FileError>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(self.table.next_record()?.and_then(|record| self.line(&record)))
    }
}
