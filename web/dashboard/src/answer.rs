//! What handlers answer with: a page, a redirect or a failure.

use askama::Template;
use axum::response::{Html, IntoResponse, Redirect, Response};
use http::StatusCode;
use http::header::RETRY_AFTER;
use shortstop_shared::Error;
use shortstop_shared::error::ErrorCode;
use shortstop_web::Problem;

pub type Answer<T = Response> = Result<T, Failure>;

pub enum Failure {
    /// Nobody is signed in. Holds the page to come back to.
    SignedOut(String),
    Refused(Box<Problem>),
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self::Refused(Box::new(problem))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Problem::from(error).into()
    }
}

#[derive(Template)]
#[template(path = "failure.html")]
struct FailurePage<'a> {
    problem: &'a Problem,
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        match self {
            Self::SignedOut(next) => {
                let next = if next == "/app" { "" } else { &next };
                Redirect::to(&address("/app/sign-in", [("next", next)])).into_response()
            }
            Self::Refused(problem) => {
                with_status(Html(FailurePage { problem: &problem }.to_string()).into_response(), &problem)
            }
        }
    }
}

pub fn with_status(mut response: Response, problem: &Problem) -> Response {
    *response.status_mut() = StatusCode::from_u16(problem.status).unwrap_or(StatusCode::BAD_REQUEST);
    response.headers_mut().extend(problem.retry_after.map(|seconds| (RETRY_AFTER, seconds.into())));
    response
}

pub fn page(template: &impl Template) -> Answer {
    Ok(Html(template.render().map_err(Error::internal)?).into_response())
}

pub fn go_to(address: &str) -> Answer {
    Ok(Redirect::to(address).into_response())
}

/// `path` with a query of the pairs that have a value.
pub fn address<'a>(path: &str, pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let given = pairs.into_iter().filter(|(_, value)| !value.is_empty());
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish();
    if query.is_empty() { path.to_owned() } else { format!("{path}?{query}") }
}

pub fn unknown_action() -> Failure {
    Error::new(ErrorCode::UnknownAction, "This page has no such action.").into()
}

pub async fn no_page() -> Failure {
    Error::not_found("The dashboard has no page at this address.").into()
}

pub async fn wrong_method(method: http::Method) -> Failure {
    let detail = format!("This address does not take {method}.");
    Error::new(ErrorCode::WrongMethod, detail).into()
}
