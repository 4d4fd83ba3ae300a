//! Shortstop's web dashboard: pages rendered on the server, over the same use cases as the API.
//!
//! A form posts to its own page. Success redirects, and a refusal shows the page again with what was typed.

mod admin;
mod answer;
mod assets;
mod audit;
mod bulk;
mod chart;
mod cookies;
mod form;
mod go;
mod guard;
mod keys;
mod links;
mod overview;
mod session;
mod sign_in;
mod tags;
mod transfer;
mod wording;
mod workspaces;

use std::sync::Arc;

use axum::Router;
use axum::middleware::from_fn_with_state;
use axum::routing::{MethodRouter, any, get, post};
use shortstop_service::Service;

#[rustfmt::skip]
fn routes() -> Vec<(&'static str, MethodRouter<Arc<Service>>)> {
    vec![
        ("/app", get(links::list::show).post(links::list::create)),
        ("/app/links/{code}", get(links::detail::show).post(links::detail::act)),
        ("/app/links/{code}/edit", get(links::edit::show).post(links::edit::save)),
        ("/app/links/{code}/history", get(links::history::show)),
        ("/app/links/{code}/qr", get(links::detail::qr)),
        ("/app/links/{code}/route", get(links::route::show)),
        ("/app/bulk", get(bulk::steps::start_again).post(bulk::steps::step)),
        ("/app/jobs", get(bulk::jobs::list)),
        ("/app/jobs/{id}", get(bulk::jobs::show).post(bulk::jobs::undo)),
        ("/app/tags", get(tags::show).post(tags::act)),
        ("/app/go", get(go::follow)),
        ("/app/opensearch.xml", get(go::describe)),
        ("/app/overview", get(overview::show)),
        ("/app/transfer", get(transfer::show)),
        ("/app/transfer/preview", post(transfer::preview::show)),
        ("/app/transfer/import", post(transfer::import::step)),
        ("/app/transfer/compare", post(transfer::compare::step)),
        ("/app/transfer/update", post(transfer::update::step)),
        ("/app/transfer/export", get(transfer::export::step)),
        ("/app/keys", get(keys::show).post(keys::act)),
        ("/app/workspaces", get(workspaces::list::show).post(workspaces::list::create)),
        ("/app/workspaces/{id}", get(workspaces::detail::show).post(workspaces::detail::act)),
        ("/app/audit", get(audit::show)),
        ("/app/audit/export", get(audit::export)),
        ("/app/accounts", get(admin::accounts::show).post(admin::accounts::invite)),
        ("/app/accounts/{id}", get(admin::account::show).post(admin::account::act)),
        ("/app/reports", get(admin::reports::show).post(admin::reports::act)),
        ("/app/blocklist", get(admin::blocklist::show).post(admin::blocklist::act)),
        ("/app/domains", get(admin::domains::show).post(admin::domains::add)),
        ("/app/domains/{host}", get(admin::domain::show).post(admin::domain::act)),
        ("/app/settings", get(admin::settings::show).post(admin::settings::act)),
        ("/app/sign-in", get(sign_in::password::show).post(sign_in::password::sign_in)),
        ("/app/sign-in/code", get(sign_in::second_factor::show_challenge).post(sign_in::second_factor::answer)),
        ("/app/sso", get(sign_in::single_sign_on::begin)),
        ("/app/sso/callback", get(sign_in::single_sign_on::finish)),
        ("/app/welcome", get(sign_in::password::show_welcome).post(sign_in::password::accept)),
        ("/app/password", get(sign_in::password::show_change).post(sign_in::password::change)),
        ("/app/security", get(sign_in::security::show).post(sign_in::security::act)),
        ("/app/security/second-factor", get(sign_in::second_factor::show_enrolment).post(sign_in::second_factor::enrol)),
        ("/app/sign-out", post(sign_in::security::sign_out)),
        ("/app/zone", post(cookies::set_zone)),
        ("/app/assets/{name}", get(assets::serve)),
    ]
}

/// The pattern of each route, so that a test can tell when one is missing from it.
pub fn paths() -> Vec<&'static str> {
    routes().into_iter().map(|(path, _)| path).collect()
}

/// The routes under `/app`.
pub fn router(service: Arc<Service>) -> Router {
    let router =
        routes().into_iter().fold(Router::new(), |router, (path, methods)| router.route(path, methods));
    router
        .route("/app/{*unknown}", any(answer::no_page))
        .method_not_allowed_fallback(answer::wrong_method)
        .route_layer(from_fn_with_state(service.clone(), guard::protect))
        .with_state(service)
}
