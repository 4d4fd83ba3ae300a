//! Creates links: one, a batch, or an import.

use shortstop_lambda::{Error, serve_router, service_with_files};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    serve_router(shortstop_api::create_router(service_with_files()?.into())).await
}
