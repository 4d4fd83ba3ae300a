//! The list of short domains, and adding a host.

use askama::Template;
use shortstop_service::accounts::Permission;
use shortstop_service::domains::{DomainView, HostKind, NewHost};
use shortstop_shared::Result;

use crate::answer::Answer;
use crate::form::{Form, mistake};
use crate::session::{Posted, Session};

#[derive(Template)]
#[template(path = "admin/domains.html")]
struct DomainsPage<'a> {
    session: &'a Session,
    form: &'a Form,
    domains: Vec<DomainView>,
}

async fn render(session: &Session, form: &Form) -> Answer {
    session.caller.require(Permission::Oversee)?;
    form.on_page(&DomainsPage {
        session,
        form,
        domains: session.service.list_domains(&session.caller).await?,
    })
}

pub async fn show(session: Session) -> Answer {
    render(&session, &Form::default()).await
}

fn new_host(form: &Form) -> Result<NewHost> {
    let (kind, of) = match form.get("kind") {
        "alias" => (HostKind::Alias, form.optional("of")),
        "new" => (HostKind::New, None),
        _ => {
            return Err(mistake(
                "kind",
                "Choose one. The wrong choice would hide links, so there is no default.",
            ));
        }
    };
    Ok(NewHost { host: form.get("host").into(), kind, of })
}

pub async fn add(Posted(session, form): Posted) -> Answer {
    match async { session.service.add_host(&session.caller, &new_host(&form)?).await }.await {
        Ok(_) => session.done("host-added"),
        Err(error) => render(&session, &form.refused(error)).await,
    }
}
