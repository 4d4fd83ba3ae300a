//! Declining what a browser fetches ahead of a visit, so that the visit itself is the click.
//! The template's `ViewerRequestFunction` does the same in front of CloudFront's cache.

use http::header::{CACHE_CONTROL, CONTENT_TYPE};
use http::request::Parts;
use http::{HeaderName, HeaderValue, StatusCode};

use crate::response::{NO_STORE, Response};

/// "Purpose Declined", from an IETF draft. Browsers drop a prefetch that ends outside 2xx, and the
/// customary 503 would look like an outage.
pub const PURPOSE_DECLINED: StatusCode = match StatusCode::from_u16(419) {
    Ok(status) => status,
    Err(_) => unreachable!(),
};

/// A way on, should a client show the answer after all.
const BODY: &str = r#"<!doctype html><title>Open link</title><a href="">Open link</a>"#;

pub fn is_prefetch(request: &Parts) -> bool {
    // One pass over a request's few headers costs less than four look-ups.
    let says_so = |(name, value): (&HeaderName, &HeaderValue)| {
        matches!(name.as_str(), "sec-purpose" | "purpose" | "x-purpose" | "x-moz")
            && [&b"prefetch"[..], b"preview"].iter().any(|word| value.as_bytes().starts_with(word))
    };
    request.headers.iter().any(says_so)
        && !["/api/", "/app/"].iter().any(|own| request.uri.path().starts_with(own))
}

pub fn declined() -> Response {
    let mut response = Response::new(BODY.into());
    *response.status_mut() = PURPOSE_DECLINED;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("text/html; charset=utf-8"));
    response.headers_mut().insert(CACHE_CONTROL, NO_STORE);
    response
}
