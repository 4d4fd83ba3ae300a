//! A link that moves in, with the state that it had elsewhere.

use serde::{Deserialize, Serialize};
use shortstop_shared::link::Status;
use utoipa::openapi::{RefOr, Schema};
use utoipa::{PartialSchema, ToSchema};

use super::LinkRequest;
use crate::schemas::{StatusSchema, joined};

/// What an imported link brings with it.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct ImportedState {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub created_at: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clicks: Option<u64>,
    /// Of `max_clicks`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clicks_left: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<StatusSchema>)]
    pub status: Option<Status>,
    /// For a link that has ended, and must still be paused if it is brought back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paused: Option<bool>,
    /// Works for this row as `Idempotency-Key` does for a request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
}

/// A link moving in. An unregistered `domain` means the default.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ImportRow {
    #[serde(flatten)]
    pub link: LinkRequest,
    #[serde(flatten)]
    pub imported: ImportedState,
}

impl PartialSchema for ImportRow {
    fn schema() -> RefOr<Schema> {
        joined::<LinkRequest, ImportedState>()
    }
}

impl ToSchema for ImportRow {}
