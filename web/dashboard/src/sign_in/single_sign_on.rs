//! The trip to the provider of single sign-on, and back.

use std::sync::Arc;

use axum::extract::{FromRequestParts, State};
use axum::response::{AppendHeaders, IntoResponse};
use http::request::Parts;
use jiff::SignedDuration;
use shortstop_service::Service;
use shortstop_service::secret::{Secret, random_text};
use shortstop_service::sign_in::SignOn;
use shortstop_shared::Error;
use shortstop_shared::error::ErrorCode;

use super::entry::{entrant, next_page, page_or_home, with_cookies};
use super::password::sign_in_page;
use crate::answer::{Answer, address, go_to};
use crate::cookies;
use crate::form::Form;
use crate::session::Session;

const TIME_AT_THE_PROVIDER: SignedDuration = SignedDuration::from_mins(15);

/// A link and not a form, since the content policy lets no form end at another site. With `join`, which holds
/// the form token, the identity is joined to the signed-in account.
pub async fn begin(State(service): State<Arc<Service>>, mut request: Parts) -> Answer {
    let session = match Form::of_query(&request).optional("join") {
        Some(token) => {
            let session = Session::from_request_parts(&mut request, &service).await?;
            session.check_form_token(&token).map(|()| Some(session))?
        }
        None => None,
    };
    let (seed, joining) = (&Secret::from(random_text(32)), session.as_ref().map(|session| &session.caller));
    let provider = service.begin_sign_on(&SignOn { seed, joining }).await?;
    let trip =
        [("seed", seed.expose()), ("next", &next_page(&request)), ("join", joining.map_or("", |_| "true"))];
    let cookie =
        cookies::set(&service, &request, (cookies::SIGN_ON, &address("", trip)[1..]), TIME_AT_THE_PROVIDER)
            .await?;
    Ok((cookie, go_to(&provider)).into_response())
}

/// Anyone can write this address, so of the provider's error only its code is shown.
fn declined(query: &Form) -> Option<Error> {
    let code = query.optional("error")?;
    let is_code = code.len() <= 40 && code.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
    let detail = format!("The provider did not sign you in ({}).", if is_code { &code } else { "an error" });
    Some(Error::new(ErrorCode::SignOnRefused, detail))
}

pub async fn finish(State(service): State<Arc<Service>>, mut request: Parts) -> Answer {
    let (trip, query) =
        (Form::parse(cookies::read(&request, cookies::SIGN_ON).as_bytes()), Form::of_query(&request));
    let session = match trip.has("join") {
        true => Some(Session::from_request_parts(&mut request, &service).await?),
        false => None,
    };
    let (seed, joining) = (&trip.get("seed").into(), session.as_ref().map(|session| &session.caller));
    let (entrant, next) = (&entrant(&request), page_or_home(trip.get("next")));
    let outcome = match declined(&query) {
        Some(error) => Err(error),
        None => {
            service
                .finish_sign_on(&SignOn { seed, joining }, (query.get("state"), query.get("code")), entrant)
                .await
        }
    };
    let answer = match (outcome, joining) {
        (Ok(token), _) => {
            with_cookies(&service, (&request, entrant), (cookies::SESSION, &token), go_to(next)?).await?
        }
        (Err(error), Some(_)) => return Err(error.into()),
        (Err(error), None) => sign_in_page(&service, next, &Form::default().refused(error)).await?,
    };
    let spent = cookies::set(&service, &request, (cookies::SIGN_ON, ""), SignedDuration::ZERO).await?;
    Ok((AppendHeaders(spent), answer).into_response())
}
