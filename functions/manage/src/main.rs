//! The rest of the API, the dashboard, and the forms that visitors post.

use shortstop_lambda::{Error, serve_router, service};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let service = service()?;
    let router = shortstop_api::router(service.clone())
        .merge(shortstop_dashboard::router(service.clone()))
        .merge(shortstop_forms::router(service));
    serve_router(router).await
}
