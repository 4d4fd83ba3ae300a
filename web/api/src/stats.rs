//! Click statistics.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use shortstop_service::Service;
use shortstop_service::clicks::{AccountStats, Interval, LinkStats, StatsRequest};
use shortstop_web::Authenticated;
use utoipa_axum::routes;

use crate::extract::{InDomain, Params, Segment, link_name};
use crate::route::{Answer, Routes};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(link_stats)).routes(routes!(account_stats))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LinkStatsQuery {
    domain: Option<String>,
    from: Option<String>,
    to: Option<String>,
    interval: Option<Interval>,
    timezone: Option<String>,
}

/// Read a link's statistics
#[utoipa::path(get, path = "/api/v1/links/{code}/stats", tag = "statistics",
    params(("code" = String, Path), InDomain, StatsRequest),
    responses((status = 200, description = "The statistics", body = LinkStats)))]
async fn link_stats(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Segment(code): Segment,
    Params(LinkStatsQuery { domain, from, to, interval, timezone }): Params<LinkStatsQuery>,
) -> Answer<Json<LinkStats>> {
    let request = StatsRequest { from, to, interval, timezone };
    Ok(Json(service.link_stats(&caller, link_name(&code, &domain), &request).await?))
}

/// Read your workspace's totals and top links
#[utoipa::path(get, path = "/api/v1/stats", tag = "statistics",
    params(StatsRequest),
    responses((status = 200, description = "The statistics", body = AccountStats)))]
async fn account_stats(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Params(request): Params<StatsRequest>,
) -> Answer<Json<AccountStats>> {
    Ok(Json(service.account_stats(&caller, &request).await?))
}
