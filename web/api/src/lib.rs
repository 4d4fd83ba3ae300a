//! Shortstop's JSON API. Each route is registered together with its OpenAPI description.

mod accounts;
mod blocklist;
mod create;
mod domains;
mod extract;
mod keys;
mod links;
mod list;
mod moderation;
mod openapi;
mod stats;

use std::sync::Arc;

use axum::extract::State;
use axum::middleware::from_fn;
use axum::{Json, Router};
pub use openapi::openapi;
use serde::Serialize;
use shortstop_service::Service;
use shortstop_shared::Error;
use shortstop_shared::error::ErrorCode;
use shortstop_web::{Problem, log_and_forbid_caching};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

type Routes = OpenApiRouter<Arc<Service>>;
type Answer<T> = Result<T, Problem>;

/// Declares the answer of a list, with its items under `$field`.
macro_rules! page_of {
    ($name:ident { $field:ident: $item:ty }) => {
        #[derive(serde::Serialize, utoipa::ToSchema)]
        struct $name {
            $field: Vec<$item>,
            /// `null` on the last page. A page can be short, or empty, and still have a next.
            next_cursor: Option<String>,
        }

        impl From<shortstop_service::paging::Paged<$item>> for $name {
            fn from(page: shortstop_service::paging::Paged<$item>) -> Self {
                Self { $field: page.items, next_cursor: page.next_cursor }
            }
        }
    };
}
use page_of;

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
    let routes = Router::from(all_routes()).route("/api/{*unknown}", axum::routing::any(no_route));
    finish(routes, service)
}

fn all_routes() -> Routes {
    [
        create::routes(),
        list::routes(),
        links::routes(),
        stats::routes(),
        keys::routes(),
        accounts::routes(),
        domains::routes(),
        blocklist::routes(),
        moderation::routes(),
    ]
    .into_iter()
    .fold(Routes::new(), Routes::merge)
    .routes(routes!(health))
    .routes(routes!(openapi::document))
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

#[derive(Serialize, utoipa::ToSchema)]
struct Health {
    status: &'static str,
}

/// Check that the store answers
#[utoipa::path(get, path = "/api/health", tag = "service", security(()), responses((status = 200, description = "Healthy", body = Health)))]
async fn health(State(service): State<Arc<Service>>) -> Answer<Json<Health>> {
    service.check_health().await?;
    Ok(Json(Health { status: "ok" }))
}
