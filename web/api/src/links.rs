//! One link: reading, editing, deleting, moving, its history, its QR code, and where it would send a visitor.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use http::header::CONTENT_TYPE;
use serde::Deserialize;
use shortstop_service::Service;
use shortstop_service::links::{HistoryEntry, LinkPatch, LinkView, MoveRequest, SimulatedVisit, Simulation};
use shortstop_service::paging::PageRequest;
use shortstop_web::{Authenticated, qr};
use utoipa::IntoParams;
use utoipa_axum::routes;

use crate::extract::{Body, InDomain, Params, Segment, link_name};
use crate::route::{Answer, Routes, page_of};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(show_link, edit_link, delete_link))
        .routes(routes!(move_link))
        .routes(routes!(link_history))
        .routes(routes!(link_qr))
        .routes(routes!(simulate_visit))
}

page_of!(HistoryPage { history: HistoryEntry });

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct HistoryQuery {
    domain: Option<String>,
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<usize>,
    cursor: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct QrQuery {
    domain: Option<String>,
    /// SVG if absent.
    #[param(inline)]
    format: Option<qr::Format>,
    /// The least width in pixels; 512 if absent.
    #[param(minimum = 64, maximum = 4096)]
    size: Option<u32>,
}

/// Read a link
#[utoipa::path(get, path = "/api/v1/links/{code}", tag = "links",
    params(("code" = String, Path), InDomain),
    responses((status = 200, description = "The link", body = LinkView)))]
async fn show_link(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Segment(code): Segment,
    Params(InDomain { domain }): Params<InDomain>,
) -> Answer<Json<LinkView>> {
    Ok(Json(service.show_link(&caller, link_name(&code, &domain)).await?))
}

/// Edit or restore a link
#[utoipa::path(patch, path = "/api/v1/links/{code}", tag = "links", request_body = LinkPatch,
    params(("code" = String, Path), InDomain),
    responses((status = 200, description = "The link as it now is", body = LinkView)))]
async fn edit_link(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Segment(code): Segment,
    Params(InDomain { domain }): Params<InDomain>,
    Body(patch): Body<LinkPatch>,
) -> Answer<Json<LinkView>> {
    Ok(Json(service.edit_link(&caller, link_name(&code, &domain), patch).await?))
}

/// Delete a link
#[utoipa::path(delete, path = "/api/v1/links/{code}", tag = "links",
    params(("code" = String, Path), InDomain),
    responses((status = 204, description = "Visits now answer 410")))]
async fn delete_link(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Segment(code): Segment,
    Params(InDomain { domain }): Params<InDomain>,
) -> Answer<StatusCode> {
    service.delete_link(&caller, link_name(&code, &domain)).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Move a link to another workspace, with its history and clicks
#[utoipa::path(post, path = "/api/v1/links/{code}/move", tag = "links", request_body = MoveRequest,
    params(("code" = String, Path), InDomain),
    responses(
        (status = 200, description = "The link as it now is", body = LinkView),
        (status = 204, description = "Moved, but only the code was left of it"),
    ))]
async fn move_link(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Segment(code): Segment,
    Params(InDomain { domain }): Params<InDomain>,
    Body(request): Body<MoveRequest>,
) -> Answer<Response> {
    Ok(match service.move_link(&caller, link_name(&code, &domain), &request).await? {
        Some(link) => Json(link).into_response(),
        None => StatusCode::NO_CONTENT.into_response(),
    })
}

/// List a link's changes, newest first
#[utoipa::path(get, path = "/api/v1/links/{code}/history", tag = "links",
    params(("code" = String, Path), HistoryQuery),
    responses((status = 200, description = "A page", body = HistoryPage)))]
async fn link_history(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Segment(code): Segment,
    Params(HistoryQuery { domain, limit, cursor }): Params<HistoryQuery>,
) -> Answer<Json<HistoryPage>> {
    Ok(Json(
        service.history(&caller, link_name(&code, &domain), &PageRequest { limit, cursor }).await?.into(),
    ))
}

/// Ask where a visitor would go, and by which rule. Nothing is counted
#[utoipa::path(get, path = "/api/v1/links/{code}/route", tag = "links",
    params(("code" = String, Path), SimulatedVisit),
    responses((status = 200, description = "What that visitor would get", body = Simulation)))]
async fn simulate_visit(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Segment(code): Segment,
    Params(visit): Params<SimulatedVisit>,
) -> Answer<Json<Simulation>> {
    Ok(Json(service.simulate(&caller, &code, &visit).await?))
}

/// Draw a link's QR code
#[utoipa::path(get, path = "/api/v1/links/{code}/qr", tag = "links",
    params(("code" = String, Path), QrQuery),
    responses((status = 200, description = "The image", content(("image/svg+xml"), ("image/png")))))]
async fn link_qr(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Segment(code): Segment,
    Params(QrQuery { domain, format, size }): Params<QrQuery>,
) -> Answer<Response> {
    let (short_url, format) =
        (service.short_url(&caller, link_name(&code, &domain)).await?, format.unwrap_or_default());
    Ok(([(CONTENT_TYPE, format.media_type())], qr::draw_link(&short_url, format, size)?).into_response())
}
