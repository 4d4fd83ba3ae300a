//! Creating links: one, a batch, or an import.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use shortstop_service::Service;
use shortstop_service::links::{Creation, ImportRow, LinkRequest, LinkView};
use shortstop_shared::Error;
use shortstop_web::{Authenticated, Problem};
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::extract::{Body, IdempotencyKey, MAX_BATCH_BYTES, parse_rows};
use crate::route::{Answer, Routes};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(create_link)).routes(routes!(create_batch)).routes(routes!(import_links))
}

fn status_of(creation: &Creation) -> StatusCode {
    if creation.is_new { StatusCode::CREATED } else { StatusCode::OK }
}

/// Create a link
#[utoipa::path(post, path = "/api/v1/links", tag = "links", request_body = LinkRequest,
    params(("Idempotency-Key" = Option<String>, Header, nullable = false, description = "Makes a retry return the first link, for 7 days")),
    responses(
        (status = 201, description = "Created", body = LinkView),
        (status = 200, description = "Reused or replayed", body = LinkView),
    ))]
async fn create_link(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    IdempotencyKey(key): IdempotencyKey,
    Body(request): Body<LinkRequest>,
) -> Answer<(StatusCode, Json<LinkView>)> {
    let creation = service.create_link(&caller, &request, key.as_deref()).await?;
    Ok((status_of(&creation), Json(creation.link)))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rows {
    links: Vec<Box<RawValue>>,
}

#[derive(ToSchema)]
#[expect(dead_code, reason = "describes `Rows` in the OpenAPI document")]
struct Batch<Row: ToSchema> {
    #[schema(max_items = 1000)]
    links: Vec<Row>,
}

#[derive(Serialize, ToSchema)]
struct BatchResults {
    /// One for each row, in order.
    results: Vec<RowResult>,
}

#[derive(Serialize, ToSchema)]
struct RowResult {
    /// What the row would have got alone. 429 and 503 are worth sending again.
    status: u16,
    #[serde(skip_serializing_if = "Option::is_none")]
    link: Option<LinkView>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Problem>,
}

fn results(rows: Vec<Result<Creation, Error>>) -> Json<BatchResults> {
    let result = |row: Result<Creation, Error>| match row.map_err(Problem::from) {
        Ok(creation) => {
            RowResult { status: status_of(&creation).as_u16(), link: Some(creation.link), error: None }
        }
        Err(problem) => RowResult { status: problem.status, link: None, error: Some(problem) },
    };
    Json(BatchResults { results: rows.into_iter().map(result).collect() })
}

/// Create up to 1,000 links
#[utoipa::path(post, path = "/api/v1/batch", tag = "links", request_body = Batch<LinkRequest>,
    params(("Idempotency-Key" = Option<String>, Header, nullable = false, description = "Makes a retry create only the rows that are missing")),
    responses((status = 200, description = "A result for each row", body = BatchResults)))]
async fn create_batch(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    IdempotencyKey(key): IdempotencyKey,
    Body(rows): Body<Rows, MAX_BATCH_BYTES>,
) -> Answer<Json<BatchResults>> {
    Ok(results(service.create_batch(&caller, parse_rows(&rows.links), key.as_deref()).await?))
}

/// Import up to 1,000 links with their past
#[utoipa::path(post, path = "/api/v1/import", tag = "links", request_body = Batch<ImportRow>,
    params(("Idempotency-Key" = Option<String>, Header, nullable = false, description = "Makes a retry create only the rows that are missing")),
    responses((status = 200, description = "A result for each row", body = BatchResults)))]
async fn import_links(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    IdempotencyKey(key): IdempotencyKey,
    Body(rows): Body<Rows, MAX_BATCH_BYTES>,
) -> Answer<Json<BatchResults>> {
    Ok(results(service.import(&caller, parse_rows(&rows.links), key.as_deref()).await?))
}
