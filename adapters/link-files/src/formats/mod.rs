//! Every kind of file as rows of text cells. The kind is told from the content, not the name.

mod archive;
mod decoding;
mod delimited;
mod json;
mod workbook;

use std::io::{Read, Seek};
use std::sync::Arc;

use indexmap::IndexSet;

use self::decoding::Decoded;
use self::delimited::Dialect;
use crate::error::FileError;
use crate::options::{NO_SEPARATOR, Options};
use crate::record::{Record, Records, is_remark};

/// How much text is looked at to tell the format.
const HEAD_BYTES: u64 = 256 * 1024;

pub enum Format {
    Delimited(Dialect),
    JsonLines { encoding: &'static encoding_rs::Encoding, keys: IndexSet<String> },
    Json(Arc<json::Document>),
    Workbook(Arc<Vec<Record>>),
}

impl Format {
    /// Also tells whether the file came from a program that needs a byte-order mark to read UTF-8.
    pub fn of(file: &mut (impl Read + Seek), options: &Options) -> Result<(Self, bool), FileError> {
        let mut magic = Vec::new();
        file.rewind()?;
        file.by_ref().take(4).read_to_end(&mut magic)?;
        file.rewind()?;
        let refuse = |why: &str| Err(FileError::Unreadable(why.into()));
        match magic.as_slice() {
            b"PK\x03\x04" => return Ok((Self::Workbook(workbook::load(file, options)?.into()), true)),
            b"\xd0\xcf\x11\xe0" => {
                return refuse("This is an old or password-protected workbook. Save it as xlsx or CSV.");
            }
            [0x1f, 0x8b, ..] => return refuse("The file is compressed. Unpack it first."),
            _ => {}
        }
        let encoding = options.encoding;
        let is_marked = encoding_rs::Encoding::for_bom(&magic).is_some() || encoding != encoding_rs::UTF_8;
        let mut head = Vec::new();
        Decoded::new(&mut *file, encoding).take(HEAD_BYTES).read_to_end(&mut head)?;
        let head = String::from_utf8_lossy_owned(head);
        let below_remarks = head.split_inclusive('\n').skip_while(|line| is_remark(line)).collect::<String>();
        file.rewind()?;
        let text = Decoded::new(file, encoding);
        let format = if !json::is_json(&below_remarks) {
            Self::Delimited(Dialect::of(&head, options)?)
        } else if json::is_lines(&below_remarks) {
            Self::JsonLines { encoding, keys: json::keys_of_lines(text)? }
        } else {
            Self::Json(json::load(text, options)?.into())
        };
        Ok((format, is_marked))
    }

    /// The rows that are not empty, from a file at its start.
    pub fn records<'a>(&self, file: impl Read + Send + 'a) -> Records<'a> {
        let records: Records<'a> = match self {
            Self::Delimited(dialect) => {
                let records = dialect.records(Decoded::new(file, dialect.encoding));
                // An open quote is the one fault that text can have, and it is not confined to its row.
                Box::new(records.map(|record| match record? {
                    Record { fault: Some(why), .. } => Err(FileError::Unreadable(why)),
                    record => Ok(record),
                }))
            }
            Self::JsonLines { encoding, keys } => json::lines(Decoded::new(file, encoding), keys.clone()),
            Self::Json(document) => Arc::clone(document).records(),
            Self::Workbook(records) => {
                let records = Arc::clone(records);
                Box::new((0..records.len()).map(move |index| Ok(records[index].clone())))
            }
        };
        Box::new(records.filter(|record| !record.as_ref().is_ok_and(Record::is_empty)))
    }

    /// JSON's keys, which stand for a header.
    pub fn keys(&self) -> Option<Vec<String>> {
        let keys = match self {
            Self::JsonLines { keys, .. } => keys,
            Self::Json(document) => &document.keys,
            _ => return None,
        };
        Some(if keys.is_empty() { vec!["url".into()] } else { keys.iter().cloned().collect() })
    }

    /// What to write this file's rows back with.
    pub fn separator(&self) -> u8 {
        self.delimiter().filter(|separator| *separator != NO_SEPARATOR).unwrap_or(b',')
    }

    /// What the file's cells are split at, if it is text with a separator or a URL a line.
    pub fn delimiter(&self) -> Option<u8> {
        match self {
            Self::Delimited(dialect) => Some(dialect.separator),
            _ => None,
        }
    }
}
