//! Changing many links: by a filter, or from a sheet's rows.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use shortstop_service::Service;
use shortstop_service::bulk::{BulkRequest, Difference, Preview, UpdateMode, UpdateRow};
use shortstop_service::jobs::JobView;
use shortstop_shared::Error;
use shortstop_web::{Authenticated, Problem};
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::extract::{Body, MAX_BATCH_BYTES, parse_rows};
use crate::route::{Answer, Routes};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(change_in_bulk)).routes(routes!(update_links))
}

/// Change every link that a filter matches
#[utoipa::path(post, path = "/api/v1/bulk", tag = "jobs", request_body = BulkRequest,
    responses(
        (status = 202, description = "The job that does it", body = JobView),
        (status = 200, description = "What a dry run would do", body = Preview),
    ))]
async fn change_in_bulk(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Body(request): Body<BulkRequest, MAX_BATCH_BYTES>,
) -> Answer<Response> {
    Ok(match request.dry_run {
        true => Json(service.preview_bulk(&caller, request).await?).into_response(),
        false => {
            (StatusCode::ACCEPTED, Json(service.change_in_bulk(&caller, request).await?)).into_response()
        }
    })
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct UpdateBatch {
    #[schema(value_type = Vec<UpdateRow>, max_items = 1000)]
    links: Vec<Box<RawValue>>,
    /// Gives the differences, and changes nothing.
    #[serde(default)]
    dry_run: bool,
    /// From an earlier batch's answer, so that one undo covers both.
    job: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct UpdateResults {
    /// `null` in a dry run.
    job: Option<String>,
    /// One for each row, in order.
    results: Vec<UpdateResult>,
}

#[derive(Serialize, ToSchema)]
#[serde(untagged)]
enum UpdateResult {
    Done {
        status: u16,
        #[serde(flatten)]
        difference: Difference,
    },
    /// 429 and 503 are worth sending again.
    Refused { status: u16, error: Problem },
}

/// Give up to 1,000 links each a change of its own
#[utoipa::path(post, path = "/api/v1/import/update", tag = "jobs", request_body = UpdateBatch,
    responses((status = 200, description = "A result for each row", body = UpdateResults)))]
async fn update_links(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Body(UpdateBatch { links, dry_run, job }): Body<UpdateBatch, MAX_BATCH_BYTES>,
) -> Answer<Json<UpdateResults>> {
    let updated = service.update_links(&caller, parse_rows(&links), UpdateMode { dry_run, job }).await?;
    let result = |row: Result<Difference, Error>| match row.map_err(Problem::from) {
        Ok(difference) => UpdateResult::Done { status: 200, difference },
        Err(error) => UpdateResult::Refused { status: error.status, error },
    };
    Ok(Json(UpdateResults { job: updated.job, results: updated.results.into_iter().map(result).collect() }))
}
