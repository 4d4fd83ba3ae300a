//! Why a whole file cannot be read. A fault in one row is part of that row.

use std::io;

use crate::question::Question;

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error(transparent)]
    Ambiguous(#[from] Question),
    /// An option names something that the file lacks.
    #[error("{0}")]
    WrongOption(String),
    /// No option would help.
    #[error("{0}")]
    Unreadable(String),
    /// More than [`Options::max_rows`](crate::Options::max_rows).
    #[error("The file has too many rows.")]
    TooManyRows,
    #[error(transparent)]
    Io(io::Error),
}

/// A question from the decoder travels through other readers as an I/O error.
impl From<io::Error> for FileError {
    fn from(error: io::Error) -> Self {
        error.downcast::<Question>().map_or_else(Self::Io, Self::Ambiguous)
    }
}

impl From<csv::Error> for FileError {
    fn from(error: csv::Error) -> Self {
        let message = error.to_string();
        match error.into_kind() {
            csv::ErrorKind::Io(error) => error.into(),
            _ => Self::Unreadable(message),
        }
    }
}
