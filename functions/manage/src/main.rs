//! The rest of the API, the dashboard, and the forms that visitors post.

use std::sync::Arc;

use shortstop_lambda::{Error, serve_router, service_with_files};
use shortstop_oidc::OpenIdClient;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let service = Arc::new(service_with_files()?.with_open_id(OpenIdClient::default()));
    let router = shortstop_api::router(service.clone())
        .merge(shortstop_dashboard::router(service.clone()))
        .merge(shortstop_forms::router(service));
    serve_router(router).await
}
