//! The parts of a request, each refused with a problem that names the cause.

use axum::extract::{FromRequest, FromRequestParts, Path, Query, Request};
use http::request::Parts;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use shortstop_service::links::{LinkName, MAX_BATCH_ROWS};
use shortstop_shared::Error;
use shortstop_shared::error::ErrorCode;
use shortstop_web::{MAX_BODY_BYTES, Problem, read_body};

use crate::route::Answer;

pub const MAX_BATCH_BYTES: usize = 2 * 1024 * 1024;

/// Parsed, each can take 40 times its size.
const MAX_JSON_VALUES: usize = 200_000;

/// Near enough: the commas and opening brackets outside strings.
fn count_values(json: &[u8]) -> usize {
    let (mut count, mut is_in_string, mut bytes) = (0, false, json.iter());
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => is_in_string = !is_in_string,
            b',' | b'{' | b'[' if !is_in_string => count += 1,
            _ => {}
        }
    }
    count
}

fn parse_object<T: DeserializeOwned>(json: &[u8]) -> Result<T, Error> {
    let json = json.trim_prefix("\u{feff}".as_bytes());
    // Serde would take an array for a struct's fields in order.
    if !json.trim_ascii_start().starts_with(b"{") {
        return Err(Error::new(
            ErrorCode::InvalidBody,
            "Expected a JSON object, such as {\"url\": \"https://example.com\"}.",
        ));
    }
    if json.len() > MAX_JSON_VALUES && count_values(json) > MAX_JSON_VALUES {
        return Err(Error::new(ErrorCode::TooLarge, format!("A body holds up to {MAX_JSON_VALUES} values.")));
    }
    serde_json::from_slice(json).map_err(|plain| {
        // Tracking the path is slow, so it is done only to explain a failure.
        let tracked =
            serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_slice(json));
        let cause = tracked.err().map_or_else(|| plain.to_string(), |error| error.to_string());
        Error::new(ErrorCode::InvalidBody, format!("{}.", &cause[..cause.floor_char_boundary(400)]))
    })
}

/// One by one, so that a bad row stops no other.
pub fn parse_rows<T: DeserializeOwned>(rows: &[Box<RawValue>]) -> Vec<Result<T, Error>> {
    // One past the limit is enough for the batch to be refused.
    rows.iter().take(MAX_BATCH_ROWS + 1).map(|row| parse_object(row.get().as_bytes())).collect()
}

/// A JSON object. The content type is not checked, so that `curl -d` works as it is.
pub struct Body<T, const LIMIT: usize = MAX_BODY_BYTES>(pub T);

impl<S: Sync, T: DeserializeOwned, const LIMIT: usize> FromRequest<S> for Body<T, LIMIT> {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Answer<Self> {
        Ok(Self(parse_object(&read_body(request.into_body(), LIMIT).await?)?))
    }
}

/// A JSON object that may be left out.
pub struct OptionalBody<T>(pub T);

impl<S: Sync, T: DeserializeOwned + Default> FromRequest<S> for OptionalBody<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Answer<Self> {
        match read_body(request.into_body(), MAX_BODY_BYTES).await?.trim_ascii() {
            b"" | b"null" => Ok(Self(T::default())),
            json => Ok(Self(parse_object(json)?)),
        }
    }
}

pub struct Params<T>(pub T);

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Params<T> {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Answer<Self> {
        let query = Query::try_from_uri(&request.uri)
            .map_err(|error| Error::new(ErrorCode::InvalidQuery, error.body_text()))?;
        Ok(Self(query.0))
    }
}

/// A route's path parameter, or a tuple of them, decoded.
pub struct Segment<T = String>(pub T);

impl<S: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<S> for Segment<T> {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, state: &S) -> Answer<Self> {
        let path = Path::from_request_parts(request, state).await;
        Ok(Self(path.map_err(|_| Error::new(ErrorCode::InvalidPath, "The path is not UTF-8."))?.0))
    }
}

#[derive(Deserialize, utoipa::IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct InDomain {
    /// A registered host. The default domain if absent.
    pub domain: Option<String>,
}

pub fn link_name<'a>(code: &'a str, domain: &'a Option<String>) -> LinkName<'a> {
    LinkName { code, domain: domain.as_deref().filter(|host| !host.is_empty()) }
}

pub struct IdempotencyKey(pub Option<String>);

impl<S: Sync> FromRequestParts<S> for IdempotencyKey {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Answer<Self> {
        let key =
            request.headers.get("idempotency-key").map(|key| key.to_str().map(str::to_owned)).transpose();
        Ok(Self(key.map_err(|_| {
            Error::new(ErrorCode::InvalidIdempotencyKey, "An idempotency key is ASCII text.")
        })?))
    }
}
