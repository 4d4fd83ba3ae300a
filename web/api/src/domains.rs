//! Short domains.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use http::StatusCode;
use serde::Serialize;
use shortstop_service::Service;
use shortstop_service::domains::{DomainPatch, DomainView, NewHost};
use shortstop_web::Authenticated;
use utoipa_axum::routes;

use crate::extract::{Body, Segment};
use crate::route::{Answer, Routes};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_domains, add_host)).routes(routes!(edit_domain, remove_host))
}

#[derive(Serialize, utoipa::ToSchema)]
struct Domains {
    domains: Vec<DomainView>,
}

/// List the domains, the default first
#[utoipa::path(get, path = "/api/v1/domains", tag = "domains",
    responses((status = 200, description = "Every domain", body = Domains)))]
async fn list_domains(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
) -> Answer<Json<Domains>> {
    Ok(Json(Domains { domains: service.list_domains(&caller).await? }))
}

/// Add a host, as a new domain or another name for one (admin)
#[utoipa::path(post, path = "/api/v1/domains", tag = "domains", request_body = NewHost,
    responses((status = 201, description = "The domain that it names", body = DomainView)))]
async fn add_host(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Body(request): Body<NewHost>,
) -> Answer<(StatusCode, Json<DomainView>)> {
    Ok((StatusCode::CREATED, Json(service.add_host(&caller, &request).await?)))
}

/// Set a domain's redirects, app files, schemes and workspaces (admin)
#[utoipa::path(patch, path = "/api/v1/domains/{host}", tag = "domains", request_body = DomainPatch,
    params(("host" = String, Path)),
    responses((status = 200, description = "The domain as it now is", body = DomainView)))]
async fn edit_domain(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Segment(host): Segment,
    Body(patch): Body<DomainPatch>,
) -> Answer<Json<DomainView>> {
    Ok(Json(service.edit_domain(&caller, &host, &patch).await?))
}

/// Remove a host that has never had links of its own (admin)
#[utoipa::path(delete, path = "/api/v1/domains/{host}", tag = "domains",
    params(("host" = String, Path)),
    responses((status = 204, description = "Removed")))]
async fn remove_host(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Segment(host): Segment,
) -> Answer<StatusCode> {
    service.remove_host(&caller, &host).await?;
    Ok(StatusCode::NO_CONTENT)
}
