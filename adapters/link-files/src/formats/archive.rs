//! What a workbook would take in memory, found out before it is opened.

use std::fmt::Display;
use std::io::{self, BufRead, BufReader, Read, Seek};

use quick_xml::events::Event;

use crate::error::FileError;
use crate::options::Options;
use crate::record::too_large;

/// Each sheet is given its own copy of a relationship's target, so these two multiply.
const MAX_SHEETS: usize = 1_000;
const MAX_RELATIONSHIP_BYTES: usize = 32 * 1024;

pub fn unreadable(error: impl Display) -> FileError {
    FileError::Unreadable(format!("The file is not an xlsx workbook that can be read: {error}."))
}

/// A small archive can unpack to gigabytes, whatever sizes it declares.
pub fn require_size(file: impl Read + Seek, options: &Options) -> Result<(), FileError> {
    let mut archive = zip::ZipArchive::new(BufReader::new(file)).map_err(unreadable)?;
    let mut left = options.max_loaded_bytes as u64;
    for index in 0..archive.len() {
        let mut part = BufReader::new(archive.by_index(index).map_err(unreadable)?.take(left + 1));
        let strings = count_strings(&mut part)?;
        io::copy(&mut part, &mut io::sink()).map_err(unreadable)?;
        let size = left + 1 - part.into_inner().limit() + strings * size_of::<String>() as u64;
        left = left.checked_sub(size).ok_or_else(|| too_large("An unpacked workbook", options))?;
    }
    Ok(())
}

/// The shared strings in a part, each of which is held however short it is. Parts can have any name, so all are
/// looked into, as far as they are XML.
fn count_strings(part: impl BufRead) -> Result<u64, FileError> {
    let (mut reader, mut buffer) = (quick_xml::Reader::from_reader(part), Vec::new());
    // As lenient as the workbook's own reader, which must not get further than this one.
    (reader.config_mut().check_end_names, reader.config_mut().allow_unmatched_ends) = (false, true);
    let (mut strings, mut sheets) = (0, 0);
    loop {
        buffer.clear();
        match reader.read_event_into(&mut buffer) {
            Ok(Event::Start(tag) | Event::Empty(tag)) => match tag.local_name().as_ref() {
                "si" => strings += 1,
                "sheet" => sheets += 1,
                "Relationship" if tag.len() > MAX_RELATIONSHIP_BYTES => {
                    return Err(unreadable("a relationship is too long"));
                }
                _ => {}
            },
            Ok(Event::Eof) | Err(_) => return Ok(strings),
            Ok(_) => {}
        }
        if sheets > MAX_SHEETS {
            return Err(unreadable(format_args!("it has more than {MAX_SHEETS} sheets")));
        }
    }
}
