//! The pages that visitors see in place of a redirect.

use std::sync::LazyLock;

use askama::Template;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, RETRY_AFTER,
    X_CONTENT_TYPE_OPTIONS,
};
use http::{HeaderValue, StatusCode};
use sha2::{Digest, Sha256};
use shortstop_shared::code::Code;
use shortstop_shared::link::{Link, Status};

use crate::response::{NO_STORE, Response};

/// Colours, type and controls. The dashboard builds on it, so that both look alike.
pub const BASE_CSS: &str = include_str!("../assets/base.css");

/// Drops a second press, which would abandon the redirect that the first one spent a click on.
/// With a password, it sends the id by which this browser is known if others lock the link.
const ONCE_JS: &str = include_str!("../assets/once.js");

/// The style and script are inline, so that a page is one request. There is no `form-action`:
/// browsers apply it to the redirect that follows the form.
static POLICY: LazyLock<String> = LazyLock::new(|| {
    let [style, script] = [BASE_CSS, ONCE_JS].map(|text| BASE64_STANDARD.encode(Sha256::digest(text)));
    format!(
        "default-src 'none'; style-src 'sha256-{style}'; script-src 'sha256-{script}'; img-src data:; \
        base-uri 'none'; frame-ancestors 'none'"
    )
});

pub enum Page<'a> {
    /// Offers a member to make a link of `code`. It says the same whether or not that is issued.
    NotFound {
        code: Option<&'a Code>,
    },
    Blocked,
    Gone(Status),
    BadPath,
    WrongMethod,
    NotThroughProxy,
    Unavailable,
    /// Asks for the password, or for a press of the button. It never shows the destination.
    Gate {
        link: &'a Link,
        problem: Option<&'a str>,
    },
    Preview {
        link: &'a Link,
        short_url: &'a str,
        query: Option<&'a str>,
        has_ended: bool,
    },
    Reported,
    Refused(&'a str),
}

#[derive(Template)]
#[template(path = "visitor.html")]
struct Html<'a> {
    title: &'a str,
    text: &'a str,
    page: &'a Page<'a>,
}

impl Page<'_> {
    pub const NOT_FOUND: Self = Self::NotFound { code: None };

    fn summary(&self) -> (StatusCode, &str, &str) {
        let ask = "Ask whoever gave it to you for a new one.";
        match self {
            Self::NotFound { .. } => (
                StatusCode::NOT_FOUND,
                "There is no link here",
                "Check that it is typed exactly, capitals included. It may also be paused, or not open yet.",
            ),
            Self::Blocked => {
                (StatusCode::FORBIDDEN, "This address is blocked", "It was reported or found to be harmful.")
            }
            Self::Gone(Status::TakenDown) => {
                (StatusCode::GONE, "This link was taken down", "It was reported or found to be harmful.")
            }
            Self::Gone(Status::UsedUp) => (StatusCode::GONE, "This link is used up", ask),
            Self::Gone(Status::Deleted) => (StatusCode::GONE, "This link was deleted", ask),
            Self::Gone(_) => (StatusCode::GONE, "This link has expired", ask),
            Self::BadPath => (
                StatusCode::BAD_REQUEST,
                "This is not a short link",
                "The address has characters that no link has. Check that it was copied whole, with nothing added.",
            ),
            Self::WrongMethod => {
                (StatusCode::METHOD_NOT_ALLOWED, "Method not allowed", "Links are opened with GET.")
            }
            Self::NotThroughProxy => {
                (StatusCode::FORBIDDEN, "Wrong address", "Use this service through its public address.")
            }
            Self::Unavailable => (
                StatusCode::SERVICE_UNAVAILABLE,
                "Back in a moment",
                "This link cannot be looked up just now. Please try again shortly.",
            ),
            Self::Gate { link, .. } if link.password.is_some() => {
                (StatusCode::OK, "This link needs a password", "")
            }
            Self::Gate { .. } => (
                StatusCode::OK,
                "Open this link?",
                "It can be opened a limited number of times, and this uses one.",
            ),
            Self::Preview { .. } => (StatusCode::OK, "Where this link leads", ""),
            Self::Reported => {
                (StatusCode::OK, "Thank you", "Your report has gone to the people who run this service.")
            }
            Self::Refused(why) => (StatusCode::BAD_REQUEST, "That did not work", why),
        }
    }

    pub fn response(&self) -> Response {
        let (status, title, text) = self.summary();
        let mut response = Response::new(Html { title, text, page: self }.to_string().into());
        *response.status_mut() = status;
        let headers = response.headers_mut();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("text/html; charset=utf-8"));
        headers.insert(CACHE_CONTROL, NO_STORE);
        headers.insert(CONTENT_SECURITY_POLICY, HeaderValue::from_static(&POLICY));
        headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
        headers.insert(REFERRER_POLICY, HeaderValue::from_static("no-referrer"));
        if status == StatusCode::SERVICE_UNAVAILABLE {
            headers.insert(RETRY_AFTER, HeaderValue::from_static("5"));
        }
        response
    }
}
