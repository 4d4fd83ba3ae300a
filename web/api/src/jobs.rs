//! Following jobs, and undoing bulk changes.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use http::StatusCode;
use shortstop_service::Service;
use shortstop_service::jobs::{JobFailure, JobView};
use shortstop_service::paging::PageRequest;
use shortstop_web::Authenticated;
use utoipa_axum::routes;

use crate::extract::{Params, Segment};
use crate::route::{Answer, Routes, page_of};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_jobs))
        .routes(routes!(show_job))
        .routes(routes!(job_failures))
        .routes(routes!(undo_job))
}

page_of!(JobPage { jobs: JobView });
page_of!(FailurePage { failures: JobFailure });

/// List the workspace's bulk changes, newest first
#[utoipa::path(get, path = "/api/v1/jobs", tag = "jobs", params(PageRequest),
    responses((status = 200, description = "A page: your own, or for an owner everyone's", body = JobPage)))]
async fn list_jobs(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Params(page): Params<PageRequest>,
) -> Answer<Json<JobPage>> {
    Ok(Json(service.list_jobs(&caller, &page).await?.into()))
}

/// Poll a job. All but bulk changes are for admins
#[utoipa::path(get, path = "/api/v1/jobs/{id}", tag = "jobs",
    params(("id" = String, Path)),
    responses((status = 200, description = "The job", body = JobView)))]
async fn show_job(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Segment(id): Segment,
) -> Answer<Json<JobView>> {
    Ok(Json(service.show_job(&caller, &id).await?))
}

/// List the links that a bulk change could not change
#[utoipa::path(get, path = "/api/v1/jobs/{id}/failures", tag = "jobs",
    params(("id" = String, Path), PageRequest),
    responses((status = 200, description = "A page", body = FailurePage)))]
async fn job_failures(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Segment(id): Segment,
    Params(page): Params<PageRequest>,
) -> Answer<Json<FailurePage>> {
    Ok(Json(service.job_failures(&caller, &id, &page).await?.into()))
}

/// Stop a bulk change, and put back what it changed
#[utoipa::path(post, path = "/api/v1/jobs/{id}/undo", tag = "jobs",
    params(("id" = String, Path)),
    responses((status = 202, description = "The job that undoes it", body = JobView)))]
async fn undo_job(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Segment(id): Segment,
) -> Answer<(StatusCode, Json<JobView>)> {
    Ok((StatusCode::ACCEPTED, Json(service.undo_job(&caller, &id).await?)))
}
