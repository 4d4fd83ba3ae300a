//! A link's edit form.

use askama::Template;
use shortstop_service::links::LinkView;

use super::{LinkAddress, expiry, options};
use crate::answer::{Answer, go_to};
use crate::form::Form;
use crate::session::{Posted, Session};

#[derive(Template)]
#[template(path = "links/edit.html")]
struct EditPage<'a> {
    session: &'a Session,
    form: &'a Form,
    at: &'a LinkAddress,
    link: &'a LinkView,
    expiries: Vec<(&'static str, String)>,
}

fn render(session: &Session, form: &Form, at: &LinkAddress, link: &LinkView) -> Answer {
    form.on_page(&EditPage { session, form, at, link, expiries: expiry::choices(None) })
}

pub async fn show(at: LinkAddress, session: Session) -> Answer {
    let session = session.following(at.name()).await?;
    let link = session.service.show_link(&session.caller, at.name()).await?;
    render(&session, &options::filled(&session, &link), &at, &link)
}

pub async fn save(at: LinkAddress, Posted(session, form): Posted) -> Answer {
    let session = session.following(at.name()).await?;
    let Session { service, caller, .. } = &session;
    let link = service.show_link(caller, at.name()).await?;
    let form = options::with_groups(form);
    if let Some(fresh) = form.outdated_by(options::filled(&session, &link)) {
        return render(&session, &fresh, &at, &link);
    }
    let saving = async { service.edit_link(caller, at.name(), options::patch(&form, &link)?).await };
    match saving.await {
        Ok(_) => go_to(&at.page_with("", "done", "saved")),
        Err(error) => render(&session, &form.refused(error), &at, &link),
    }
}
