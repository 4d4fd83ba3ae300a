//! The blocklist.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use http::StatusCode;
use shortstop_service::Service;
use shortstop_service::abuse::{BlocklistChange, BlocklistEntry, BlocklistLines};
use shortstop_service::paging::PageRequest;
use shortstop_web::Authenticated;
use utoipa_axum::routes;

use crate::extract::{Body, MAX_BATCH_BYTES, Params};
use crate::route::{Answer, Routes, page_of};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_blocklist, block)).routes(routes!(unblock))
}

page_of!(BlocklistPage { entries: BlocklistEntry });

/// List the blocklist, newest first (admin)
#[utoipa::path(get, path = "/api/v1/blocklist", tag = "abuse",
    params(PageRequest),
    responses((status = 200, description = "A page", body = BlocklistPage)))]
async fn list_blocklist(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Params(page): Params<PageRequest>,
) -> Answer<Json<BlocklistPage>> {
    Ok(Json(service.list_blocklist(&caller, &page).await?.into()))
}

/// Add to the blocklist (admin)
#[utoipa::path(post, path = "/api/v1/blocklist", tag = "abuse", request_body = BlocklistLines,
    responses((status = 202, description = "Added; a job takes down the links that are now blocked", body = BlocklistChange)))]
async fn block(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Body(lines): Body<BlocklistLines, MAX_BATCH_BYTES>,
) -> Answer<(StatusCode, Json<BlocklistChange>)> {
    Ok((StatusCode::ACCEPTED, Json(service.block(&caller, &lines).await?)))
}

/// Remove from the blocklist (admin)
#[utoipa::path(post, path = "/api/v1/blocklist/remove", tag = "abuse", request_body = BlocklistLines,
    responses((status = 200, description = "Removed", body = BlocklistChange)))]
async fn unblock(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Body(lines): Body<BlocklistLines, MAX_BATCH_BYTES>,
) -> Answer<Json<BlocklistChange>> {
    Ok(Json(service.unblock(&caller, &lines).await?))
}
