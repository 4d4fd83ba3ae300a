//! CSV and its kin, and a URL a line.

use std::io::{self, Read};

use encoding_rs::Encoding;

use crate::cells::looks_like_url;
use crate::error::FileError;
use crate::header::{find_header, known_names};
use crate::options::{NO_SEPARATOR, Options};
use crate::question::Setting;
use crate::record::{HEAD_ROWS, MAX_COLUMNS, Record, Records, open_quote, too_wide};
use shortstop_service::formula::unguard;

/// Where two fit equally, the later wins.
const SEPARATORS: [u8; 5] = [b'|', b',', b';', b'\t', NO_SEPARATOR];

/// Follows the text, which holds no NUL. It is a row of its own unless a quote is still open.
const END: &str = "\n\0";

#[derive(Clone, Copy)]
pub struct Dialect {
    pub encoding: &'static Encoding,
    pub separator: u8,
    /// Lines end in a bare carriage return, as old Macs end them.
    ends_with_return: bool,
}

impl Dialect {
    pub fn of(head: &str, options: &Options) -> Result<Self, FileError> {
        let ends_with_return = head.contains('\r') && !head.contains("\r\n") && {
            head.matches('\r').count() > head.matches('\n').count()
        };
        let with = |separator| Self { encoding: options.encoding, separator, ends_with_return };
        if let Some(separator) = options.separator {
            return Ok(with(separator));
        }
        let readings = SEPARATORS.map(|separator| {
            let records = with(separator).records(head.as_bytes()).map_while(Result::ok);
            (separator, records.filter(|record| !record.is_empty()).take(HEAD_ROWS).collect::<Vec<_>>())
        });
        // The header decides, since a URL may hold any separator but a tab.
        let by_header = readings.iter().filter_map(|(separator, rows)| {
            let header = &rows[find_header(rows, options)?].cells;
            Some(((known_names(header, options).map(|known| known.len()), header.len()), *separator))
        });
        if let Some((_, separator)) = by_header.max_by_key(|(fit, _)| *fit) {
            return Ok(with(separator));
        }
        for (separator, rows) in readings.iter().rev() {
            let links: Vec<_> =
                rows.iter().filter(|row| row.cells.iter().any(|cell| looks_like_url(cell))).collect();
            let split: Vec<_> = links.iter().filter(|row| row.cells.len() > 1).collect();
            // A few URLs may hold the separator, but hardly with words after it, and never a tab.
            let has_words =
                split.iter().flat_map(|row| &row.cells[1..]).any(|cell| cell.trim_end().contains(' '));
            if split.len() * 2 <= links.len() && !has_words && (split.is_empty() || *separator != b'\t') {
                continue;
            }
            if *separator != b'\t' && links.iter().all(|row| looks_like_url(&row.cells[0])) {
                let (line, separator) = (split[0].line, char::from(*separator));
                let cause = format!(
                    "The file has no header, and the {separator:?} on line {line} could end the URL or be part of it."
                );
                return Err(Setting::Separator.ask(cause).into());
            }
            return Ok(with(*separator));
        }
        Ok(with(NO_SEPARATOR))
    }

    pub fn records<'a>(self, text: impl Read + Send + 'a) -> Records<'a> {
        // With one terminator, which every row has, a row's first line can be counted back from its last.
        let mut reader = csv::ReaderBuilder::new()
            .delimiter(self.separator)
            .terminator(csv::Terminator::Any(b'\n'))
            .has_headers(false)
            .flexible(true)
            .from_reader(LineFeeds { text, from_returns: self.ends_with_return }.chain(END.as_bytes()));
        let mut fields = csv::StringRecord::new();
        Box::new(std::iter::from_fn(move || match reader.read_record(&mut fields) {
            Ok(false) => None,
            Ok(true) if fields.as_slice() == &END[1..] => None,
            Err(error) => Some(Err(error.into())),
            Ok(true) if fields.iter().skip(MAX_COLUMNS).any(|cell| !cell.trim().is_empty()) => {
                Some(Err(too_wide()))
            }
            Ok(true) => {
                let breaks = fields.as_slice().matches('\n').count() as u64;
                let mut cells: Vec<_> = fields.iter().take(MAX_COLUMNS).map(cell).collect();
                if let Some(last) = cells.last_mut() {
                    last.truncate(last.trim_end_matches('\r').len());
                }
                let is_open = fields.as_slice().ends_with(END);
                let line = (reader.position().line() - breaks).saturating_sub(u64::from(!is_open)).max(1);
                Some(Ok(Record { line, cells, keys: None, fault: is_open.then(|| open_quote(line)) }))
            }
        }))
    }
}

/// Undoes quotes, which the parser leaves if a space comes before them, and a guard against formulas.
fn cell(field: &str) -> String {
    let padded = field.strip_prefix(' ').and_then(|rest| rest.trim().strip_circumfix('"', '"'));
    let text = padded.unwrap_or(field);
    let unguarded = unguard(text.trim_start_matches(' '));
    if unguarded == text.trim_start_matches(' ') { text } else { unguarded }.to_owned()
}

struct LineFeeds<R> {
    text: R,
    from_returns: bool,
}

impl<R: Read> Read for LineFeeds<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.text.read(buffer)?;
        if self.from_returns {
            buffer[..length].iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
        }
        Ok(length)
    }
}
