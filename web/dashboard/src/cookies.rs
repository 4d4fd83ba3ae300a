//! The cookies: the sign-in and the steps towards it, the browser's id, and the viewer's time zone.

use std::sync::Arc;

use axum::extract::State;
use axum::response::IntoResponse;
use http::header::{COOKIE, ORIGIN, SET_COOKIE};
use http::request::Parts;
use http::{HeaderName, StatusCode};
use jiff::SignedDuration;
use jiff::tz::TimeZone;
use shortstop_redirect::header_text;
use shortstop_service::Service;
use shortstop_shared::clock::days;

use crate::answer::Answer;
use crate::form::Form;

pub const SESSION: &str = "shortstop_session";
/// Outlasts the sign-in, so that others' wrong guesses do not lock this browser out.
pub const BROWSER: &str = "shortstop_browser";
/// Between a right password and its second factor.
pub const CHALLENGE: &str = "shortstop_challenge";
/// While the browser is at the provider of single sign-on.
pub const SIGN_ON: &str = "shortstop_sign_on";
const ZONE: &str = "shortstop_zone";

/// Empty if absent.
pub fn read<'a>(request: &'a Parts, name: &str) -> &'a str {
    // Split as bytes: another program's cookie on this host need not be text.
    let headers = request.headers.get_all(COOKIE).iter();
    headers
        .flat_map(|header| header.as_bytes().split(|byte| *byte == b';'))
        .find_map(|pair| str::from_utf8(pair).ok()?.trim().strip_prefix(name)?.strip_prefix('='))
        .unwrap_or_default()
}

/// TLS may end in front of us, so the scheme is the one that the browser names, or else the base URL's.
pub async fn set(
    service: &Service,
    request: &Parts,
    (name, value): (&str, &str),
    life: SignedDuration,
) -> Answer<[(HeaderName, String); 1]> {
    let is_https = match header_text(request, &ORIGIN) {
        origin if origin.starts_with("http") => origin.starts_with("https:"),
        _ => service.base_url().await?.starts_with("https:"),
    };
    let (secure, seconds) = (if is_https { "; Secure" } else { "" }, life.as_secs());
    Ok([(
        SET_COOKIE,
        format!("{name}={value}; Path=/app; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}"),
    )])
}

pub fn zone(request: &Parts) -> TimeZone {
    TimeZone::get(read(request, ZONE)).unwrap_or(TimeZone::UTC)
}

/// The page's script calls this when the browser's zone is not the one that the page was drawn in.
pub async fn set_zone(State(service): State<Arc<Service>>, request: Parts) -> Answer {
    let zone = TimeZone::get(Form::of_query(&request).get("name")).unwrap_or(TimeZone::UTC);
    let cookie = set(&service, &request, (ZONE, zone.iana_name().unwrap_or("UTC")), days(365)).await?;
    Ok((StatusCode::NO_CONTENT, cookie).into_response())
}
