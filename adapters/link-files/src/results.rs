//! The user's own rows, with what became of each.

use std::borrow::Cow;
use std::collections::HashSet;
use std::io::{self, Read, Seek, Write};

use crate::error::FileError;
use crate::formats::Format;
use crate::options::Options;
use crate::result_columns::{ADDED_COLUMNS, PREFIX, has_results, unprefixed};
use crate::table::FileSummary;
use shortstop_service::formula::{guard, writer};

/// The short URLs in a file that [`Results`] wrote. Any other file has none.
pub fn short_urls_in(mut file: impl Read + Seek + Send) -> Result<HashSet<String>, FileError> {
    let (format, _) = Format::of(&mut file, &Options::for_job(""))?;
    file.rewind()?;
    let (mut column, mut urls) = (None, HashSet::new());
    for record in format.records(file) {
        let cells = record?.cells;
        match column {
            None => column = cells.iter().rposition(|heading| unprefixed(heading) == ADDED_COLUMNS[0]),
            Some(column) => urls.extend(cells.into_iter().nth(column).filter(|url| !url.is_empty())),
        }
    }
    Ok(urls)
}

/// Writes UTF-8 CSV with the file's own columns and separator, and `short_url` and `error` added.
pub struct Results<W: Write> {
    writer: csv::Writer<W>,
    /// How many columns are the user's.
    width: usize,
    replaces_results: bool,
}

/// A phone number or an amount can run nothing, and a mail merge needs it as it was.
fn echoed(cell: &str) -> Cow<'_, str> {
    let is_number = cell.chars().all(|c| c.is_ascii_digit() || "+-()., /".contains(c));
    if is_number { cell.into() } else { guard(cell) }
}

impl<W: Write> Results<W> {
    pub fn new(mut output: W, summary: &FileSummary) -> io::Result<Self> {
        if summary.wants_byte_order_mark {
            output.write_all("\u{feff}".as_bytes())?;
        }
        let writer = writer(output, summary.separator);
        let replaces_results = has_results(&summary.header);
        let width = summary.header.len() - if replaces_results { ADDED_COLUMNS.len() } else { 0 };
        let [short_url, error] = ADDED_COLUMNS.map(|name| {
            let is_taken = summary.header[..width].iter().any(|own| own.trim().eq_ignore_ascii_case(name));
            if is_taken { format!("{PREFIX}{name}") } else { name.to_owned() }
        });
        let mut results = Self { writer, width, replaces_results };
        results.write(&summary.header, &short_url, &error)?;
        Ok(results)
    }

    /// Takes a [`Row`](crate::Row)'s cells. Either of the other two may be empty.
    pub fn write(&mut self, cells: &[String], short_url: &str, error: &str) -> io::Result<()> {
        let cell = |index: usize| cells.get(index).map_or_default(String::as_str);
        // A row that failed this time keeps the link that an earlier run gave it.
        let short_url =
            if short_url.is_empty() && self.replaces_results { cell(self.width) } else { short_url };
        let named = self.width + if self.replaces_results { ADDED_COLUMNS.len() } else { 0 };
        // A row that failed for being too wide must not pass when these results are imported.
        let surplus = cells.iter().skip(named).map(String::as_str).filter(|_| !error.is_empty());
        for text in (0..self.width).map(cell).chain([short_url, error]).chain(surplus) {
            self.writer.write_field(echoed(text).as_bytes())?;
        }
        Ok(self.writer.write_record(None::<&[u8]>)?)
    }

    pub fn finish(self) -> io::Result<W> {
        self.writer.into_inner().map_err(csv::IntoInnerError::into_error)
    }
}
