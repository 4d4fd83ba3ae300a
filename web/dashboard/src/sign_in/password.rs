//! The sign-in page, and setting a password.

use std::sync::Arc;

use askama::Template;
use axum::body::Body;
use axum::extract::State;
use http::request::Parts;
use shortstop_service::Service;
use shortstop_service::accounts::Account;
use shortstop_service::secret::Secret;
use shortstop_service::sign_in::{Admission, Entrant, Policy};
use shortstop_web::MAX_BODY_BYTES;

use super::entry::{entrant, next_page, with_cookies};
use crate::answer::{Answer, address, go_to, page};
use crate::cookies;
use crate::form::Form;
use crate::session::{Posted, Session};

#[derive(Template)]
#[template(path = "sign_in/form.html")]
struct SignInPage<'a> {
    form: &'a Form,
    policy: Policy,
    next: &'a str,
    base_url: String,
}

#[derive(Template)]
#[template(path = "sign_in/welcome.html")]
struct WelcomePage<'a> {
    form: &'a Form,
    account: Account,
}

#[derive(Template)]
#[template(path = "sign_in/password.html")]
struct PasswordPage<'a> {
    session: &'a Session,
    form: &'a Form,
}

pub(super) async fn sign_in_page(service: &Service, next: &str, form: &Form) -> Answer {
    let (policy, base_url) = (service.sign_in_policy().await?, service.base_url().await?);
    form.on_page(&SignInPage { form, policy, next, base_url })
}

async fn admit(service: &Service, request: &Parts, entrant: &Entrant, admission: Admission) -> Answer {
    let next = next_page(request);
    let (cookie, onward) = match &admission {
        Admission::SignedIn(token) => ((cookies::SESSION, token), next),
        Admission::Challenged(token) => {
            ((cookies::CHALLENGE, token), address("/app/sign-in/code", [("next", &*next)]))
        }
    };
    with_cookies(service, (request, entrant), cookie, go_to(&onward)?).await
}

pub async fn show(State(service): State<Arc<Service>>, request: Parts) -> Answer {
    if service.signed_in(&cookies::read(&request, cookies::SESSION).into()).await?.is_some() {
        return go_to(&next_page(&request));
    }
    sign_in_page(&service, &next_page(&request), &Form::default()).await
}

pub async fn sign_in(State(service): State<Arc<Service>>, request: Parts, body: Body) -> Answer {
    let form = Form::of_body(body, MAX_BODY_BYTES).await?;
    let entrant = &entrant(&request);
    match service.sign_in(form.get("email"), &form.untrimmed("password").into(), entrant).await {
        Ok(admission) => admit(&service, &request, entrant, admission).await,
        Err(error) => sign_in_page(&service, &next_page(&request), &form.refused(error)).await,
    }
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
    let (password, entrant) = (form.untrimmed("password").into(), &entrant(&request));
    match service.accept_invitation(&invitation(&request), form.get("email"), &password, entrant).await {
        Ok(admission) => admit(&service, &request, entrant, admission).await,
        Err(error) => welcome(&service, &request, &form.refused(error)).await,
    }
}

pub async fn show_change(session: Session) -> Answer {
    page(&PasswordPage { session: &session, form: &Form::default() })
}

pub async fn change(request: Parts, Posted(session, form): Posted) -> Answer {
    let Session { service, caller, .. } = &session;
    let [present, new] = ["present", "password"].map(|name| Secret::from(form.untrimmed(name)));
    let entrant = &entrant(&request);
    match service.change_password(caller, &present, &new, entrant).await {
        Ok(token) => {
            with_cookies(
                service,
                (&request, entrant),
                (cookies::SESSION, &token),
                go_to("/app?done=password")?,
            )
            .await
        }
        Err(error) => {
            let form = &form.refused(error);
            form.on_page(&PasswordPage { session: &session, form })
        }
    }
}
