//! Every route, and the OpenAPI document that is generated from them.

use axum::Json;
use shortstop_service::schemas::ErrorCodeSchema;
use shortstop_web::{PROBLEM_MEDIA_TYPE, Problem};
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{Content, InfoBuilder, OpenApi, Ref, ResponseBuilder};
use utoipa::{PartialSchema, ToSchema};
use utoipa_axum::routes;

use crate::route::Routes;
use crate::{
    accounts, audit, blocklist, bulk, clicks, create, domains, health, jobs, keys, links, list, moderation,
    sign_in, stats, tags, workspaces,
};

const DESCRIPTION: &str = "A request is for its key's workspace. A full key of a personal workspace can name \
    another of its account's, by id or by name, in the header `Shortstop-Workspace`.";

pub fn all_routes() -> Routes {
    [
        create::routes(),
        list::routes(),
        links::routes(),
        tags::routes(),
        bulk::routes(),
        jobs::routes(),
        stats::routes(),
        clicks::routes(),
        keys::routes(),
        accounts::routes(),
        workspaces::routes(),
        sign_in::routes(),
        audit::routes(),
        domains::routes(),
        blocklist::routes(),
        moderation::routes(),
        health::routes(),
    ]
    .into_iter()
    .fold(Routes::new(), Routes::merge)
    .routes(routes!(document))
}

pub fn openapi() -> OpenApi {
    let mut document = all_routes().into_openapi();
    document.info = InfoBuilder::new()
        .title("Shortstop")
        .version(env!("CARGO_PKG_VERSION"))
        .description(Some(DESCRIPTION))
        .build();
    document.security = Some(vec![SecurityRequirement::new("key", [""; 0])]);
    let components = document.components.get_or_insert_default();
    components.add_security_scheme("key", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    components.schemas.insert(Problem::name().into(), Problem::schema());
    components.schemas.insert(ErrorCodeSchema::name().into(), ErrorCodeSchema::schema());

    let problem = |description| {
        let content = Content::new(Some(Ref::from_schema_name(Problem::name())));
        ResponseBuilder::new().description(description).content(PROBLEM_MEDIA_TYPE, content).build().into()
    };
    for path in document.paths.paths.values_mut() {
        for operation in [&mut path.get, &mut path.post, &mut path.put, &mut path.patch, &mut path.delete]
            .into_iter()
            .flatten()
        {
            let responses = &mut operation.responses.responses;
            responses.insert("4XX".into(), problem("Refused; `code` and `detail` say why"));
            responses
                .insert("503".into(), problem("The store is unreachable, or the deployment is not set up"));
        }
    }
    document
}

/// Read this document
#[utoipa::path(get, path = "/api/openapi.json", tag = "service", security(()),
    responses((status = 200, description = "OpenAPI 3.1", body = Object)))]
async fn document() -> Json<OpenApi> {
    Json(openapi())
}
