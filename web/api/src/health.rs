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
    /// `ok`, or `degraded` for 15 minutes after a background loop has panicked.
    status: &'static str,
    /// Those loops.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    restarted: Vec<&'static str>,
}

/// Check that the store answers, and that background work goes on
#[utoipa::path(get, path = "/api/health", tag = "service", security(()), responses((status = 200, description = "Healthy", body = Health)))]
async fn health(State(service): State<Arc<Service>>) -> Answer<Json<Health>> {
    service.check_health().await?;
    let restarted = service.background.check(service.now())?;
    Ok(Json(Health { status: if restarted.is_empty() { "ok" } else { "degraded" }, restarted }))
}
