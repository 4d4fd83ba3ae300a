//! Reads clicks from CloudFront's access logs, legacy or v2, as they stream in.

mod line;

use std::io::{self, Write};
use std::sync::Arc;

use flate2::write::MultiGzDecoder;
use line::Columns;
use shortstop_service::Service;
use shortstop_service::clicks::{BatchBuilder, GeoLocator};
use shortstop_service::deployment::Activity;
use shortstop_shared::clock::{after, days};

/// Far more than CloudFront accepts in one request.
const MAX_LINE_BYTES: usize = 256 * 1024;
const GZIP: u8 = 0x1f;
const PLAIN: u8 = b'#';
const DAMAGE_LOGGED: u64 = 10;
/// Longer than a log is kept, so it cannot come again after its markers are gone.
const REMEMBERED_DAYS: i64 = 30;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the file is not a whole access log: {0}")]
    Unreadable(#[from] io::Error),
    #[error(transparent)]
    Counting(#[from] shortstop_shared::Error),
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    pub lines: u64,
    /// The lines that are not headers.
    pub requests: u64,
    /// People's and bots'.
    pub clicks: u64,
    pub damaged_lines: u64,
}

pub struct LogFile {
    lines: MultiGzDecoder<Lines>,
    /// Tells a gzipped log from a plain one, and from any other object that the bucket announces.
    first_byte: Option<u8>,
}

impl LogFile {
    /// A file is counted once for its `name`.
    pub fn new(name: String, locator: Option<Arc<dyn GeoLocator>>) -> Self {
        let builder = BatchBuilder::new(locator);
        let lines = Lines { name, partial: Vec::new(), columns: None, builder, outcome: Outcome::default() };
        Self { lines: MultiGzDecoder::new(lines), first_byte: None }
    }

    /// Takes the file's next bytes.
    pub fn read(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.first_byte = self.first_byte.or(bytes.first().copied());
        match self.first_byte {
            Some(GZIP) => self.lines.write_all(bytes)?,
            Some(PLAIN) => self.lines.get_mut().write_all(bytes)?,
            _ => {}
        }
        Ok(())
    }

    /// A file that was cut short counts for nothing, so that the whole of it can count later.
    pub async fn count(mut self, service: &Service) -> Result<Outcome, Error> {
        match self.first_byte {
            Some(GZIP) => self.lines.try_finish()?,
            Some(PLAIN) => {}
            _ => {
                tracing::warn!(file = self.lines.get_ref().name, "skipped an object that is no log");
                return Ok(Outcome::default());
            }
        }
        self.lines.get_mut().write_all(b"\n")?;
        let Lines { name, builder, outcome, .. } = self.lines.get_mut();
        let (name, outcome) = (name.as_str(), std::mem::take(outcome));
        // More likely a layout that is new to us than damage, and worth an alarm.
        if outcome.damaged_lines > 0 && outcome.damaged_lines == outcome.requests {
            return Err(io::Error::other("none of its lines can be read").into());
        }
        let forget_at = after(service.now(), days(REMEMBERED_DAYS));
        let counted = service.count_once(name, forget_at, &builder.take()).await;
        counted.inspect_err(shortstop_shared::Error::log)?;
        service.note_activity(Activity::AccessLogs, false).await;
        // An alarm in the template counts this line.
        tracing::info!(
            file = name,
            outcome.lines,
            outcome.clicks,
            outcome.damaged_lines,
            "counted an access log"
        );
        Ok(outcome)
    }
}

struct Lines {
    name: String,
    partial: Vec<u8>,
    columns: Option<Columns>,
    builder: BatchBuilder,
    outcome: Outcome,
}

impl Lines {
    fn take(&mut self, line: &[u8]) -> io::Result<()> {
        let text = String::from_utf8_lossy(line);
        let text = text.trim_end_matches(['\r', '\n']);
        if text.is_empty() {
            return Ok(());
        }
        self.outcome.lines += 1;
        if let Some(names) = text.strip_prefix("#Fields:") {
            self.columns = Some(Columns::new(names).map_err(io::Error::other)?);
        } else if !text.starts_with('#') {
            let columns = self.columns.as_ref().ok_or_else(|| io::Error::other("it has no #Fields line"))?;
            self.outcome.requests += 1;
            let read = if line.len() > MAX_LINE_BYTES {
                Err("it is too long")
            } else {
                columns.read(text, &mut self.builder)
            };
            match read {
                Ok(is_click) => self.outcome.clicks += u64::from(is_click),
                Err(cause) => {
                    self.outcome.damaged_lines += 1;
                    // The line itself holds a visitor's address, so it is not logged.
                    if self.outcome.damaged_lines <= DAMAGE_LOGGED {
                        tracing::warn!(
                            file = self.name,
                            line = self.outcome.lines,
                            cause,
                            "skipped a damaged line"
                        );
                    }
                }
            }
        }
        Ok(())
    }
}

impl Write for Lines {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', bytes) {
            if self.partial.is_empty() {
                self.take(&bytes[start..end])?;
            } else {
                let line = [&std::mem::take(&mut self.partial), &bytes[start..end]].concat();
                self.take(&line)?;
            }
            start = end + 1;
        }
        if self.partial.len() <= MAX_LINE_BYTES {
            self.partial.extend(&bytes[start..]);
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
