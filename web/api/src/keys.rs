//! A workspace's API keys.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use http::StatusCode;
use shortstop_service::Service;
use shortstop_service::accounts::{CreatedKey, KeyGrant, NewKey};
use shortstop_service::paging::PageRequest;
use shortstop_web::Authenticated;
use utoipa_axum::routes;

use crate::extract::{Body, Params, Segment};
use crate::route::{Answer, Routes, page_of};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_keys, create_key)).routes(routes!(revoke_key))
}

page_of!(KeyPage { keys: KeyGrant });

/// List your keys in this workspace, or as its owner all its keys, newest first
#[utoipa::path(get, path = "/api/v1/keys", tag = "keys",
    params(PageRequest),
    responses((status = 200, description = "A page", body = KeyPage)))]
async fn list_keys(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Params(page): Params<PageRequest>,
) -> Answer<Json<KeyPage>> {
    Ok(Json(service.list_keys(&caller, &page).await?.into()))
}

/// Make a key
#[utoipa::path(post, path = "/api/v1/keys", tag = "keys", request_body = NewKey,
    responses((status = 201, description = "The key, shown this once", body = CreatedKey)))]
async fn create_key(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Body(request): Body<NewKey>,
) -> Answer<(StatusCode, Json<CreatedKey>)> {
    Ok((StatusCode::CREATED, Json(service.create_key(&caller, &request).await?)))
}

/// Revoke a key
#[utoipa::path(delete, path = "/api/v1/keys/{id}", tag = "keys",
    params(("id" = String, Path)),
    responses((status = 204, description = "Revoked everywhere within 60 seconds")))]
async fn revoke_key(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Segment(id): Segment,
) -> Answer<StatusCode> {
    service.revoke_key(&caller, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}
