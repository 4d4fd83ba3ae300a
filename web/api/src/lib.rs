//! Shortstop's JSON API. Each route is registered together with its OpenAPI description.

mod accounts;
mod audit;
mod blocklist;
mod bulk;
mod clicks;
mod create;
mod domains;
mod extract;
mod health;
mod jobs;
mod keys;
mod links;
mod list;
mod moderation;
mod openapi;
mod route;
mod sign_in;
mod stats;
mod tags;
mod workspaces;

use std::sync::Arc;

use axum::Router;
use axum::middleware::from_fn;
pub use openapi::openapi;
use shortstop_service::Service;
use shortstop_shared::Error;
use shortstop_shared::error::ErrorCode;
use shortstop_web::{Problem, log_and_forbid_caching};

/// The routes of the `create` function.
pub fn create_router(service: Arc<Service>) -> Router {
    finish(create::routes().into(), service)
}

/// The route of the `list` function.
pub fn list_router(service: Arc<Service>) -> Router {
    finish(list::routes().into(), service)
}

/// The whole API.
pub fn router(service: Arc<Service>) -> Router {
    let routes = Router::from(openapi::all_routes()).route("/api/{*unknown}", axum::routing::any(no_route));
    finish(routes, service)
}

fn finish(routes: Router<Arc<Service>>, service: Arc<Service>) -> Router {
    routes
        .fallback(no_route)
        .method_not_allowed_fallback(wrong_method)
        .layer(from_fn(log_and_forbid_caching))
        .with_state(service)
}

async fn no_route() -> Problem {
    Error::new(ErrorCode::NoRoute, "The API has no such route. See /api/openapi.json.").into()
}

async fn wrong_method(method: http::Method) -> Problem {
    Error::new(ErrorCode::WrongMethod, format!("This route does not take {method}.")).into()
}
