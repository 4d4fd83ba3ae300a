//! One workspace: its members, its settings, and what an admin can do to it.

use askama::Template;
use axum::extract::Path;
use shortstop_service::jobs::{JobView, takedown_id};
use shortstop_service::links::TakedownRequest;
use shortstop_service::workspaces::{MemberView, Role, WorkspaceDetail, WorkspacePatch, WorkspaceView};
use shortstop_shared::Result;
use shortstop_shared::link::WorkspaceId;

use crate::admin;
use crate::answer::{Answer, go_to, unknown_action};
use crate::form::{Form, mistake};
use crate::session::{Posted, Session};

#[derive(Template)]
#[template(path = "workspaces/detail.html")]
struct WorkspacePage<'a> {
    session: &'a Session,
    /// For a member, and for whatever else was refused.
    form: &'a Form,
    settings: &'a Form,
    workspace: WorkspaceView,
    members: Vec<MemberView>,
    can_manage: bool,
    takedown: Option<JobView>,
}

fn filled(workspace: &WorkspaceView) -> Form {
    let mut form = Form::default();
    form.fill("name", Some(&workspace.name));
    form.fill("links_per_hour", workspace.links_per_hour);
    form.fill("suspended", workspace.suspended.then_some("on"));
    form
}

fn patch(form: &Form) -> Result<WorkspacePatch> {
    Ok(WorkspacePatch {
        name: form.changed("name", |form, name| form.get(name).to_owned()),
        suspended: form.changed("suspended", Form::has),
        links_per_hour: form.changed("links_per_hour", Form::number).transpose()?,
    })
}

async fn render(session: &Session, id: &str, typed: &Form) -> Answer {
    let WorkspaceDetail { workspace, members } = session.service.show_workspace(&session.caller, id).await?;
    let takedown = match session.is_admin() {
        true => admin::job(session, &takedown_id(&WorkspaceId(workspace.id.as_str().into()))).await?,
        false => None,
    };
    let (blank, present) = (&Form::default(), &filled(&workspace));
    let (form, settings) = if typed.get("action") == "save" { (blank, typed) } else { (typed, present) };
    let can_manage = !workspace.personal && (session.is_admin() || workspace.role == Some(Role::Owner));
    typed.on_page(&WorkspacePage { session, form, settings, workspace, members, can_manage, takedown })
}

pub async fn show(Path(id): Path<String>, session: Session) -> Answer {
    render(&session, &id, &Form::default()).await
}

pub async fn act(Path(id): Path<String>, Posted(session, form): Posted) -> Answer {
    let Session { service, caller, .. } = &session;
    let (action, account) = (form.get("action"), form.get("account"));
    let gone = |done| go_to(&format!("/app/workspaces?done={done}"));
    let outcome = match action {
        "save" => async { service.edit_workspace(caller, &id, &patch(&form)?).await }
            .await
            .map(|_| session.done("saved")),
        "set-member" => match Role::named(form.get("role")) {
            Some(role) => service.set_member(caller, &id, account, role).await.map(|_| session.done(action)),
            None => Err(mistake("role", "Choose a role.")),
        },
        "remove-member" => {
            let is_leaving = caller.account.id.0 == account;
            let removed = service.remove_member(caller, &id, account).await;
            removed.map(|()| if is_leaving { gone("workspace-left") } else { session.done(action) })
        }
        "delete" => service.delete_workspace(caller, &id).await.map(|()| gone("workspace-deleted")),
        "take-down" => {
            let request = TakedownRequest { reason: form.optional("reason") };
            service.take_down_workspace(caller, &id, &request).await.map(|_| session.done("sweeping"))
        }
        _ => return Err(unknown_action()),
    };
    match outcome {
        Ok(answer) => answer,
        Err(error) => render(&session, &id, &form.refused(error)).await,
    }
}
