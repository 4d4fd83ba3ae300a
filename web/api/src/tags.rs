//! A workspace's tags.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use http::StatusCode;
use shortstop_service::Service;
use shortstop_service::bulk::TagPatch;
use shortstop_service::catalog::TagView;
use shortstop_service::jobs::JobView;
use shortstop_service::paging::PageRequest;
use shortstop_web::Authenticated;
use utoipa_axum::routes;

use crate::extract::{Body, Params, Segment};
use crate::route::{Answer, Routes, page_of};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_tags)).routes(routes!(rename_tag, remove_tag))
}

page_of!(TagPage { tags: TagView });

/// List your tags, with their links and clicks
#[utoipa::path(get, path = "/api/v1/tags", tag = "tags", params(PageRequest),
    responses((status = 200, description = "A page, in alphabetical order", body = TagPage)))]
async fn list_tags(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Params(page): Params<PageRequest>,
) -> Answer<Json<TagPage>> {
    Ok(Json(service.list_tags(&caller, &page).await?.into()))
}

/// Rename a tag, or merge it into another
#[utoipa::path(patch, path = "/api/v1/tags/{tag}", tag = "tags", request_body = TagPatch,
    params(("tag" = String, Path)),
    responses((status = 202, description = "The job that does it", body = JobView)))]
async fn rename_tag(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Segment(tag): Segment,
    Body(TagPatch { name }): Body<TagPatch>,
) -> Answer<(StatusCode, Json<JobView>)> {
    Ok((StatusCode::ACCEPTED, Json(service.replace_tag(&caller, &tag, Some(&name)).await?)))
}

/// Remove a tag from every link
#[utoipa::path(delete, path = "/api/v1/tags/{tag}", tag = "tags",
    params(("tag" = String, Path)),
    responses((status = 202, description = "The job that does it", body = JobView)))]
async fn remove_tag(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Segment(tag): Segment,
) -> Answer<(StatusCode, Json<JobView>)> {
    Ok((StatusCode::ACCEPTED, Json(service.replace_tag(&caller, &tag, None).await?)))
}
