//! The audit log.

use askama::Template;
use axum::response::IntoResponse;
use http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use shortstop_service::audit::{AuditEntry, AuditFilter, AuditPage};
use shortstop_service::paging::Paged;
use shortstop_shared::error::Fault;

use crate::answer::{Answer, address};
use crate::form::Form;
use crate::links::history::in_words;
use crate::session::Session;

const KINDS: [(&str, &str); 9] = [
    ("link", "Links"),
    ("member", "Members"),
    ("key", "Keys"),
    ("workspace", "Workspaces"),
    ("account", "Accounts and sign-ins"),
    ("domain", "Domains"),
    ("blocklist", "The blocklist"),
    ("report", "Reports"),
    ("settings", "Settings"),
];

#[derive(Template)]
#[template(path = "audit.html")]
struct LogPage<'a> {
    session: &'a Session,
    /// The query, with what is wrong with it.
    form: &'a Form,
    entries: Paged<AuditEntry>,
    has_creations: bool,
    export: String,
}

/// `link.taken_down` as "link taken down".
fn spaced(name: &str) -> String {
    name.replace(['.', '_'], " ")
}

/// An admin names in `of` a workspace that they need not be in. Dates are in the viewer's zone.
fn filter(session: &Session) -> AuditFilter {
    let query = &session.query;
    let moment = |name, time| query.optional(name).map(|typed| session.moment(&typed, time));
    AuditFilter {
        workspace: query.optional("of"),
        actor: query.optional("actor"),
        action: query.optional("action"),
        target: query.optional("target"),
        from: moment("from", jiff::civil::Time::MIN),
        to: moment("to", jiff::civil::Time::MAX),
    }
}

pub async fn show(session: Session) -> Answer {
    let mut form = Form::default();
    session.query.fields().for_each(|(name, value)| form.add(name, value));
    let found =
        match session.service.list_audit(&session.caller, &filter(&session), &session.page_of(50)).await {
            Err(error) if error.fault == Fault::Invalid => {
                form = form.refused(error);
                AuditPage { entries: Paged::whole(Vec::new()), has_creations: true }
            }
            found => found?,
        };
    let export = address("/app/audit/export", session.query.fields().filter(|(name, _)| *name != "cursor"));
    let AuditPage { entries, has_creations } = found;
    form.on_page(&LogPage { session: &session, form: &form, entries, has_creations, export })
}

pub async fn export(session: Session) -> Answer {
    let file = session.service.export_audit(&session.caller, &filter(&session)).await?;
    let headers =
        [(CONTENT_TYPE, "text/csv; charset=utf-8"), (CONTENT_DISPOSITION, "attachment; filename=audit.csv")];
    Ok((headers, file).into_response())
}
