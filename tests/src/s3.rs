//! Stands in for S3: whole objects in, and any range of one out.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, State};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use bytes::Bytes;
use http::{HeaderMap, Method, StatusCode};
use parking_lot::Mutex;

use crate::Mock;

#[derive(Clone, Debug, serde::Serialize)]
pub struct Request {
    /// The access key, which for a function is its name.
    pub caller: String,
    /// As a policy names it.
    pub action: &'static str,
    pub bytes: usize,
}

#[derive(Default)]
pub struct Contents {
    /// By `BUCKET/KEY`.
    pub objects: BTreeMap<String, Bytes>,
    pub requests: Vec<Request>,
    pub denies_access: bool,
}

pub struct S3 {
    pub contents: Arc<Mutex<Contents>>,
    pub server: Mock,
}

impl S3 {
    pub async fn start() -> Self {
        let contents = Arc::<Mutex<Contents>>::default();
        let server =
            Mock::start(Router::new().route("/{*name}", any(answer)).with_state(contents.clone())).await;
        Self { contents, server }
    }
}

fn error(status: StatusCode, code: &str) -> Response {
    (status, format!("<Error><Code>{code}</Code></Error>")).into_response()
}

async fn answer(
    State(contents): State<Arc<Mutex<Contents>>>,
    Path(name): Path<String>,
    method: Method,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let header = |name: &str| headers.get(name).map(|value| value.to_str().unwrap());
    let caller = header("authorization").unwrap().split(['=', '/']).nth(1).unwrap().to_owned();
    let contents = &mut *contents.lock();
    if contents.denies_access {
        return error(StatusCode::FORBIDDEN, "AccessDenied");
    }
    let mut log = |action, bytes| contents.requests.push(Request { caller: caller.clone(), action, bytes });
    match method {
        Method::PUT => {
            log("s3:PutObject", body.len());
            contents.objects.insert(name, body);
            StatusCode::OK.into_response()
        }
        Method::DELETE => {
            log("s3:DeleteObject", 0);
            contents.objects.remove(&name);
            StatusCode::NO_CONTENT.into_response()
        }
        _ => {
            let range =
                header("range").map(|range| range.strip_prefix("bytes=").unwrap().split_once('-').unwrap());
            let part = contents.objects.get(&name).map(|object| match range {
                Some((first, last)) => {
                    object.slice(first.parse().unwrap()..object.len().min(last.parse::<usize>().unwrap() + 1))
                }
                None => object.clone(),
            });
            log("s3:GetObject", part.as_ref().map_or_default(Bytes::len));
            let status = if range.is_some() { StatusCode::PARTIAL_CONTENT } else { StatusCode::OK };
            part.map_or_else(
                || error(StatusCode::NOT_FOUND, "NoSuchKey"),
                |part| (status, part).into_response(),
            )
        }
    }
}
