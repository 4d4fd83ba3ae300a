//! Listing and searching links.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use shortstop_service::Service;
use shortstop_service::links::{Filter, LinkView};
use shortstop_service::paging::PageRequest;
use shortstop_web::Authenticated;
use utoipa_axum::routes;

use crate::extract::Params;
use crate::route::{Answer, Routes, page_of};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_links))
}

page_of!(LinkPage { links: LinkView });

#[derive(Deserialize, utoipa::IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Search {
    /// 50 if absent.
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<usize>,
    /// The last page's `next_cursor`.
    cursor: Option<String>,
    /// Words that must each be in the code, destination, title or a tag.
    q: Option<String>,
    tag: Option<String>,
    /// Only codes that are like this one, which may be mistyped.
    near: Option<String>,
    /// A link's status, or `all`. Without it, everything but deleted links.
    status: Option<String>,
}

/// List your links, newest first
#[utoipa::path(get, path = "/api/v1/links", tag = "links", params(Search),
    responses((status = 200, description = "A page", body = LinkPage)))]
async fn list_links(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Params(Search { limit, cursor, q, tag, near, status }): Params<Search>,
) -> Answer<Json<LinkPage>> {
    let page = service
        .list_links(&caller, &Filter { text: q, tag, near, status }, &PageRequest { limit, cursor })
        .await?;
    Ok(Json(page.into()))
}
