//! Requests by what they can cost. Each kind has a queue of its own, so a flood of one keeps out no other.

use http::Method;
use http::request::Parts;
use shortstop_service::queue::WorkQueue;
use shortstop_web::MAX_BODY_BYTES;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    /// A visitor's password, button or report. These run beside the visits.
    Form,
    SignIn,
    /// One link or record at a time.
    Small,
    /// Lists, searches, statistics and the dashboard's pages, which can read megabytes.
    Large,
    Upload,
}

const UPLOADS: [&str; 5] =
    ["/api/v1/batch", "/api/v1/bulk", "/api/v1/import", "/api/v1/blocklist", "/app/transfer/"];
const LARGE_CHANGES: [&str; 2] = ["/api/v1/tags/", "/api/v1/jobs/"];
const SMALL_READS: [&str; 4] = ["/api/health", "/api/metrics", "/api/v1/me", "/app/assets/"];

fn is_under(path: &str, prefix: &str) -> bool {
    path.len() > prefix.len() && path.starts_with(prefix)
}

fn is_dashboard(path: &str) -> bool {
    path == "/app" || is_under(path, "/app/")
}

/// Whether the router answers it, as API Gateway decides on AWS.
pub fn is_routed(request: &Parts) -> bool {
    let path = request.uri.path();
    is_dashboard(path) || is_under(path, "/api/") || (request.method == Method::POST && path != "/")
}

impl Lane {
    pub const ALL: [Self; 5] = [Self::Form, Self::SignIn, Self::Small, Self::Large, Self::Upload];

    /// A route that is not named here counts as large, unless it is one of the API's changes.
    pub fn of(request: &Parts, declared_bytes: Option<u64>) -> Self {
        let (path, is_read) = (request.uri.path(), request.method.is_safe());
        let is_among = |prefixes: &[&str]| prefixes.iter().any(|prefix| path.starts_with(prefix));
        let is_api = is_under(path, "/api/");
        let is_one_link = path.strip_prefix("/api/v1/links/").is_some_and(|code| !code.contains('/'));
        // Some of the dashboard's forms may be long.
        let may_be_long = !is_api && declared_bytes.is_none_or(|bytes| bytes > MAX_BODY_BYTES as u64);
        if !is_api && !is_dashboard(path) {
            Self::Form
        } else if (!is_read && is_among(&["/app/sign-in", "/app/welcome"]))
            || (is_read && is_among(&["/app/sso"]))
        {
            Self::SignIn
        } else if !is_read && (is_among(&UPLOADS) || may_be_long) {
            Self::Upload
        } else if (is_api && !is_read && !is_among(&LARGE_CHANGES)) || is_one_link || is_among(&SMALL_READS) {
            Self::Small
        } else {
            Self::Large
        }
    }

    pub fn queue(self) -> WorkQueue {
        match self {
            Self::Form => WorkQueue::new(1_024, 0),
            Self::SignIn => WorkQueue::new(512, 0),
            Self::Small => WorkQueue::new(256, 256),
            Self::Large => WorkQueue::new(8, 128),
            Self::Upload => WorkQueue::new(4, 16),
        }
    }
}
