//! Listing and searching links.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use serde::Serialize;
use shortstop_service::Service;
use shortstop_service::catalog::Filter;
use shortstop_service::links::{Arrangement, LinkView, Search};
use shortstop_service::paging::{PageRequest, Paged};
use shortstop_shared::Error;
use shortstop_shared::error::ErrorCode;
use shortstop_web::Authenticated;
use utoipa_axum::routes;

use crate::extract::Params;
use crate::route::{Answer, Routes};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_links))
}

#[derive(Serialize, utoipa::ToSchema)]
struct LinkPage {
    links: Vec<LinkView>,
    /// `null` on the last page. A page can be short, or empty, and still have a next.
    next_cursor: Option<String>,
    /// The links that match, on all pages. `null` while a large workspace is being indexed, and in a search of
    /// more than 500 workspaces.
    total: Option<u64>,
    /// The codes of links that this page passed over because their records cannot be read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    damaged: Vec<String>,
}

/// Search, filter and sort your links
#[utoipa::path(get, path = "/api/v1/links", tag = "links", params(PageRequest, Filter, Arrangement),
    responses((status = 200, description = "A page", body = LinkPage)))]
async fn list_links(
    State(service): State<Arc<Service>>,
    Authenticated(caller): Authenticated,
    Params(mut pairs): Params<Vec<(String, String)>>,
) -> Answer<Json<LinkPage>> {
    let mut take = |name: &str| pairs.extract_if(.., |pair| pair.0 == name).last().map(|pair| pair.1);
    let limit = take("limit").map(|limit| limit.parse()).transpose();
    let limit = limit.map_err(|_| Error::new(ErrorCode::InvalidQuery, "`limit` is a number."))?;
    let request = PageRequest { limit, cursor: take("cursor") };
    let Paged { items: links, next_cursor, total, damaged } =
        service.list_links(&caller, &Search::from_pairs(pairs)?, &request).await?;
    Ok(Json(LinkPage { links, next_cursor, total, damaged }))
}
