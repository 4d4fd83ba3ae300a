//! The workspace's API keys.

use askama::Template;
use shortstop_service::accounts::{CreatedKey, KeyGrant, NewKey, Scope};
use shortstop_service::expiry::Duration;
use shortstop_service::paging::Paged;

use crate::answer::{Answer, unknown_action};
use crate::form::{Form, mistake};
use crate::session::{Posted, Session};

const SCOPES: [(Scope, &str); 3] =
    [(Scope::Full, "Full access"), (Scope::ReadOnly, "Read only"), (Scope::CreateOnly, "Create links only")];

const LIFETIMES: [(&str, &str); 4] =
    [("", "Never"), ("30d", "In 30 days"), ("90d", "In 90 days"), ("365d", "In a year")];

#[derive(Template)]
#[template(path = "keys.html")]
struct KeysPage<'a> {
    session: &'a Session,
    form: &'a Form,
    keys: Paged<KeyGrant>,
    created: Option<CreatedKey>,
}

async fn render(session: &Session, form: &Form, created: Option<CreatedKey>) -> Answer {
    let keys = session.service.list_keys(&session.caller, &session.page_of(50)).await?;
    form.on_page(&KeysPage { session, form, keys, created })
}

pub async fn show(session: Session) -> Answer {
    render(&session, &Form::default(), None).await
}

pub async fn act(Posted(session, form): Posted) -> Answer {
    let Session { service, caller, .. } = &session;
    match form.get("action") {
        "create" => {
            let scope =
                SCOPES.iter().map(|(scope, _)| *scope).find(|scope| scope.label() == form.get("scope"));
            let scope = scope.ok_or_else(|| mistake("scope", "Choose what the key can do."))?;
            let request = NewKey {
                name: form.get("name").into(),
                scope,
                service: form.has("service"),
                expires_in: form.optional("expires_in").map(|length| Some(Duration::Text(length))),
                ..NewKey::default()
            };
            match service.create_key(caller, &request).await {
                Ok(created) => render(&session, &Form::default(), Some(created)).await,
                Err(error) => render(&session, &form.refused(error), None).await,
            }
        }
        "revoke" => {
            service.revoke_key(caller, form.get("id")).await?;
            session.done("revoke")
        }
        _ => Err(unknown_action()),
    }
}
