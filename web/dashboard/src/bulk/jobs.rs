//! Recent bulk changes, and each one's page: its progress, what it could not change, and Undo.

use askama::Template;
use axum::extract::Path;
use shortstop_service::jobs::{JobFailure, JobStatus, JobView};
use shortstop_service::paging::Paged;

use crate::answer::{Answer, go_to, page};
use crate::form::Form;
use crate::session::{Posted, Session};

const PAGE: usize = 25;

#[derive(Template)]
#[template(path = "bulk/jobs.html")]
struct JobsPage<'a> {
    session: &'a Session,
    jobs: Paged<JobView>,
}

#[derive(Template)]
#[template(path = "bulk/job.html")]
struct JobPage<'a> {
    session: &'a Session,
    form: &'a Form,
    job: JobView,
    failures: Paged<JobFailure>,
}

pub fn page_of(session: &Session, id: &str) -> String {
    session.href(&format!("/app/jobs/{id}"))
}

pub async fn list(session: Session) -> Answer {
    let jobs = session.service.list_jobs(&session.caller, &session.page_of(PAGE)).await?;
    page(&JobsPage { session: &session, jobs })
}

async fn render(session: &Session, form: &Form, id: &str) -> Answer {
    let Session { service, caller, .. } = session;
    // In this order, a job that has ended comes with all its failures.
    let job = service.show_job(caller, id).await?;
    let failures = service.job_failures(caller, id, &session.page_of(PAGE)).await?;
    form.on_page(&JobPage { session, form, job, failures })
}

pub async fn show(Path(id): Path<String>, session: Session) -> Answer {
    render(&session, &Form::default(), &id).await
}

pub async fn undo(Path(id): Path<String>, Posted(session, form): Posted) -> Answer {
    match session.service.undo_job(&session.caller, &id).await {
        Ok(undo) => go_to(&page_of(&session, &undo.id)),
        Err(error) => render(&session, &form.refused(error), &id).await,
    }
}
