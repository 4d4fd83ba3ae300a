//! The audit log.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use http::header::CONTENT_TYPE;
use serde::{Deserialize, Serialize};
use shortstop_service::Service;
use shortstop_service::audit::{AuditEntry, AuditFilter};
use shortstop_service::paging::PageRequest;
use shortstop_web::Authenticated;
use utoipa_axum::routes;

use crate::extract::Params;
use crate::route::{Answer, Routes, page_of};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_audit)).routes(routes!(export_audit))
}

page_of!(AuditEntries { entries: AuditEntry });

#[derive(Serialize, utoipa::ToSchema)]
struct AuditPage {
    #[serde(flatten)]
    page: AuditEntries,
    /// False for the log of everything where there are over 100 workspaces. Each one's own log has `link.created`.
    has_creations: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AuditQuery {
    workspace: Option<String>,
    actor: Option<String>,
    action: Option<String>,
    target: Option<String>,
    from: Option<String>,
    to: Option<String>,
    limit: Option<usize>,
    cursor: Option<String>,
}

/// List who did what, newest first (owners and admins)
#[utoipa::path(get, path = "/api/v1/audit", tag = "audit", params(AuditFilter, PageRequest),
    responses((status = 200, description = "A page", body = AuditPage)))]
async fn list_audit(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Params(AuditQuery { workspace, actor, action, target, from, to, limit, cursor }): Params<AuditQuery>,
) -> Answer<Json<AuditPage>> {
    let filter = AuditFilter { workspace, actor, action, target, from, to };
    let found = service.list_audit(&caller, &filter, &PageRequest { limit, cursor }).await?;
    Ok(Json(AuditPage { page: found.entries.into(), has_creations: found.has_creations }))
}

/// Export the audit log as CSV, up to 4 MB (owners and admins)
#[utoipa::path(get, path = "/api/v1/audit/export", tag = "audit", params(AuditFilter),
    responses((status = 200, description = "Every entry that matches", content(("text/csv")))))]
async fn export_audit(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Params(filter): Params<AuditFilter>,
) -> Answer<Response> {
    Ok(([(CONTENT_TYPE, "text/csv; charset=utf-8")], service.export_audit(&caller, &filter).await?)
        .into_response())
}
