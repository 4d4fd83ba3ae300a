//! Why a use case did not do what was asked.

mod code;

pub use code::{ErrorCode, Fault};

use crate::store::StoreError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{detail}")]
pub struct Error {
    pub fault: Fault,
    pub code: ErrorCode,
    /// Names the cause, and is safe to show to the caller.
    pub detail: String,
    /// The request field at fault, where there is one.
    pub field: Option<&'static str>,
    /// For the log only.
    pub cause: Option<String>,
}

impl Error {
    pub fn new(code: ErrorCode, detail: impl Into<String>) -> Self {
        Self { fault: code.fault(), code, detail: detail.into(), field: None, cause: None }
    }

    /// For a limit that ends in `retry_after_seconds`.
    pub fn too_many(code: ErrorCode, retry_after_seconds: u64, detail: String) -> Self {
        Self { fault: Fault::TooMany { retry_after_seconds }, ..Self::new(code, detail) }
    }

    pub fn not_found(detail: impl Into<String>) -> Self {
        Self::new(ErrorCode::NotFound, detail)
    }

    pub fn internal(cause: impl ToString) -> Self {
        Self::new(ErrorCode::Internal, "Something went wrong here. The log has the cause.").caused_by(cause)
    }

    #[must_use]
    pub fn in_field(self, field: &'static str) -> Self {
        Self { field: Some(field), ..self }
    }

    #[must_use]
    pub fn caused_by(self, cause: impl ToString) -> Self {
        Self { cause: Some(cause.to_string()), ..self }
    }

    /// Logs the cause of a failure on our side. A caller's mistake has none.
    pub fn log(&self) {
        if let Some(cause) = &self.cause {
            tracing::error!(code = self.code.as_str(), cause, "request failed");
        }
    }
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        let (code, detail) = match error {
            StoreError::Unreadable(_) => return Self::internal(error),
            StoreError::Full => (ErrorCode::StorageFull, "The server's disk is full, so nothing was saved."),
            StoreError::Unavailable(_) => {
                (ErrorCode::StoreUnavailable, "The store cannot be reached. Try again shortly.")
            }
        };
        Self::new(code, detail).caused_by(error)
    }
}

/// A caller's text, escaped and cut short, for use in a message.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(80) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}
