//! "Where would this visitor go?"

use askama::Template;
use shortstop_service::links::{LinkView, SimulatedVisit, Simulation};
use shortstop_shared::Result;

use super::{LinkAddress, expiry, rules};
use crate::answer::Answer;
use crate::form::Form;
use crate::session::Session;

#[derive(Template)]
#[template(path = "links/route.html")]
struct RoutePage<'a> {
    session: &'a Session,
    form: &'a Form,
    at: &'a LinkAddress,
    link: LinkView,
    answer: Option<Simulation>,
}

async fn simulate(
    Session { service, caller, .. }: &Session,
    at: &LinkAddress,
    form: &Form,
) -> Result<Simulation> {
    let visit = SimulatedVisit {
        domain: at.domain.clone(),
        device: rules::device_labelled(form.get("device")),
        country: form.optional("country"),
        language: form.optional("language"),
        time: expiry::time(form, "time")?,
        path: form.optional("path"),
        query: form.optional("query"),
    };
    service.simulate(caller, &at.code, &visit).await
}

pub async fn show(at: LinkAddress, session: Session, request: http::request::Parts) -> Answer {
    let session = &session.following(at.name()).await?;
    let link = session.service.show_link(&session.caller, at.name()).await?;
    let form = Form::of_query(&request);
    let (form, answer) = match simulate(session, &at, &form).await {
        Ok(answer) => (form, Some(answer)),
        Err(error) => (form.refused(error), None),
    };
    form.on_page(&RoutePage { session, form: &form, at: &at, link, answer })
}
