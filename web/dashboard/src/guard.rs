//! What holds for every request: no form from another site, and strict headers on the answer.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, HOST, ORIGIN, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use http::request::Parts;
use http::{HeaderName, HeaderValue};
use shortstop_redirect::header_text;
use shortstop_service::Service;
use shortstop_shared::Error;
use shortstop_shared::error::ErrorCode;

use crate::answer::Failure;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";
const FETCH_SITE: HeaderName = HeaderName::from_static("sec-fetch-site");

pub async fn protect(State(service): State<Arc<Service>>, request: Request, next: Next) -> Response {
    let (request, body) = request.into_parts();
    let mut response = if request.method.is_safe() || is_from_here(&service, &request).await {
        next.run(Request::from_parts(request, body)).await
    } else {
        let detail = "This form was sent from another site, so nothing was done.";
        Failure::from(Error::new(ErrorCode::CrossSite, detail)).into_response()
    };
    let headers = response.headers_mut();
    headers.entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    headers.insert(CONTENT_SECURITY_POLICY, HeaderValue::from_static(POLICY));
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    // With `no-referrer`, browsers would send our own forms with `Origin: null`.
    headers.insert(REFERRER_POLICY, HeaderValue::from_static("same-origin"));
    response
}

/// Browsers send `Sec-Fetch-ClickSite` over HTTPS, and `Origin` with every POST. With neither, it is no browser.
async fn is_from_here(service: &Service, request: &Parts) -> bool {
    match (header_text(request, &FETCH_SITE), header_text(request, &ORIGIN)) {
        ("same-origin" | "none", _) | ("", "") => true,
        ("", origin) => {
            let host = header_text(request, &HOST);
            origin.split_once("://").is_some_and(|(_, from)| from.eq_ignore_ascii_case(host))
                // A proxy may have replaced the host.
                || service.base_url().await.is_ok_and(|base| base == origin)
        }
        _ => false,
    }
}
