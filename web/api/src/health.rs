//! The health check.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use serde::Serialize;
use shortstop_service::Service;
use utoipa_axum::routes;

use crate::route::{Answer, Routes};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(health))
}

#[derive(Serialize, utoipa::ToSchema)]
struct Health {
    status: &'static str,
}

/// Check that the store answers
#[utoipa::path(get, path = "/api/health", tag = "service", security(()), responses((status = 200, description = "Healthy", body = Health)))]
async fn health(State(service): State<Arc<Service>>) -> Answer<Json<Health>> {
    service.check_health().await?;
    Ok(Json(Health { status: "ok" }))
}
