//! Reading a request's body, within limits of size and time.

use std::time::Duration;

use bytes::Bytes;
use http_body_util::BodyExt;
use shortstop_shared::error::{Error, ErrorCode, Result};

pub const MAX_BODY_BYTES: usize = 64 * 1024;
/// The most that any route takes. In base64 this fits Lambda's 6 MB.
pub const MAX_UPLOAD_BYTES: usize = 4 << 20;
const BODY_TIME_LIMIT: Duration = Duration::from_secs(10);
/// A larger body gets this much longer to arrive.
const SLOWEST_BYTES_A_SECOND: usize = 32 * 1024;

/// Refuses a body over `limit` as soon as that is known.
pub async fn read_body(mut body: axum::body::Body, limit: usize) -> Result<Bytes> {
    let too_large =
        || Error::new(ErrorCode::TooLarge, format!("The body is over the limit of {limit} bytes."));
    let declared = axum::body::HttpBody::size_hint(&body).lower();
    if declared > limit as u64 {
        return Err(too_large());
    }
    let time_limit = BODY_TIME_LIMIT + Duration::from_secs((limit / SLOWEST_BYTES_A_SECOND) as u64);
    // Each frame is copied and dropped, since even one of a byte keeps a connection's whole buffer.
    let read = async {
        let mut whole = Vec::with_capacity(declared as usize);
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|error| match error.into_inner().downcast::<Error>() {
                Ok(refusal) => *refusal,
                Err(_) => Error::new(ErrorCode::InvalidBody, "The body was cut short."),
            })?;
            let data = frame.into_data().unwrap_or_default();
            if whole.len() + data.len() > limit {
                return Err(too_large());
            }
            whole.extend(&data[..]);
        }
        Ok(whole.into())
    };
    let late = |_| Err(Error::new(ErrorCode::Timeout, "The body took too long to arrive."));
    tokio::time::timeout(time_limit, read).await.unwrap_or_else(late)
}
