//! A workspace's tags. Renaming or removing one is a bulk change, so it leads to that change's page.

use askama::Template;
use shortstop_service::catalog::TagView;
use shortstop_service::paging::Paged;

use crate::answer::{Answer, go_to, unknown_action};
use crate::bulk::jobs;
use crate::form::Form;
use crate::session::{Posted, Session};

const PAGE: usize = 50;

#[derive(Template)]
#[template(path = "tags.html")]
struct TagsPage<'a> {
    session: &'a Session,
    form: &'a Form,
    tags: Paged<TagView>,
}

async fn render(session: &Session, form: &Form) -> Answer {
    let tags = session.service.list_tags(&session.caller, &session.page_of(PAGE)).await?;
    form.on_page(&TagsPage { session, form, tags })
}

pub async fn show(session: Session) -> Answer {
    render(&session, &Form::default()).await
}

pub async fn act(Posted(session, form): Posted) -> Answer {
    let name = match form.get("action") {
        "rename" => Some(form.get("name")),
        "remove" => None,
        _ => return Err(unknown_action()),
    };
    match session.service.replace_tag(&session.caller, form.get("tag"), name).await {
        Ok(job) => go_to(&jobs::page_of(&session, &job.id)),
        Err(error) => render(&session, &form.refused(error)).await,
    }
}
