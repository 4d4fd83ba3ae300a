//! Reading a request's body, within limits of size and time.

use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use shortstop_shared::error::{Error, ErrorCode, Result};

pub const MAX_BODY_BYTES: usize = 64 * 1024;
const BODY_TIME_LIMIT: Duration = Duration::from_secs(10);
/// A larger body gets this much longer to arrive.
const SLOWEST_BYTES_A_SECOND: usize = 32 * 1024;

/// Refuses a body over `limit` as soon as that is known.
pub async fn read_body(body: axum::body::Body, limit: usize) -> Result<Bytes> {
    let too_large =
        || Error::new(ErrorCode::TooLarge, format!("The body is over the limit of {limit} bytes."));
    if axum::body::HttpBody::size_hint(&body).lower() > limit as u64 {
        return Err(too_large());
    }
    let time_limit = BODY_TIME_LIMIT + Duration::from_secs((limit / SLOWEST_BYTES_A_SECOND) as u64);
    match tokio::time::timeout(time_limit, Limited::new(body, limit).collect()).await {
        Ok(Ok(collected)) => Ok(collected.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large()),
        Ok(Err(_)) => Err(Error::new(ErrorCode::InvalidBody, "The body was cut short.")),
        Err(_) => Err(Error::new(ErrorCode::Timeout, "The body took too long to arrive.")),
    }
}
