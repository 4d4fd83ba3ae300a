//! Accounts.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use http::StatusCode;
use serde::{Deserialize, Serialize};
use shortstop_service::Service;
use shortstop_service::accounts::{AccountPatch, AccountView, CreatedAccount, NewAccount, Scope};
use shortstop_service::jobs::JobView;
use shortstop_service::paging::PageRequest;
use shortstop_service::workspaces::Role;
use shortstop_shared::link::AccountId;
use shortstop_web::Authenticated;
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::extract::{Body, Params, Segment};
use crate::route::{Answer, Routes, page_of};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(me))
        .routes(routes!(list_accounts, create_account))
        .routes(routes!(show_account, edit_account, remove_account))
        .routes(routes!(invite))
}

page_of!(AccountPage { accounts: AccountView });

#[derive(Serialize, ToSchema)]
struct Me {
    #[serde(flatten)]
    account: AccountView,
    key_name: String,
    scope: Scope,
    /// If so, `id` and `name` are the key's.
    service: bool,
    /// The one that this request is for.
    workspace: String,
    workspace_name: String,
    role: Role,
}

#[derive(Deserialize, utoipa::IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Removal {
    /// The workspace that gets the account's personal links. An account's id stands for its personal one.
    links_to: String,
}

#[derive(Serialize, ToSchema)]
struct Invitation {
    /// Works once, within 7 days.
    url: String,
}

/// Read the account that your key belongs to
#[utoipa::path(get, path = "/api/v1/me", tag = "accounts",
    responses((status = 200, description = "The account", body = Me)))]
async fn me(State(service): State<Arc<Service>>, Authenticated(caller): Authenticated) -> Answer<Json<Me>> {
    Ok(Json(Me {
        account: service.account_view(&caller.account),
        key_name: caller.via.to_string(),
        scope: caller.scope,
        service: caller.is_service(),
        workspace: caller.workspace.id.to_string(),
        workspace_name: caller.workspace.name.clone(),
        role: caller.role,
    }))
}

/// List accounts, newest first (admin)
#[utoipa::path(get, path = "/api/v1/accounts", tag = "accounts",
    params(PageRequest),
    responses((status = 200, description = "A page", body = AccountPage)))]
async fn list_accounts(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Params(page): Params<PageRequest>,
) -> Answer<Json<AccountPage>> {
    Ok(Json(service.list_accounts(&caller, &page).await?.into()))
}

/// Create an account (admin)
#[utoipa::path(post, path = "/api/v1/accounts", tag = "accounts", request_body = NewAccount,
    responses((status = 201, description = "The account and its first key", body = CreatedAccount)))]
async fn create_account(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Body(request): Body<NewAccount>,
) -> Answer<(StatusCode, Json<CreatedAccount>)> {
    Ok((StatusCode::CREATED, Json(service.create_account(&caller, &request).await?)))
}

/// Read an account (admin)
#[utoipa::path(get, path = "/api/v1/accounts/{id}", tag = "accounts",
    params(("id" = String, Path)),
    responses((status = 200, description = "The account", body = AccountView)))]
async fn show_account(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Segment(id): Segment,
) -> Answer<Json<AccountView>> {
    Ok(Json(service.show_account(&caller, &AccountId(id.into())).await?))
}

/// Edit or suspend an account (admin)
#[utoipa::path(patch, path = "/api/v1/accounts/{id}", tag = "accounts", request_body = AccountPatch,
    params(("id" = String, Path)),
    responses((status = 200, description = "The account as it now is", body = AccountView)))]
async fn edit_account(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Segment(id): Segment,
    Body(patch): Body<AccountPatch>,
) -> Answer<Json<AccountView>> {
    Ok(Json(service.edit_account(&caller, &AccountId(id.into()), &patch).await?))
}

/// Remove an account, and hand on its links (admin)
#[utoipa::path(delete, path = "/api/v1/accounts/{id}", tag = "accounts",
    params(("id" = String, Path), Removal),
    responses((status = 202, description = "The job that moves its links and erases its name", body = JobView)))]
async fn remove_account(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Segment(id): Segment,
    Params(Removal { links_to }): Params<Removal>,
) -> Answer<(StatusCode, Json<JobView>)> {
    Ok((StatusCode::ACCEPTED, Json(service.remove_account(&caller, &AccountId(id.into()), &links_to).await?)))
}

/// Make a link that sets an account's password (admin)
#[utoipa::path(post, path = "/api/v1/accounts/{id}/invitation", tag = "accounts",
    params(("id" = String, Path)),
    responses((status = 201, description = "The link", body = Invitation)))]
async fn invite(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Segment(id): Segment,
) -> Answer<(StatusCode, Json<Invitation>)> {
    let url = service.invite(&caller, &AccountId(id.into())).await?;
    Ok((StatusCode::CREATED, Json(Invitation { url: url.expose().to_owned() })))
}
