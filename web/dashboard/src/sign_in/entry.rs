//! What every way in shares: who is at the door, their cookies, and where they were going.

use axum::response::{AppendHeaders, IntoResponse, Response};
use http::header::USER_AGENT;
use http::request::Parts;
use shortstop_redirect::{Viewer, header_text};
use shortstop_service::Service;
use shortstop_service::abuse::Guesser;
use shortstop_service::secret::{Secret, random_text};
use shortstop_service::sign_in::{Entrant, SESSION_LENGTH};
use shortstop_shared::clock::days;

use crate::answer::Answer;
use crate::cookies;
use crate::form::Form;

const BROWSER_ID_LENGTH: usize = 24;

/// A browser without an id is given one, which it gets with its sign-in.
pub fn entrant(request: &Parts) -> Entrant {
    let known = Some(cookies::read(request, cookies::BROWSER))
        .filter(|id| id.len() == BROWSER_ID_LENGTH && id.bytes().all(|byte| byte.is_ascii_alphanumeric()));
    let guesser = Guesser {
        network: request.extensions.get::<Viewer>().map_or_default(Viewer::network),
        browser: known.map_or_else(|| random_text(BROWSER_ID_LENGTH), str::to_owned),
    };
    Entrant { guesser, user_agent: header_text(request, &USER_AGENT).chars().take(512).collect() }
}

/// Where to go once signed in: only ever a page of the dashboard.
pub fn page_or_home(next: &str) -> &str {
    let path = next.split('?').next().unwrap_or_default();
    let stays_inside = !path.contains("/.") && !path.contains('\\') && !path.to_lowercase().contains("/%2e");
    let is_page = path == "/app" || path.starts_with("/app/") && path != "/app/sign-out";
    if is_page && stays_inside && next.bytes().all(|byte| byte.is_ascii_graphic()) { next } else { "/app" }
}

pub fn next_page(request: &Parts) -> String {
    page_or_home(Form::of_query(request).get("next")).to_owned()
}

/// `answer`, with `token` in the cookie called `name`, and the browser's id.
pub async fn with_cookies(
    service: &Service,
    (request, entrant): (&Parts, &Entrant),
    (name, token): (&str, &Secret),
    answer: Response,
) -> Answer {
    let [token] = cookies::set(service, request, (name, token.expose()), SESSION_LENGTH).await?;
    let [browser] =
        cookies::set(service, request, (cookies::BROWSER, &entrant.guesser.browser), days(365)).await?;
    Ok((AppendHeaders([token, browser]), answer).into_response())
}
