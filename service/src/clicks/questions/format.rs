//! The forms in which single clicks are given.

use serde::Deserialize;
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ClickFormat {
    #[default]
    Json,
    Jsonl,
    Csv,
    Parquet,
}

impl ClickFormat {
    pub fn content_type(self) -> &'static str {
        match self {
            Self::Json => "application/json",
            Self::Jsonl => "application/jsonl",
            Self::Csv => "text/csv; charset=utf-8",
            Self::Parquet => "application/vnd.apache.parquet",
        }
    }

    /// About what a row with these labels takes, at most.
    pub(super) fn bytes_of<'a>(self, labels: impl Iterator<Item = &'a str>) -> usize {
        let text: usize = labels.map(str::len).sum();
        match self {
            // Each quote is escaped once more on its way out of a function.
            Self::Json | Self::Jsonl => text + 420,
            Self::Csv => text + 100,
            Self::Parquet => text + 20,
        }
    }
}
