//! Signing in and out, and setting a password.

use std::sync::Arc;

use askama::Template;
use axum::body::Body;
use axum::extract::State;
use axum::response::{AppendHeaders, IntoResponse};
use http::request::Parts;
use jiff::SignedDuration;
use shortstop_redirect::Viewer;
use shortstop_service::Service;
use shortstop_service::abuse::Guesser;
use shortstop_service::accounts::{Account, SESSION_LENGTH};
use shortstop_service::secret::{Secret, random_text};
use shortstop_shared::clock::days;
use shortstop_web::MAX_BODY_BYTES;

use crate::answer::{Answer, go_to, page};
use crate::cookies;
use crate::form::Form;
use crate::session::{Posted, Session};

const BROWSER_ID_LENGTH: usize = 24;

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignInPage<'a> {
    form: &'a Form,
}

#[derive(Template)]
#[template(path = "welcome.html")]
struct WelcomePage<'a> {
    form: &'a Form,
    account: Account,
}

#[derive(Template)]
#[template(path = "password.html")]
struct PasswordPage<'a> {
    session: &'a Session,
    form: &'a Form,
}

/// A browser without an id is given one, which it gets with its sign-in.
fn guesser(request: &Parts) -> Guesser {
    let known = Some(cookies::read(request, cookies::BROWSER))
        .filter(|id| id.len() == BROWSER_ID_LENGTH && id.bytes().all(|byte| byte.is_ascii_alphanumeric()));
    Guesser {
        network: request.extensions.get::<Viewer>().map_or_default(Viewer::network),
        browser: known.map_or_else(|| random_text(BROWSER_ID_LENGTH), str::to_owned),
    }
}

/// Where to go once signed in: only ever a page of the dashboard.
fn next_page(request: &Parts) -> String {
    let is_ours = |next: &String| {
        let path = next.split('?').next().unwrap_or_default();
        let stays_inside =
            !path.contains("/.") && !path.contains('\\') && !path.to_lowercase().contains("/%2e");
        (path == "/app" || path.starts_with("/app/") && path != "/app/sign-out")
            && stays_inside
            && next.bytes().all(|byte| byte.is_ascii_graphic())
    };
    Form::of_query(request).optional("next").filter(is_ours).unwrap_or_else(|| "/app".into())
}

async fn enter(service: &Service, request: &Parts, guesser: &Guesser, token: &Secret, next: &str) -> Answer {
    let [session] =
        cookies::set(service, request, (cookies::SESSION, token.expose()), SESSION_LENGTH).await?;
    let [browser] = cookies::set(service, request, (cookies::BROWSER, &guesser.browser), days(365)).await?;
    Ok((AppendHeaders([session, browser]), go_to(next)).into_response())
}

pub async fn show(State(service): State<Arc<Service>>, request: Parts) -> Answer {
    if service.signed_in(&cookies::read(&request, cookies::SESSION).into()).await?.is_some() {
        return go_to(&next_page(&request));
    }
    let form = &Form::default();
    form.on_page(&SignInPage { form })
}

pub async fn sign_in(State(service): State<Arc<Service>>, request: Parts, body: Body) -> Answer {
    let form = Form::of_body(body, MAX_BODY_BYTES).await?;
    let guesser = &guesser(&request);
    match service.sign_in(form.get("email"), &form.untrimmed("password").into(), guesser).await {
        Ok(token) => enter(&service, &request, guesser, &token, &next_page(&request)).await,
        Err(error) => {
            let form = &form.refused(error);
            form.on_page(&SignInPage { form })
        }
    }
}

pub async fn sign_out(request: Parts, Posted(session, _): Posted) -> Answer {
    session.service.sign_out(&session.token).await?;
    let cookie =
        cookies::set(&session.service, &request, (cookies::SESSION, ""), SignedDuration::ZERO).await?;
    Ok((cookie, go_to("/app/sign-in")).into_response())
}

fn invitation(request: &Parts) -> Secret {
    Form::of_query(request).get("token").into()
}

async fn welcome(service: &Service, request: &Parts, form: &Form) -> Answer {
    let account = service.invited_account(&invitation(request)).await?;
    form.on_page(&WelcomePage { form, account })
}

pub async fn show_welcome(State(service): State<Arc<Service>>, request: Parts) -> Answer {
    welcome(&service, &request, &Form::default()).await
}

pub async fn accept(State(service): State<Arc<Service>>, request: Parts, body: Body) -> Answer {
    let form = Form::of_body(body, MAX_BODY_BYTES).await?;
    let password = form.untrimmed("password").into();
    let guesser = &guesser(&request);
    match service.accept_invitation(&invitation(&request), form.get("email"), &password, guesser).await {
        Ok(token) => enter(&service, &request, guesser, &token, &next_page(&request)).await,
        Err(error) => welcome(&service, &request, &form.refused(error)).await,
    }
}

pub async fn show_password(session: Session) -> Answer {
    page(&PasswordPage { session: &session, form: &Form::default() })
}

pub async fn change_password(request: Parts, Posted(session, form): Posted) -> Answer {
    let Session { service, caller, .. } = &session;
    let [present, new] = ["present", "password"].map(|name| Secret::from(form.untrimmed(name)));
    let guesser = &guesser(&request);
    match service.change_password(caller, &present, &new, guesser).await {
        Ok(token) => enter(service, &request, guesser, &token, "/app?done=password").await,
        Err(error) => {
            let form = &form.refused(error);
            form.on_page(&PasswordPage { session: &session, form })
        }
    }
}
