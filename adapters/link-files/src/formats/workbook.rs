//! The sheet of an xlsx workbook that has links.

use std::io::{BufReader, Read, Seek};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};
use shortstop_shared::error::quoted;

use super::archive::{require_size, unreadable};
use crate::cells::looks_like_url;
use crate::error::FileError;
use crate::header::known_names;
use crate::options::Options;
use crate::question::{Question, Setting};
use crate::record::{HEAD_ROWS, MAX_COLUMNS, Record, too_large, too_wide};
use shortstop_service::formula::unguard;

/// What the allocator adds to a short text.
const TEXT_OVERHEAD: usize = 16;

pub fn load(mut file: impl Read + Seek, options: &Options) -> Result<Vec<Record>, FileError> {
    require_size(&mut file, options)?;
    file.rewind()?;
    let mut workbook = Xlsx::new(BufReader::new(file)).map_err(unreadable)?;
    let mut sheets = workbook.sheets_metadata().to_vec();
    sheets.retain(|sheet| sheet.typ == SheetType::WorkSheet);
    let ask = |cause, choices| FileError::from(Question { setting: Setting::Sheet, cause, choices });
    if let Some(wanted) = &options.sheet {
        let names: Vec<_> = sheets.into_iter().map(|sheet| sheet.name).collect();
        return match names.iter().find(|name| name.trim().to_lowercase() == wanted.trim().to_lowercase()) {
            Some(name) => rows(&mut workbook, name, usize::MAX, options),
            None => Err(ask(format!("There is no sheet {}.", quoted(wanted)), names)),
        };
    }
    sheets.retain(|sheet| sheet.visible == SheetVisible::Visible);
    let mut with_links = Vec::new();
    for sheet in &sheets {
        let head = rows(&mut workbook, &sheet.name, HEAD_ROWS, options)?;
        let shows_links = |row: &Record| match options.is_update {
            true => known_names(&row.cells, options).is_some(),
            false => row.cells.iter().any(|cell| looks_like_url(cell)),
        };
        if head.iter().any(shows_links) {
            with_links.push(sheet.name.clone());
        }
    }
    if with_links.len() > 1 {
        return Err(ask("More than one sheet has links.".into(), with_links));
    }
    match with_links.first().or(sheets.first().map(|sheet| &sheet.name)) {
        Some(name) => rows(&mut workbook, name, usize::MAX, options),
        None => Ok(Vec::new()),
    }
}

/// Reads cell by cell, since a stray one far away would make a grid of the whole sheet enormous.
fn rows(
    workbook: &mut Xlsx<impl Read + Seek>,
    sheet: &str,
    limit: usize,
    options: &Options,
) -> Result<Vec<Record>, FileError> {
    let mut reader = workbook.worksheet_cells_reader(sheet).map_err(unreadable)?;
    let (mut records, mut bytes) = (Vec::<Record>::new(), 0);
    while let Some(cell) = reader.next_cell().map_err(unreadable)? {
        let ((row, column), text) = (cell.get_position(), text(cell.get_value()));
        let (line, column) = (u64::from(row) + 1, column as usize);
        if text.is_empty() {
            continue;
        }
        if column >= MAX_COLUMNS {
            return Err(too_wide());
        }
        if records.last().is_none_or(|record| record.line != line) {
            if records.len() == limit {
                break;
            } else if records.len().saturating_sub(HEAD_ROWS) as u64 > options.max_rows {
                return Err(FileError::TooManyRows);
            }
            records.push(Record { line, ..Record::default() });
        }
        let Some(Record { cells, .. }) = records.last_mut() else { continue };
        let added = (column + 1).saturating_sub(cells.len());
        bytes += text.len() + TEXT_OVERHEAD + added * size_of::<String>();
        if bytes > options.max_loaded_bytes {
            return Err(too_large("A sheet", options));
        }
        cells.resize(cells.len() + added, String::new());
        cells[column] = text;
    }
    // A cell under no heading is still a cell of its own, not the rest of the one before.
    let width = records.iter().map(|record| record.cells.len()).max().unwrap_or_default();
    records.iter_mut().take(HEAD_ROWS).for_each(|record| record.cells.resize(width, String::new()));
    Ok(records)
}

fn text(value: &DataRef) -> String {
    match value {
        DataRef::Empty => String::new(),
        DataRef::SharedString(text) => unguard(text).into(),
        DataRef::String(text) | DataRef::DurationIso(text) => unguard(text).into(),
        DataRef::DateTimeIso(text) => text.trim_end_matches("T00:00:00").into(),
        DataRef::Int(number) => number.to_string(),
        DataRef::Float(number) => number.to_string(),
        DataRef::Bool(flag) => flag.to_string(),
        DataRef::Error(error) => error.to_string(),
        // A time of day or a length of time, which has no date.
        DataRef::DateTime(time) if time.is_duration() || time.as_f64() < 1.0 => {
            let seconds = (time.as_f64().abs() * 86_400.0).round() as u64;
            let sign = if time.as_f64() < 0.0 { "-" } else { "" };
            format!("{sign}{:02}:{:02}:{:02}", seconds / 3_600, seconds / 60 % 60, seconds % 60)
        }
        DataRef::DateTime(time) => match time.to_ymd_hms_milli() {
            (year, month, day, 0, 0, 0, 0) => format!("{year:04}-{month:02}-{day:02}"),
            (year, month, day, hour, minute, second, milli) => {
                let fraction = if milli == 0 { String::new() } else { format!(".{milli:03}") };
                format!("{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}{fraction}")
            }
        },
    }
}

#[cfg(test)]
mod tests {
    use calamine::{ExcelDateTime, ExcelDateTimeType};

    use super::*;

    #[test]
    fn a_time_of_day_gets_no_date() {
        let time = ExcelDateTime::new(0.4375, ExcelDateTimeType::DateTime, false);
        assert_eq!(text(&DataRef::DateTime(time)), "10:30:00");
    }
}
