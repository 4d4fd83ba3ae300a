//! Requests to the API: authorised, retried where that is safe, and followed across pages.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};
use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_TYPE, LOCATION, RETRY_AFTER};
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use shortstop_service::accounts::WORKSPACE_HEADER;
use shortstop_service::destination::is_local;
use shortstop_service::paging::MAX_LIMIT;
use shortstop_service::secret::{Secret, random_text};
use shortstop_shared::error::quoted;
use url::Url;

use super::exit::{Exit, Failure};
use super::remarks::say;
use super::retry::{Backoff, RetryPolicy};
use crate::client::problem::Problem;

/// Under the API's 2 MB, and under the 1 MB that nginx allows unless told otherwise.
pub const MAX_UPLOAD_BYTES: usize = 900_000;

pub fn http_for(server: &Url) -> reqwest::ClientBuilder {
    let mut http = shortstop_http_client::builder()
        .user_agent(concat!("shortstop/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(10))
        .timeout(Duration::from_secs(60));
    if is_local(server) {
        http = http.no_proxy();
    }
    if server.scheme() == "http" {
        // Loading the system's roots takes longer than a request, and fails where there are none.
        http = http.tls_certs_only([]);
    }
    http
}

#[derive(Clone)]
pub struct Api {
    http: reqwest::Client,
    pub server: Url,
    /// What requests are for, unless it is the key's own.
    pub workspace: Option<String>,
    /// Sent with every request.
    headers: HeaderMap,
    retry_policy: RetryPolicy,
    /// Until then, a refused connection is a wrong address rather than a restart.
    has_answered: Arc<AtomicBool>,
}

impl Api {
    pub fn new(server: Url, key: &Secret) -> Result<Self> {
        let mut bearer = HeaderValue::try_from(format!("Bearer {}", key.expose())).map_err(|_| {
            Exit::NotAllowed.because("The key holds a line break or another control character.")
        })?;
        bearer.set_sensitive(true);
        let http = http_for(&server).default_headers(HeaderMap::from_iter([(AUTHORIZATION, bearer)]));
        Ok(Self {
            http: http.build()?,
            server,
            workspace: None,
            headers: HeaderMap::new(),
            retry_policy: RetryPolicy::BRIEF,
            has_answered: Arc::default(),
        })
    }

    /// For long work that nobody watches.
    pub fn with_long_retries(&self) -> Self {
        Self { retry_policy: RetryPolicy::LONG, ..self.clone() }
    }

    pub fn with_header(&self, name: HeaderName, value: HeaderValue) -> Self {
        let mut api = self.clone();
        api.headers.insert(name, value);
        api
    }

    /// `path` is below `/api/v1`. Each segment is escaped.
    pub fn request(&self, method: Method, path: &[&str]) -> Request {
        let mut url = self.server.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.clear().extend(["api", "v1"]).extend(path);
        }
        Request {
            api: self.clone(),
            is_repeatable: method != Method::POST,
            method,
            url,
            body: None,
            idempotency_key: None,
            bad_segment: path.iter().find(|segment| ["", ".", ".."].contains(segment)).map(|bad| quoted(bad)),
        }
    }

    pub fn get(&self, path: &[&str]) -> Request {
        self.request(Method::GET, path)
    }

    pub fn post(&self, path: &[&str], body: &Value) -> Request {
        self.request(Method::POST, path).body(body.to_string())
    }

    pub fn patch(&self, path: &[&str], body: &Value) -> Request {
        self.request(Method::PATCH, path).body(body.to_string())
    }

    pub fn put(&self, path: &[&str], body: &Value) -> Request {
        self.request(Method::PUT, path).body(body.to_string())
    }

    pub fn delete(&self, path: &[&str]) -> Request {
        self.request(Method::DELETE, path)
    }
}

#[derive(Clone)]
pub struct Request {
    api: Api,
    method: Method,
    url: Url,
    body: Option<Bytes>,
    idempotency_key: Option<String>,
    is_repeatable: bool,
    /// One that a URL cannot hold, so that the request would reach another route.
    bad_segment: Option<String>,
}

impl Request {
    pub fn query(mut self, name: &str, value: Option<impl AsRef<str>>) -> Self {
        if let Some(value) = value {
            self.url.query_pairs_mut().append_pair(name, value.as_ref());
        }
        self
    }

    pub fn header(self, name: HeaderName, value: HeaderValue) -> Self {
        Self { api: self.api.with_header(name, value), ..self }
    }

    /// A whole query, left as a browser leaves one.
    pub fn raw_query(mut self, query: &str) -> Self {
        self.url.set_query(Some(query));
        self
    }

    pub fn body(self, json: impl Into<Bytes>) -> Self {
        Self { body: Some(json.into()), ..self }
    }

    /// Marks a POST that does no harm if it arrives twice.
    pub fn repeatable(self) -> Self {
        Self { is_repeatable: true, ..self }
    }

    /// Marks a request that begins a job. Sent again, it would hide the first job, which is the one to undo.
    pub fn unrepeatable(self) -> Self {
        Self { is_repeatable: false, ..self }
    }

    /// Makes a create safe to send again.
    pub fn with_idempotency_key(self) -> Self {
        Self { idempotency_key: Some(random_text(32)), ..self.repeatable() }
    }

    pub async fn bytes(&self) -> Result<Bytes, Failure> {
        Ok(self.page_of_bytes().await?.0)
    }

    /// With the cursor of the next page, if a header gives one.
    pub async fn page_of_bytes(&self) -> Result<(Bytes, Option<String>), Failure> {
        if let Some(segment) = &self.bad_segment {
            return Err(Exit::Usage.because(format!("{segment} is not a name or an id.")));
        }
        let mut backoff = Backoff::new(self.api.retry_policy);
        loop {
            let (problem, may_retry) = match self.attempt().await {
                Ok(Ok(page)) => return Ok(page),
                Ok(Err(problem)) => {
                    let may_retry = problem.is_transient() && (self.is_repeatable || problem.status == 429);
                    (problem, may_retry)
                }
                Err(error) => {
                    let has_answered = self.api.has_answered.load(Ordering::Relaxed);
                    let may_retry = if error.is_connect() { has_answered } else { self.is_repeatable };
                    let (error, server) = (anyhow::Error::from(error), &self.api.server);
                    let detail = format!("No answer from {server}: {}.", error.root_cause());
                    (Problem::foreign(StatusCode::SERVICE_UNAVAILABLE, detail), may_retry)
                }
            };
            if !may_retry {
                return Err(problem.into());
            }
            backoff.wait(problem).await?;
        }
    }

    async fn attempt(&self) -> reqwest::Result<Result<(Bytes, Option<String>), Problem>> {
        let mut request =
            self.api.http.request(self.method.clone(), self.url.clone()).headers(self.api.headers.clone());
        if let Some(workspace) = &self.api.workspace {
            request = request
                .header(WORKSPACE_HEADER, utf8_percent_encode(workspace, NON_ALPHANUMERIC).to_string());
        }
        if let Some(body) = &self.body {
            request = request.header(CONTENT_TYPE, "application/json").body(body.clone());
        }
        if let Some(key) = &self.idempotency_key {
            request = request.header("idempotency-key", key);
        }
        let response = request.send().await?;
        self.api.has_answered.store(true, Ordering::Relaxed);
        let header = |name| Some(response.headers().get(name)?.to_str().ok()?.to_owned());
        let (status, retry_after, location) = (response.status(), header(RETRY_AFTER), header(LOCATION));
        let next_cursor = header(HeaderName::from_static("next-cursor"));
        let body = response.bytes().await?;
        if status.is_success() {
            return Ok(Ok((body, next_cursor)));
        }
        // A proxy or a gateway may have answered in the API's place.
        let mut problem = serde_json::from_slice(&body).unwrap_or_else(|_| {
            let onward = location.map_or_default(|to| format!(", pointing to {}", quoted(&to)));
            Problem::foreign(status, format!("{} answered {status}{onward}.", self.api.server))
        });
        problem.retry_after = retry_after.as_deref().and_then(seconds_to_wait).or(problem.retry_after);
        Ok(Err(problem))
    }

    pub async fn json<T: DeserializeOwned>(&self) -> Result<T> {
        let server = &self.api.server;
        serde_json::from_slice(&self.bytes().await?)
            .with_context(|| format!("{server} does not answer as Shortstop does"))
    }

    /// Walks a list, for up to `limit` items.
    pub fn pages(self, limit: Option<usize>) -> Pages {
        Pages {
            request: self,
            left: limit.unwrap_or(usize::MAX),
            cursor: Some(String::new()),
            damaged: 0,
            total: None,
        }
    }
}

/// `Retry-After` holds seconds or a date.
fn seconds_to_wait(header: &str) -> Option<u64> {
    header.parse().ok().or_else(|| {
        let until = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(header).ok()?;
        (until.as_second() - jiff::Timestamp::now().as_second()).try_into().ok()
    })
}

#[derive(Deserialize)]
struct Page<T> {
    #[serde(
        alias = "links",
        alias = "history",
        alias = "keys",
        alias = "accounts",
        alias = "entries",
        alias = "reports",
        alias = "tags",
        alias = "jobs",
        alias = "failures",
        alias = "workspaces"
    )]
    items: Vec<T>,
    next_cursor: Option<String>,
    total: Option<u64>,
    #[serde(default)]
    damaged: Vec<String>,
}

