//! One account: its settings, its ways in, taking down its links, and removing it.

use askama::Template;
use axum::extract::Path;
use shortstop_service::accounts::{AccountPatch, AccountView};
use shortstop_service::jobs::{JobView, takedown_id};
use shortstop_service::links::TakedownRequest;
use shortstop_service::secret::Secret;
use shortstop_service::workspaces::WorkspaceView;
use shortstop_shared::Result;
use shortstop_shared::link::AccountId;

use crate::answer::{Answer, go_to, unknown_action};
use crate::form::Form;
use crate::session::{Posted, Session};

#[derive(Template)]
#[template(path = "admin/account.html")]
struct AccountPage<'a> {
    session: &'a Session,
    form: &'a Form,
    account: AccountView,
    password_link: Option<Secret>,
    takedown: Option<JobView>,
    /// Where its links could go.
    teams: Vec<WorkspaceView>,
}

fn filled(account: &AccountView) -> Form {
    let mut form = Form::default();
    form.fill("name", Some(&account.name));
    form.fill("email", account.email.as_ref());
    form.fill("email_confirmed", account.email_confirmed.then_some("on"));
    form.fill("links_per_hour", account.links_per_hour);
    form.fill("admin", account.admin.then_some("on"));
    form.fill("suspended", account.suspended.then_some("on"));
    form
}

fn patch(form: &Form) -> Result<AccountPatch> {
    Ok(AccountPatch {
        name: form.changed("name", |form, name| form.get(name).to_owned()),
        email: form.changed("email", Form::optional),
        admin: form.changed("admin", Form::has),
        suspended: form.changed("suspended", Form::has),
        links_per_hour: form.changed("links_per_hour", Form::number).transpose()?,
        email_confirmed: form.changed("email_confirmed", Form::has),
        ..AccountPatch::default()
    })
}

async fn render(
    session: &Session,
    id: &AccountId,
    typed: Option<Form>,
    password_link: Option<Secret>,
) -> Answer {
    let account = session.service.show_account(&session.caller, id).await?;
    let takedown = super::job(session, &takedown_id(&id.personal_workspace())).await?;
    let form = &typed.unwrap_or_else(|| filled(&account));
    let teams = super::teams(session).await?;
    form.on_page(&AccountPage { session, form, account, password_link, takedown, teams })
}

pub async fn show(Path(id): Path<AccountId>, session: Session) -> Answer {
    render(&session, &id, None, None).await
}

pub async fn act(Path(id): Path<AccountId>, Posted(session, form): Posted) -> Answer {
    let Session { service, caller, .. } = &session;
    if form.get("action") == "save"
        && let Some(fresh) = form.outdated_by(filled(&service.show_account(caller, &id).await?))
    {
        return render(&session, &id, Some(fresh), None).await;
    }
    match form.get("action") {
        "save" => match async { service.edit_account(caller, &id, &patch(&form)?).await }.await {
            Ok(_) => session.done("saved"),
            Err(error) => render(&session, &id, Some(form.refused(error)), None).await,
        },
        "reset" => render(&session, &id, None, Some(service.invite(caller, &id).await?)).await,
        action @ ("remove-factor" | "part-identity") => {
            let off = |name| (action == name).then_some(false);
            let patch = AccountPatch {
                second_factor: off("remove-factor"),
                single_sign_on: off("part-identity"),
                ..AccountPatch::default()
            };
            service.edit_account(caller, &id, &patch).await?;
            session.done(action)
        }
        "remove" => {
            service.remove_account(caller, &id, form.get("links_to")).await?;
            go_to("/app/accounts?done=removing")
        }
        "take-down" => {
            service
                .take_down_account(caller, &id, &TakedownRequest { reason: form.optional("reason") })
                .await?;
            session.done("sweeping")
        }
        _ => Err(unknown_action()),
    }
}
