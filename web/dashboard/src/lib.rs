//! Shortstop's web dashboard: pages rendered on the server, over the same use cases as the API.
//!
//! A form posts to its own page. Success redirects, and a refusal shows the page again with what was typed.

mod admin;
mod answer;
mod assets;
mod chart;
mod cookies;
mod form;
mod guard;
mod keys;
mod links;
mod overview;
mod session;
mod sign_in;
mod transfer;
mod wording;

use std::sync::Arc;

use axum::Router;
use axum::middleware::from_fn_with_state;
use axum::routing::{any, get, post};
use shortstop_service::Service;

/// The routes under `/app`.
pub fn router(service: Arc<Service>) -> Router {
    Router::new()
        .route("/app", get(links::list::show).post(links::list::create))
        .route("/app/links/{code}", get(links::detail::show).post(links::detail::act))
        .route("/app/links/{code}/edit", get(links::edit::show).post(links::edit::save))
        .route("/app/links/{code}/history", get(links::history::show))
        .route("/app/links/{code}/qr", get(links::detail::qr))
        .route("/app/overview", get(overview::show))
        .route("/app/transfer", get(transfer::show))
        .route("/app/transfer/preview", post(transfer::preview::show))
        .route("/app/transfer/import", post(transfer::import::step))
        .route("/app/transfer/export", get(transfer::export::step))
        .route("/app/keys", get(keys::show).post(keys::act))
        .route("/app/accounts", get(admin::accounts::show).post(admin::accounts::invite))
        .route("/app/accounts/{id}", get(admin::account::show).post(admin::account::act))
        .route("/app/reports", get(admin::reports::show).post(admin::reports::act))
        .route("/app/blocklist", get(admin::blocklist::show).post(admin::blocklist::act))
        .route("/app/domains", get(admin::domains::show).post(admin::domains::add))
        .route("/app/domains/{host}", get(admin::domain::show).post(admin::domain::act))
        .route("/app/sign-in", get(sign_in::show).post(sign_in::sign_in))
        .route("/app/welcome", get(sign_in::show_welcome).post(sign_in::accept))
        .route("/app/password", get(sign_in::show_password).post(sign_in::change_password))
        .route("/app/sign-out", post(sign_in::sign_out))
        .route("/app/zone", post(cookies::set_zone))
        .route("/app/assets/{name}", get(assets::serve))
        .route("/app/{*unknown}", any(answer::no_page))
        .method_not_allowed_fallback(answer::wrong_method)
        .route_layer(from_fn_with_state(service.clone(), guard::protect))
        .with_state(service)
}
