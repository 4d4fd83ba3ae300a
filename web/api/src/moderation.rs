//! Reports and takedowns.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use http::StatusCode;
use shortstop_service::Service;
use shortstop_service::abuse::Report;
use shortstop_service::jobs::JobView;
use shortstop_service::links::TakedownRequest;
use shortstop_service::paging::PageRequest;
use shortstop_shared::link::AccountId;
use shortstop_web::Authenticated;
use utoipa_axum::routes;

use crate::extract::{InDomain, OptionalBody, Params, Segment, link_name};
use crate::route::{Answer, Routes, page_of};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_reports))
        .routes(routes!(dismiss_report))
        .routes(routes!(take_down, lift_takedown))
        .routes(routes!(take_down_account))
        .routes(routes!(take_down_workspace))
}

page_of!(ReportPage { reports: Report });

/// List visitors' reports, newest first (admin)
#[utoipa::path(get, path = "/api/v1/reports", tag = "abuse",
    params(PageRequest),
    responses((status = 200, description = "A page", body = ReportPage)))]
async fn list_reports(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Params(page): Params<PageRequest>,
) -> Answer<Json<ReportPage>> {
    Ok(Json(service.list_reports(&caller, &page).await?.into()))
}

/// Dismiss a report (admin)
#[utoipa::path(delete, path = "/api/v1/reports/{id}", tag = "abuse",
    params(("id" = String, Path)),
    responses((status = 204, description = "Dismissed")))]
async fn dismiss_report(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Segment(id): Segment,
) -> Answer<StatusCode> {
    service.dismiss_report(&caller, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Take a link down (admin)
#[utoipa::path(put, path = "/api/v1/links/{code}/takedown", tag = "abuse", request_body = Option<TakedownRequest>,
    params(("code" = String, Path), InDomain),
    responses((status = 204, description = "Visits now answer 410")))]
async fn take_down(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Segment(code): Segment,
    Params(InDomain { domain }): Params<InDomain>,
    OptionalBody(request): OptionalBody<TakedownRequest>,
) -> Answer<StatusCode> {
    service.take_down(&caller, link_name(&code, &domain), &request).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Lift a takedown (admin)
#[utoipa::path(delete, path = "/api/v1/links/{code}/takedown", tag = "abuse",
    params(("code" = String, Path), InDomain),
    responses((status = 204, description = "Lifted")))]
async fn lift_takedown(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Segment(code): Segment,
    Params(InDomain { domain }): Params<InDomain>,
) -> Answer<StatusCode> {
    service.lift_takedown(&caller, link_name(&code, &domain)).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Take down all of an account's links (admin)
#[utoipa::path(post, path = "/api/v1/accounts/{id}/takedown", tag = "abuse", request_body = Option<TakedownRequest>,
    params(("id" = String, Path)),
    responses((status = 202, description = "The job that does it", body = JobView)))]
async fn take_down_account(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Segment(id): Segment,
    OptionalBody(request): OptionalBody<TakedownRequest>,
) -> Answer<(StatusCode, Json<JobView>)> {
    Ok((
        StatusCode::ACCEPTED,
        Json(service.take_down_account(&caller, &AccountId(id.into()), &request).await?),
    ))
}

/// Take down all of a workspace's links (admin)
#[utoipa::path(post, path = "/api/v1/workspaces/{id}/takedown", tag = "abuse", request_body = Option<TakedownRequest>,
    params(("id" = String, Path)),
    responses((status = 202, description = "The job that does it", body = JobView)))]
async fn take_down_workspace(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Segment(id): Segment,
    OptionalBody(request): OptionalBody<TakedownRequest>,
) -> Answer<(StatusCode, Json<JobView>)> {
    Ok((StatusCode::ACCEPTED, Json(service.take_down_workspace(&caller, &id, &request).await?)))
}
