//! Asking for an authenticator's code, and setting one up.

use std::sync::Arc;

use askama::Template;
use axum::body::Body;
use axum::extract::State;
use http::request::Parts;
use shortstop_service::Service;
use shortstop_service::accounts::Account;
use shortstop_service::secret::Secret;
use shortstop_service::sign_in::{EnrolmentRequest, RecoveryCodes};
use shortstop_web::{MAX_BODY_BYTES, qr};

use super::entry::{entrant, next_page, with_cookies};
use crate::answer::{Answer, Failure, go_to, page};
use crate::cookies;
use crate::form::Form;
use crate::session::{Posted, Session};

/// What an authenticator is given.
struct Offer {
    secret: String,
    svg: String,
}

#[derive(Template)]
#[template(path = "sign_in/challenge.html")]
struct ChallengePage<'a> {
    form: &'a Form,
    /// For an account that must set one up.
    offer: Option<Offer>,
}

#[derive(Template)]
#[template(path = "sign_in/enrolment.html")]
struct EnrolmentPage<'a> {
    session: &'a Session,
    form: &'a Form,
    offer: Offer,
}

#[derive(Template)]
#[template(path = "sign_in/recovery_codes.html")]
struct RecoveryCodesPage<'a> {
    codes: RecoveryCodes,
    next: &'a str,
}

/// After a refusal it is the same again, since it may be in the authenticator already.
async fn offer(service: &Service, account: &Account, form: &Form) -> Answer<Offer> {
    let enrolment = service.enrolment(account, form.optional("secret").map(Into::into)).await?;
    let drawing = String::from_utf8_lossy(&qr::draw(&enrolment.uri, qr::Format::Svg, None)?).into_owned();
    let svg = drawing[drawing.find("<svg").unwrap_or_default()..].to_owned();
    Ok(Offer { secret: enrolment.secret, svg })
}

fn challenge(request: &Parts) -> Secret {
    cookies::read(request, cookies::CHALLENGE).into()
}

async fn challenge_page(service: &Service, request: &Parts, form: &Form) -> Answer {
    let account = service.challenged_account(&challenge(request)).await?;
    let account = account.ok_or_else(|| Failure::SignedOut(next_page(request)))?;
    let offer = match account.second_factor {
        Some(_) => None,
        None => Some(offer(service, &account, form).await?),
    };
    form.on_page(&ChallengePage { form, offer })
}

pub async fn show_challenge(State(service): State<Arc<Service>>, request: Parts) -> Answer {
    challenge_page(&service, &request, &Form::default()).await
}

pub async fn answer(State(service): State<Arc<Service>>, request: Parts, body: Body) -> Answer {
    let form = Form::of_body(body, MAX_BODY_BYTES).await?;
    let (entrant, next) = (&entrant(&request), &next_page(&request));
    let [code, secret] = &["code", "secret"].map(|name| Secret::from(form.get(name)));
    match service.answer_challenge(&challenge(&request), (code, secret), entrant).await {
        Ok((token, codes)) => {
            let answer =
                codes.map_or_else(|| go_to(next), |codes| page(&RecoveryCodesPage { codes, next }))?;
            with_cookies(&service, (&request, entrant), (cookies::SESSION, &token), answer).await
        }
        Err(error) => challenge_page(&service, &request, &form.refused(error)).await,
    }
}

async fn enrolment_page(session: &Session, form: &Form) -> Answer {
    if session.caller.account.second_factor.is_some() {
        return go_to("/app/security");
    }
    form.on_page(&EnrolmentPage {
        session,
        form,
        offer: offer(&session.service, &session.caller.account, form).await?,
    })
}

pub async fn show_enrolment(session: Session) -> Answer {
    enrolment_page(&session, &Form::default()).await
}

pub async fn enrol(request: Parts, Posted(session, form): Posted) -> Answer {
    let [password, secret, code] =
        ["password", "secret", "code"].map(|name| Secret::from(form.untrimmed(name)));
    let (wanted, guesser) = (&EnrolmentRequest { password, secret, code }, &entrant(&request).guesser);
    match session.service.add_second_factor(&session.caller, wanted, guesser).await {
        Ok(codes) => page(&RecoveryCodesPage { codes, next: "/app/security" }),
        Err(error) => enrolment_page(&session, &form.refused(error)).await,
    }
}
