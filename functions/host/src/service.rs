//! For the functions that run use cases.

use axum::Router;
use http_body_util::BodyExt;
use shortstop_dynamodb::Timeouts;
use shortstop_service::Service;
use shortstop_service::settings::{Hosting, Settings};
use tower::ServiceExt;

use crate::{Error, required, serve_http, start, variable, visits_of};

pub fn service() -> Result<Service, Error> {
    let store = start(Timeouts::API)?;
    // These functions read links only to act on them, so they keep no copies.
    let service = Service::new(store.clone(), visits_of(store, 0), Settings::from_variables(variable)?);
    let access_logs = variable("SHORTSTOP_ACCESS_LOGS").is_none_or(|setting| setting == "enabled");
    let service = service.with_hosting(Hosting::Lambda { table: required("SHORTSTOP_TABLE")?, access_logs });
    #[cfg(feature = "web-risk")]
    let service = service.with_reputation(shortstop_web_risk::from_settings(
        variable("SHORTSTOP_WEB_RISK_KEY"),
        variable("SHORTSTOP_WEB_RISK_URL"),
    )?);
    Ok(service)
}

#[cfg(feature = "files")]
pub fn service_with_files() -> Result<Service, Error> {
    let buckets = shortstop_s3::S3Buckets::new(&crate::aws_config("S3")?);
    let memory_mib: u64 = required("AWS_LAMBDA_FUNCTION_MEMORY_SIZE")?.parse()?;
    Ok(service()?.with_files(shortstop_service::columns::FileSettings {
        buckets: Some(std::sync::Arc::new(buckets)),
        bucket: variable("SHORTSTOP_BUCKET"),
        cache_bytes: (memory_mib << 20) / 3,
    }))
}

pub async fn serve_router(router: Router) -> Result<(), Error> {
    let router = &router;
    serve_http(|mut request, viewer, body| async move {
        request.extensions.insert(viewer);
        let request = http::Request::from_parts(request, axum::body::Body::from(body));
        let (response, body) = router.clone().oneshot(request).await?.into_parts();
        Ok(http::Response::from_parts(response, body.collect().await?.to_bytes()))
    })
    .await
}
