//! Why a request failed, as the API, a proxy or the network tells it.

use http::StatusCode;
use serde::Deserialize;
use shortstop_shared::error::ErrorCode;

#[derive(Debug, Deserialize)]
pub struct Problem {
    pub status: u16,
    /// Text, since a later server may have codes that this release does not know.
    code: String,
    pub detail: String,
    pub retry_after: Option<u64>,
}

impl Problem {
    /// For a failure that is not the API's own answer.
    pub fn foreign(status: StatusCode, detail: String) -> Self {
        Self { status: status.as_u16(), code: String::new(), detail, retry_after: None }
    }

    pub fn is_from_the_api(&self) -> bool {
        !self.code.is_empty()
    }

    pub fn code(&self) -> Option<ErrorCode> {
        ErrorCode::named(&self.code)
    }

    /// Whether time alone can cure it.
    pub fn is_transient(&self) -> bool {
        matches!(self.status, 429 | 502..=504)
            && !matches!(self.code(), Some(ErrorCode::NotInitialised | ErrorCode::StorageFull))
    }
}
