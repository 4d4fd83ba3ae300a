//! The list of workspaces, and making one.

use askama::Template;
use shortstop_service::paging::Paged;
use shortstop_service::workspaces::{NewWorkspace, WorkspaceView};

use crate::answer::{Answer, address, go_to};
use crate::form::Form;
use crate::session::{Posted, Session};

#[derive(Template)]
#[template(path = "workspaces/list.html")]
struct WorkspacesPage<'a> {
    session: &'a Session,
    form: &'a Form,
    workspaces: Paged<WorkspaceView>,
}

async fn render(session: &Session, form: &Form) -> Answer {
    let workspaces = match session.query.has("all") {
        true => session.service.list_all_workspaces(&session.caller, &session.page_of(50)).await?,
        false => Paged::whole(session.workspaces.clone()),
    };
    form.on_page(&WorkspacesPage { session, form, workspaces })
}

pub async fn show(session: Session) -> Answer {
    render(&session, &Form::default()).await
}

pub async fn create(Posted(session, form): Posted) -> Answer {
    match session
        .service
        .create_workspace(&session.caller, &NewWorkspace { name: form.get("name").into() })
        .await
    {
        Ok(WorkspaceView { id, .. }) => {
            go_to(&address(&format!("/app/workspaces/{id}"), [("workspace", id.as_str())]))
        }
        Err(error) => render(&session, &form.refused(error)).await,
    }
}
