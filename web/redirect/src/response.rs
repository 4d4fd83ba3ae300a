//! What a visitor is answered with.

use bytes::Bytes;
use http::HeaderValue;

pub type Response = http::Response<Bytes>;

pub const NO_STORE: HeaderValue = HeaderValue::from_static("no-store");
/// Without `stale-if-error`, CloudFront may answer an outage with an earlier redirect.
pub const NO_STORE_OR_STALE: HeaderValue = HeaderValue::from_static("no-store, stale-if-error=0");