pub struct Pages {
    request: Request,
    left: usize,
    /// Empty at the start, and `None` at the end. A page can be short or empty without being the last.
    cursor: Option<String>,
    damaged: usize,
    /// The items of every page, if the list counts them.
    pub total: Option<u64>,
}

impl Pages {
    pub async fn next<T: DeserializeOwned>(&mut self) -> Result<Option<Vec<T>>> {
        let Some(cursor) = self.cursor.as_ref().filter(|_| self.left > 0) else { return Ok(None) };
        let request = self.request.clone().query("limit", Some(self.left.min(MAX_LIMIT).to_string()));
        let page: Page<T> =
            request.query("cursor", Some(cursor).filter(|text| !text.is_empty())).json().await?;
        (self.left, self.cursor) = (self.left.saturating_sub(page.items.len()), page.next_cursor);
        self.total = page.total;
        self.damaged += page.damaged.len();
        for name in &page.damaged {
            say(format_args!("{} is left out: its stored record is damaged.", quoted(name)));
        }
        Ok(Some(page.items))
    }

    /// Fails if the walk passed over anything, so that a script does not take it for whole.
    pub fn require_whole(&self) -> Result<()> {
        match self.damaged {
            0 => Ok(()),
            count => Err(Exit::SomeRowsFailed.because(format!("Damaged records left out: {count}.")).into()),
        }
    }

    /// Whether the limit stopped the walk before the list's end.
    pub fn is_cut_short(&self) -> bool {
        self.cursor.is_some()
    }
}
