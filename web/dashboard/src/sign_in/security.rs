//! An account's own ways in, its sign-ins, and signing out.

use askama::Template;
use axum::response::IntoResponse;
use http::request::Parts;
use jiff::SignedDuration;
use shortstop_service::sign_in::{Method, Policy, SignInView};

use crate::answer::{Answer, go_to, unknown_action};
use crate::cookies;
use crate::form::Form;
use crate::session::{Posted, Session};

#[derive(Template)]
#[template(path = "sign_in/security.html")]
struct SecurityPage<'a> {
    session: &'a Session,
    form: &'a Form,
    policy: Policy,
    base_url: String,
    sign_ins: Vec<SignInView>,
}

async fn render(session: &Session, form: &Form) -> Answer {
    let Session { service, caller, .. } = session;
    let (policy, base_url) = (service.sign_in_policy().await?, service.base_url().await?);
    form.on_page(&SecurityPage {
        session,
        form,
        policy,
        base_url,
        sign_ins: service.list_sign_ins(caller).await?,
    })
}

pub async fn show(session: Session) -> Answer {
    render(&session, &Form::default()).await
}

pub async fn act(Posted(session, form): Posted) -> Answer {
    let (Session { service, caller, .. }, action) = (&session, form.get("action"));
    let outcome = match action {
        "end" => service.end_sign_in(caller, form.get("id")).await,
        "end-others" => service.end_other_sign_ins(caller).await,
        "remove-factor" => service.remove_second_factor(caller, &form.get("code").into()).await,
        _ => return Err(unknown_action()),
    };
    match outcome {
        Ok(()) => session.done(action),
        Err(error) => render(&session, &form.refused(error)).await,
    }
}

pub async fn sign_out(request: Parts, Posted(session, _): Posted) -> Answer {
    session.service.sign_out(&session.caller).await?;
    let cookie =
        cookies::set(&session.service, &request, (cookies::SESSION, ""), SignedDuration::ZERO).await?;
    Ok((cookie, go_to("/app/sign-in")).into_response())
}
