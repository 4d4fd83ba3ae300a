//! What the user can say about a file.

use encoding_rs::Encoding;
use jiff::tz::TimeZone;
use shortstop_shared::error::quoted;

use crate::dates;
use crate::dates::DateOrder;
use crate::question::{Question, Setting};

/// A byte that text does not hold, so that each line is one cell.
pub(crate) const NO_SEPARATOR: u8 = 0x1f;

#[derive(Clone, Debug)]
pub struct Options {
    /// Rows with the same job and content are the same rows, so importing them again makes nothing new.
    pub job: String,
    /// Columns that only look as if they were about links, such as a customer's `Title`.
    pub ignored_columns: Vec<String>,
    /// Columns to keep as metadata, each with its heading as the key, and to read as nothing else.
    pub metadata_columns: Vec<String>,
    /// In an update, the domain of the rows that name none.
    pub domain: Option<String>,
    /// Of an unpacked workbook or a JSON document, which are held in memory. 512 MB unless changed.
    pub max_loaded_bytes: usize,
    /// No limit unless changed.
    pub max_rows: u64,
    /// The apps' schemes that any of the deployment's domains allows. Another is more likely a slip, as `htp:` is.
    pub app_schemes: Vec<String>,
    /// Rows change the links that they name, and so need a code instead of a destination.
    pub(crate) is_update: bool,
    pub(crate) url_column: Option<String>,
    pub(crate) alias_column: Option<String>,
    pub(crate) date_order: Option<DateOrder>,
    pub(crate) zone: Option<TimeZone>,
    pub(crate) encoding: &'static Encoding,
    pub(crate) separator: Option<u8>,
    pub(crate) sheet: Option<String>,
}

impl Options {
    /// The file's name makes a good job.
    pub fn for_job(job: impl Into<String>) -> Self {
        Self {
            job: job.into(),
            zone: None,
            ignored_columns: Vec::new(),
            metadata_columns: Vec::new(),
            domain: None,
            max_loaded_bytes: 512 << 20,
            max_rows: u64::MAX,
            app_schemes: Vec::new(),
            is_update: false,
            url_column: None,
            alias_column: None,
            date_order: None,
            encoding: encoding_rs::UTF_8,
            separator: None,
            sheet: None,
        }
    }

    /// Takes the answer to a [`Question`], or asks again. An empty answer changes nothing.
    pub fn set(&mut self, setting: Setting, answer: &str) -> Result<(), Question> {
        let unknown = || setting.ask(format!("{} is not a known {}.", quoted(answer), setting.name()));
        match setting {
            _ if answer.is_empty() => {}
            Setting::UrlColumn => self.url_column = Some(answer.into()),
            Setting::AliasColumn => self.alias_column = Some(answer.into()),
            Setting::Sheet => self.sheet = Some(answer.into()),
            Setting::Encoding => {
                self.encoding = Encoding::for_label_no_replacement(answer.as_bytes()).ok_or_else(unknown)?;
            }
            Setting::Timezone => self.zone = Some(dates::zone(answer).ok_or_else(unknown)?),
            Setting::DateOrder => {
                self.date_order = Some(match answer {
                    "day-first" | "dmy" => DateOrder::DayFirst,
                    "month-first" | "mdy" => DateOrder::MonthFirst,
                    "year-first" | "ymd" => DateOrder::YearFirst,
                    _ => return Err(unknown()),
                });
            }
            Setting::Separator => {
                self.separator = Some(match answer {
                    "none" => NO_SEPARATOR,
                    "comma" | "," => b',',
                    "semicolon" | ";" => b';',
                    "tab" | "\t" => b'\t',
                    "pipe" | "|" => b'|',
                    _ => return Err(unknown()),
                });
            }
        }
        Ok(())
    }
}
