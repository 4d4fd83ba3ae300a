//! An account's sign-ins and second factor, and the ways in that the deployment allows.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Extension, State};
use http::StatusCode;
use serde::{Deserialize, Serialize};
use shortstop_redirect::Viewer;
use shortstop_service::Service;
use shortstop_service::abuse::Guesser;
use shortstop_service::secret::Secret;
use shortstop_service::sign_in::{
    Enrolment, EnrolmentRequest, RecoveryCodes, SettingsPatch, SettingsView, SignInView,
};
use shortstop_web::Authenticated;
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::extract::{Body, Segment};
use crate::route::{Answer, Routes};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_sign_ins, end_sign_ins))
        .routes(routes!(end_sign_in))
        .routes(routes!(begin_enrolment))
        .routes(routes!(add_second_factor))
        .routes(routes!(remove_second_factor))
        .routes(routes!(show_settings, edit_settings))
}

#[derive(Serialize, ToSchema)]
struct SignIns {
    sign_ins: Vec<SignInView>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct SecondFactorCode {
    /// The authenticator's present code, or a recovery code.
    #[schema(value_type = String)]
    code: Secret,
}

/// List your sign-ins to the dashboard, newest first
#[utoipa::path(get, path = "/api/v1/sign-ins", tag = "sign-in",
    responses((status = 200, description = "Those that still hold", body = SignIns)))]
async fn list_sign_ins(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
) -> Answer<Json<SignIns>> {
    Ok(Json(SignIns { sign_ins: service.list_sign_ins(&caller).await? }))
}

/// End all your sign-ins
#[utoipa::path(delete, path = "/api/v1/sign-ins", tag = "sign-in",
    responses((status = 204, description = "Ended at once")))]
async fn end_sign_ins(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
) -> Answer<StatusCode> {
    service.end_other_sign_ins(&caller).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// End one of your sign-ins
#[utoipa::path(delete, path = "/api/v1/sign-ins/{id}", tag = "sign-in",
    params(("id" = String, Path)),
    responses((status = 204, description = "Ended at once")))]
async fn end_sign_in(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Segment(id): Segment,
) -> Answer<StatusCode> {
    service.end_sign_in(&caller, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Get a secret for an authenticator
#[utoipa::path(post, path = "/api/v1/second-factor/secret", tag = "sign-in",
    responses((status = 200, description = "Nothing has changed yet", body = Enrolment)))]
async fn begin_enrolment(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
) -> Answer<Json<Enrolment>> {
    Ok(Json(service.begin_enrolment(&caller).await?))
}

/// Add a second factor to your password, and end your sign-ins
#[utoipa::path(post, path = "/api/v1/second-factor", tag = "sign-in", request_body = EnrolmentRequest,
    responses((status = 201, description = "The recovery codes", body = RecoveryCodes)))]
async fn add_second_factor(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    viewer: Option<Extension<Viewer>>,
    Body(request): Body<EnrolmentRequest>,
) -> Answer<(StatusCode, Json<RecoveryCodes>)> {
    let guesser = Guesser { network: viewer.map_or_default(|viewer| viewer.network()), ..Guesser::default() };
    Ok((StatusCode::CREATED, Json(service.add_second_factor(&caller, &request, &guesser).await?)))
}

/// Remove your second factor
#[utoipa::path(post, path = "/api/v1/second-factor/remove", tag = "sign-in", request_body = SecondFactorCode,
    responses((status = 204, description = "Removed")))]
async fn remove_second_factor(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Body(SecondFactorCode { code }): Body<SecondFactorCode>,
) -> Answer<StatusCode> {
    service.remove_second_factor(&caller, &code).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Read how people may sign in (admin)
#[utoipa::path(get, path = "/api/v1/settings", tag = "sign-in",
    responses((status = 200, description = "The settings", body = SettingsView)))]
async fn show_settings(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
) -> Answer<Json<SettingsView>> {
    Ok(Json(service.show_settings(&caller).await?))
}

/// Set up single sign-on, turn passwords off, or require a second factor (admin)
#[utoipa::path(patch, path = "/api/v1/settings", tag = "sign-in", request_body = SettingsPatch,
    responses((status = 200, description = "The settings as they now are", body = SettingsView)))]
async fn edit_settings(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Body(patch): Body<SettingsPatch>,
) -> Answer<Json<SettingsView>> {
    Ok(Json(service.edit_settings(&caller, &patch).await?))
}
