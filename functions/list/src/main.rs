//! Lists and searches links.

use shortstop_lambda::{Error, serve_router, service};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    serve_router(shortstop_api::list_router(service()?.into())).await
}
