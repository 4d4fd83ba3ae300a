//! Click statistics.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use shortstop_service::Service;
use shortstop_service::clicks::{AccountStats, Stats, StatsRequest};
use shortstop_web::Authenticated;
use utoipa_axum::routes;

use crate::extract::{Params, Segment};
use crate::route::{Answer, Routes};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(link_stats)).routes(routes!(account_stats)).routes(routes!(not_found_stats))
}

/// Read a link's statistics
#[utoipa::path(get, path = "/api/v1/links/{code}/stats", tag = "statistics",
    params(("code" = String, Path), StatsRequest),
    responses((status = 200, description = "The statistics", body = Stats)))]
async fn link_stats(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Segment(code): Segment,
    Params(pairs): Params<Vec<(String, String)>>,
) -> Answer<Json<Stats>> {
    Ok(Json(service.link_stats(&caller, &code, &StatsRequest::from_pairs(pairs)?).await?))
}

/// Read your workspace's statistics and top links
#[utoipa::path(get, path = "/api/v1/stats", tag = "statistics",
    params(StatsRequest),
    responses((status = 200, description = "The statistics", body = AccountStats)))]
async fn account_stats(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Params(pairs): Params<Vec<(String, String)>>,
) -> Answer<Json<AccountStats>> {
    Ok(Json(service.account_stats(&caller, &StatsRequest::from_pairs(pairs)?).await?))
}

/// Read the visits to codes that do not exist, of the last 30 days (admins)
#[utoipa::path(get, path = "/api/v1/stats/not-found", tag = "statistics",
    params(StatsRequest),
    responses((status = 200, description = "`clicks` are the visits, and `links` the codes", body = Stats)))]
async fn not_found_stats(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Params(pairs): Params<Vec<(String, String)>>,
) -> Answer<Json<Stats>> {
    Ok(Json(service.not_found_stats(&caller, &StatsRequest::from_pairs(pairs)?).await?))
}
