//! Single clicks.

use std::sync::Arc;

use axum::extract::State;
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use http::header::CONTENT_TYPE;
use shortstop_service::Service;
use shortstop_service::accounts::Caller;
use shortstop_service::clicks::{ClicksRequest, JsonPage};
use shortstop_shared::Error;
use shortstop_web::Authenticated;
use utoipa_axum::routes;

use crate::extract::{InDomain, Params, Segment, link_name};
use crate::route::{Answer, Routes};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_clicks)).routes(routes!(list_link_clicks, erase_clicks))
}

async fn page(
    service: &Service,
    caller: &Caller,
    code: Option<&str>,
    pairs: Vec<(String, String)>,
) -> Answer<Response> {
    let request = ClicksRequest::from_pairs(pairs)?;
    let page = service.single_clicks(caller, code, &request).await?;
    let cursor = page.next_cursor.clone().map(|cursor| [("next-cursor", cursor)]);
    let body =
        tokio::task::spawn_blocking(move || page.encode(request.format)).await.map_err(Error::internal)??;
    Ok(([(CONTENT_TYPE, request.format.content_type())], cursor, body).into_response())
}

/// List your workspace's single clicks, oldest first
#[utoipa::path(get, path = "/api/v1/clicks", tag = "statistics", params(ClicksRequest),
    responses((status = 200, description = "A page. Only the first of CSV has the header line",
        headers(("Next-Cursor" = String, description = "Absent on the last page")),
        content((JsonPage = "application/json"), ("application/jsonl"), ("text/csv"), ("application/vnd.apache.parquet")))))]
async fn list_clicks(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Params(pairs): Params<Vec<(String, String)>>,
) -> Answer<Response> {
    page(&service, &caller, None, pairs).await
}

/// List a link's single clicks, oldest first
#[utoipa::path(get, path = "/api/v1/links/{code}/clicks", tag = "statistics", params(("code" = String, Path), ClicksRequest),
    responses((status = 200, description = "A page. Only the first of CSV has the header line",
        headers(("Next-Cursor" = String, description = "Absent on the last page")),
        content((JsonPage = "application/json"), ("application/jsonl"), ("text/csv"), ("application/vnd.apache.parquet")))))]
async fn list_link_clicks(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Segment(code): Segment,
    Params(pairs): Params<Vec<(String, String)>>,
) -> Answer<Response> {
    page(&service, &caller, Some(&code), pairs).await
}

/// Erase a link's clicks and its total, for good (owners)
#[utoipa::path(delete, path = "/api/v1/links/{code}/clicks", tag = "statistics", params(("code" = String, Path), InDomain),
    responses((status = 204, description = "Erased")))]
async fn erase_clicks(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Segment(code): Segment,
    Params(InDomain { domain }): Params<InDomain>,
) -> Answer<StatusCode> {
    service.erase_clicks(&caller, link_name(&code, &domain)).await?;
    Ok(StatusCode::NO_CONTENT)
}
