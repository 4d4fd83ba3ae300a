//! The health check, and what `shortstop doctor` asks.

use std::sync::Arc;

use axum::extract::State;
use axum::{Extension, Json};
use http::request::Parts;
use serde::Serialize;
use shortstop_redirect::{Echo, Viewer};
use shortstop_service::Service;
use shortstop_service::deployment::Diagnostics;
use shortstop_web::Authenticated;
use utoipa_axum::routes;

use crate::route::{Answer, Routes};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(health)).routes(routes!(diagnostics))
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

#[derive(Serialize, utoipa::ToSchema)]
struct Diagnosis {
    deployment: Diagnostics,
    /// This request as it arrived.
    #[schema(value_type = Object)]
    request: Echo,
}

/// Read what `shortstop doctor` cannot see from outside (admin)
#[utoipa::path(get, path = "/api/v1/diagnostics", tag = "service",
    responses((status = 200, description = "The deployment's state", body = Diagnosis)))]
async fn diagnostics(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Extension(viewer): Extension<Viewer>,
    request: Parts,
) -> Answer<Json<Diagnosis>> {
    Ok(Json(Diagnosis {
        deployment: service.diagnostics(&caller).await?,
        request: Echo::of(&request, &viewer),
    }))
}
