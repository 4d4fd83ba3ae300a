//! Rows which show that a file is not the one table that its header describes.

use crate::cells::{self, looks_like_url};
use crate::columns::Columns;
use crate::error::FileError;
use crate::layout::{Field, Layout};
use crate::record::{Record, open_quote};

/// Refuses to take a link for a title, which may well name a site.
pub fn require_no_link(above: &[Record], columns: &Columns) -> Result<(), FileError> {
    match above.iter().find(|record| cells::is_url_with_slash(columns.url(record).1)) {
        Some(Record { line, .. }) => {
            let why = format!("Line {line} has a link above the header. Move it below, or remove it.");
            Err(FileError::Unreadable(why))
        }
        None => Ok(()),
    }
}

/// Files that were joined end to end repeat their header. Below one that differs, cells would be misread.
pub fn is_repeated_header(record: &Record, columns: &Columns) -> Result<bool, FileError> {
    let (at, url) = columns.url(record);
    // Nearly every row is settled here.
    if record.fault.is_some() || url.contains('.') && url != columns.header[at] {
        return Ok(false);
    }
    let [mut names, mut first] = [&record.cells, &columns.header].map(|cells| cells::names(cells));
    let width = names.len().max(first.len());
    names.resize(width, String::new());
    first.resize(width, String::new());
    if names == first {
        return Ok(true);
    }
    let known = Layout::of(&names).columns(&names);
    let has = |is_wanted: fn(Field) -> bool| known.iter().any(|(field, _)| is_wanted(*field));
    let is_header = match columns.is_update {
        true => has(Field::names_link) && has(Field::is_changeable),
        // Saved as text, a spreadsheet's hyperlink may read just "Link".
        false => has(|field| field == Field::Url) && (known.len() > 1 || names[at] == first[at]),
    };
    if is_header && !record.cells.iter().any(|cell| cells::has_scheme(cell)) {
        let why =
            format!("Line {} is a second header with other columns. Split the file there.", record.line);
        return Err(FileError::Unreadable(why));
    }
    Ok(false)
}

pub fn require_closed_quotes(separator: u8, record: &Record, columns: &Columns) -> Result<(), FileError> {
    match has_swallowed_rows(separator, record, columns) {
        true => Err(FileError::Unreadable(open_quote(record.line))),
        false => Ok(()),
    }
}

/// Whether a cell holds what looks like whole rows, as it does after a stray quote.
fn has_swallowed_rows(separator: u8, record: &Record, columns: &Columns) -> bool {
    let is_row = |line: &str, quoted: usize| {
        let cells: Vec<_> = line.split(char::from(separator)).collect();
        let has_url = columns.of(Field::Url).any(|at| cells.get(at).is_some_and(|cell| looks_like_url(cell)));
        // A row may leave out its last cells, but hardly beside a whole one that goes on after the quote.
        let goes_on = record.cells.len() == columns.header.len()
            && record.cells[quoted + 1..].iter().any(|cell| !cell.is_empty());
        has_url && cells.len() > quoted && (!goes_on || cells.len() >= columns.header.len())
    };
    let mut cells = record.cells.iter().enumerate();
    cells.any(|(at, cell)| cell.contains('\n') && cell.lines().skip(1).any(|line| is_row(line, at)))
}
