//! Workspaces and their members.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use http::StatusCode;
use serde::Deserialize;
use shortstop_service::Service;
use shortstop_service::paging::PageRequest;
use shortstop_service::workspaces::{
    MemberRequest, MemberView, NewWorkspace, WorkspaceDetail, WorkspacePatch, WorkspaceView,
};
use shortstop_web::Authenticated;
use utoipa_axum::routes;

use crate::extract::{Body, Params, Segment};
use crate::route::{Answer, Routes, page_of};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_workspaces, create_workspace))
        .routes(routes!(show_workspace, edit_workspace, delete_workspace))
        .routes(routes!(set_member, remove_member))
}

page_of!(WorkspacePage { workspaces: WorkspaceView });

#[derive(Deserialize, utoipa::IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Which {
    /// For admins: everyone's but the personal ones, newest first.
    all: Option<bool>,
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<usize>,
    cursor: Option<String>,
}

/// List your workspaces, the personal one first
#[utoipa::path(get, path = "/api/v1/workspaces", tag = "workspaces", params(Which),
    responses((status = 200, description = "A page", body = WorkspacePage)))]
async fn list_workspaces(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Params(Which { all, limit, cursor }): Params<Which>,
) -> Answer<Json<WorkspacePage>> {
    let request = &PageRequest { limit, cursor };
    let page = match all {
        Some(true) => service.list_all_workspaces(&caller, request).await?,
        _ => service.page_of_own_workspaces(&caller, request).await?,
    };
    Ok(Json(page.into()))
}

/// Make a workspace, with you as its owner
#[utoipa::path(post, path = "/api/v1/workspaces", tag = "workspaces", request_body = NewWorkspace,
    responses((status = 201, description = "The workspace", body = WorkspaceView)))]
async fn create_workspace(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Body(request): Body<NewWorkspace>,
) -> Answer<(StatusCode, Json<WorkspaceView>)> {
    Ok((StatusCode::CREATED, Json(service.create_workspace(&caller, &request).await?)))
}

/// Read a workspace and its members
#[utoipa::path(get, path = "/api/v1/workspaces/{id}", tag = "workspaces",
    params(("id" = String, Path)),
    responses((status = 200, description = "The workspace", body = WorkspaceDetail)))]
async fn show_workspace(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Segment(id): Segment,
) -> Answer<Json<WorkspaceDetail>> {
    Ok(Json(service.show_workspace(&caller, &id).await?))
}

/// Rename a workspace, or as an admin suspend or limit it
#[utoipa::path(patch, path = "/api/v1/workspaces/{id}", tag = "workspaces", request_body = WorkspacePatch,
    params(("id" = String, Path)),
    responses((status = 200, description = "The workspace as it now is", body = WorkspaceView)))]
async fn edit_workspace(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Segment(id): Segment,
    Body(patch): Body<WorkspacePatch>,
) -> Answer<Json<WorkspaceView>> {
    Ok(Json(service.edit_workspace(&caller, &id, &patch).await?))
}

/// Delete a workspace that has no codes
#[utoipa::path(delete, path = "/api/v1/workspaces/{id}", tag = "workspaces",
    params(("id" = String, Path)),
    responses((status = 204, description = "Deleted, and its keys with it")))]
async fn delete_workspace(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Segment(id): Segment,
) -> Answer<StatusCode> {
    service.delete_workspace(&caller, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Add a member, or change their role
#[utoipa::path(put, path = "/api/v1/workspaces/{id}/members/{account}", tag = "workspaces", request_body = MemberRequest,
    params(("id" = String, Path), ("account" = String, Path, description = "An id, or a confirmed e-mail address")),
    responses((status = 200, description = "The member", body = MemberView)))]
async fn set_member(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Segment((id, account)): Segment<(String, String)>,
    Body(MemberRequest { role }): Body<MemberRequest>,
) -> Answer<Json<MemberView>> {
    Ok(Json(service.set_member(&caller, &id, &account, role).await?))
}

/// Remove a member, or leave
#[utoipa::path(delete, path = "/api/v1/workspaces/{id}/members/{account}", tag = "workspaces",
    params(("id" = String, Path), ("account" = String, Path, description = "An id or an e-mail address")),
    responses((status = 204, description = "Removed everywhere within 60 seconds")))]
async fn remove_member(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Segment((id, account)): Segment<(String, String)>,
) -> Answer<StatusCode> {
    service.remove_member(&caller, &id, &account).await?;
    Ok(StatusCode::NO_CONTENT)
}
