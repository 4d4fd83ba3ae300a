//! Lists and searches links.

use shortstop_lambda::{Error, serve_router, service_with_files};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    serve_router(shortstop_api::list_router(service_with_files()?.into())).await
}
