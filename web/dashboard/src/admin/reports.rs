//! Visitors' reports, and finding any account's link.

use askama::Template;
use shortstop_service::abuse::Report;
use shortstop_service::links::TakedownRequest;
use shortstop_service::paging::Paged;
use shortstop_shared::Result;
use shortstop_shared::link::LinkKey;

use crate::answer::{Answer, go_to, unknown_action};
use crate::form::Form;
use crate::links::LinkAddress;
use crate::session::{Posted, Session};

#[derive(Template)]
#[template(path = "admin/reports.html")]
struct ReportsPage<'a> {
    session: &'a Session,
    form: &'a Form,
    reports: Paged<Report>,
}

async fn render(session: &Session, form: &Form) -> Answer {
    let reports = session.service.list_reports(&session.caller, &session.page_of(15)).await?;
    form.on_page(&ReportsPage { session, form, reports })
}

pub async fn show(session: Session) -> Answer {
    render(&session, &Form::default()).await
}

async fn find(Session { service, caller, .. }: &Session, text: &str) -> Result<LinkAddress> {
    let LinkKey(domain, code) = service.look_up_link(caller, text).await?;
    Ok(LinkAddress::new(code.as_str(), &service.directory().await?.own_host(domain).map(str::to_owned)))
}

pub async fn act(Posted(session, form): Posted) -> Answer {
    let Session { service, caller, .. } = &session;
    match form.get("action") {
        "find" => match find(&session, form.get("link")).await {
            Ok(at) => go_to(&at.page("")),
            Err(error) => render(&session, &form.refused(error.in_field("link"))).await,
        },
        action @ ("take-down" | "dismiss") => {
            if action == "take-down" {
                let at = LinkAddress::new(form.get("code"), &form.optional("domain"));
                service
                    .take_down(caller, at.name(), &TakedownRequest { reason: form.optional("reason") })
                    .await?;
            }
            service.dismiss_report(caller, form.get("id")).await?;
            session.done(action)
        }
        _ => Err(unknown_action()),
    }
}
