//! Reading a file twice: once to be sure of what it means, and once to give out its rows.

use std::io::{Read, Seek};

use crate::cells::looks_like_url;
use crate::columns::Columns;
use crate::dates::Calendar;
use crate::error::FileError;
use crate::formats::Format;
use crate::header::find_header;
use crate::mapping::{Fault, Mapping};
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

pub struct Table<'a> {
    pub summary: FileSummary,
    pub mapping: Mapping,
    records: Records<'a>,
}

impl<'a> Table<'a> {
    /// Shows every row to `inspect`, which may find that the file leaves something open.
    pub fn open(
        mut file: impl Read + Seek + Send + 'a,
        options: &Options,
        mut inspect: impl FnMut(&Mapping, &Record) -> Result<(), Fault>,
    ) -> Result<Self, FileError> {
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

        let mut rows = 0;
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
            if let Err(Fault::File(question)) = inspect(&mapping, &record) {
                return Err(question.into());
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
        Ok(Self { summary, mapping, records })
    }

    /// The next row that is neither empty nor the header again.
    pub fn next_record(&mut self) -> Option<Result<Record, FileError>> {
        let is_header = |record: &Record| self.mapping.is_header(record).unwrap_or(false);
        self.records.find(|record| !record.as_ref().is_ok_and(is_header))
    }
}

fn invented_header(head: &[Record]) -> Vec<String> {
    match head.iter().map(|record| record.cells.len()).max() {
        Some(width @ 2..) => (1..=width).map(|number| format!("column {number}")).collect(),
        _ => vec!["url".into()],
    }
}
