//! Reading a file twice: once to be sure of what it means, and once to give out its rows.

use std::io::{Read, Seek};

use shortstop_service::links::ImportRow;

use crate::cells::looks_like_url;
use crate::columns::Columns;
use crate::dates::Calendar;
use crate::error::FileError;
use crate::formats::Format;
use crate::header::find_header;
use crate::keys::{DuplicateScan, Keys};
use crate::mapping::{Fault, Mapping, check};
use crate::options::Options;
use crate::record::{HEAD_ROWS, Record, Records};
use crate::structure::{require_closed_quotes, require_no_link};

/// What is known of a file before its first row is given out.
#[derive(Clone, Debug)]
pub struct FileSummary {
    /// A product's name, or `spreadsheet`.
    pub layout: &'static str,
    /// As the file spells it. A file without one gets `url`, or numbered names.
    pub header: Vec<String>,
    /// The names of the columns that are read.
    pub used_columns: Vec<String>,
    /// The names of the others, among which may be one that was meant to be.
    pub unused_columns: Vec<String>,
    pub rows: u64,
    pub(crate) separator: u8,
    pub(crate) wants_byte_order_mark: bool,
}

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
    summary: FileSummary,
    mapping: Mapping,
    keys: Keys,
    app_schemes: Vec<String>,
    records: Records<'a>,
}

impl<'a> Reader<'a> {
    /// Reads the whole file once, so that any doubt about it is raised before a link is made.
    /// After this only a failing disk makes the iterator give an error.
    pub fn open(mut file: impl Read + Seek + Send + 'a, options: &Options) -> Result<Self, FileError> {
        let (format, wants_byte_order_mark) = Format::of(&mut file, options)?;
        file.rewind()?;
        let head: Vec<_> = format.records(&mut file).take(HEAD_ROWS).collect::<Result<_, _>>()?;
        let (header, skipped) = match (format.keys(), find_header(&head, options)) {
            _ if head.is_empty() && format.keys().is_none() => {
                return Err(FileError::Unreadable("The file is empty.".into()));
            }
            (Some(keys), _) => (keys, 0),
            (None, Some(index)) => (head[index].cells.clone(), index + 1),
            (None, None)
                if !head.iter().flat_map(|record| &record.cells).any(|cell| looks_like_url(cell)) =>
            {
                let why =
                    format!("The first {HEAD_ROWS} rows have no column called URL, and no web address.");
                return Err(FileError::Unreadable(why));
            }
            (None, None) => (invented_header(&head), 0),
        };
        let columns = Columns::assign(header.clone(), &head[skipped..], options)?;
        require_no_link(&head[..skipped.saturating_sub(1)], &columns)?;
        let calendar = Calendar {
            zone: options.zone.clone().unwrap_or(jiff::tz::TimeZone::UTC),
            order: options.date_order,
            slashes_are_month_first: false,
        };
        let mapping =
            Mapping { columns, calendar, is_json: format.keys().is_some(), separator: format.separator() };

        let (mut duplicates, mut rows) = (DuplicateScan::new(&options.job), 0);
        file.rewind()?;
        for record in format.records(&mut file).skip(skipped) {
            let record = record?;
            if mapping.is_header(&record)? {
                continue;
            }
            if let Some(separator) = format.delimiter() {
                require_closed_quotes(separator, &record, &mapping.columns)?;
            }
            rows += 1;
            if rows > options.max_rows {
                return Err(FileError::TooManyRows);
            }
            match mapping.links(&record, &mut Vec::new()) {
                Ok(mut links) => {
                    links.iter_mut().for_each(|link| duplicates.note(&mapping.content(&record, link)))
                }
                Err(Fault::File(question)) => return Err(question.into()),
                Err(Fault::Row(_)) => {}
            }
        }

        file.rewind()?;
        let is_used = |index: &usize| mapping.columns.field_at(*index).is_some();
        let names = |used: bool| {
            let places = (0..header.len()).filter(move |index| is_used(index) == used);
            places.map(|index| header[index].trim().to_owned())
        };
        let records = Box::new(format.records(file).skip(skipped));
        let summary = FileSummary {
            layout: mapping.columns.layout.name,
            used_columns: names(true).collect(),
            unused_columns: names(false).filter(|name| !name.is_empty()).collect(),
            header,
            rows,
            separator: format.separator(),
            wants_byte_order_mark,
        };
        Ok(Self {
            summary,
            mapping,
            keys: duplicates.finish(),
            app_schemes: options.app_schemes.clone(),
            records,
        })
    }

    pub fn summary(&self) -> &FileSummary {
        &self.summary
    }

    fn row(&mut self, record: Record) -> Result<Row, FileError> {
        let mut notes = Vec::new();
        let keyed = |mut link: ImportRow| {
            link.imported.key = Some(self.keys.next(&self.mapping.content(&record, &mut link)));
            check(&link, &self.app_schemes).map(|()| link)
        };
        let links = match self.mapping.links(&record, &mut notes) {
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
        let is_header = |record: &Record| self.mapping.is_header(record).unwrap_or(false);
        let record = self.records.find(|record| !record.as_ref().is_ok_and(is_header))?;
        Some(record.and_then(|record| self.row(record)))
    }
}

fn invented_header(head: &[Record]) -> Vec<String> {
    match head.iter().map(|record| record.cells.len()).max() {
        Some(width @ 2..) => (1..=width).map(|number| format!("column {number}")).collect(),
        _ => vec!["url".into()],
    }
}
