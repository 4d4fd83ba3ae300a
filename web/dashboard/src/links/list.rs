//! The first page: the form that makes a link, and the list.

use askama::Template;
use shortstop_service::catalog::Filter;
use shortstop_service::links::{Creation, LinkName, LinkView};
use shortstop_service::paging::Paged;
use shortstop_service::secret::{digest, random_text};
use shortstop_shared::Result;
use shortstop_shared::directory::Directory;
use shortstop_shared::link::Status;

use super::{expiry, options};
use crate::answer::{Answer, address, go_to};
use crate::form::Form;
use crate::session::{Posted, Session};

const PAGE: usize = 25;

#[derive(Template)]
#[template(path = "links/list.html")]
struct ListPage<'a> {
    session: &'a Session,
    form: &'a Form,
    /// Tells a form sent twice from a second form with the same content.
    once: String,
    expiries: Vec<(&'static str, String)>,
    directory: &'a Directory,
    made: Option<LinkView>,
    links: Paged<LinkView>,
    is_filtered: bool,
}

impl ListPage<'_> {
    /// Whether the options must be unfolded, to show what was typed there.
    fn uses_options(&self) -> bool {
        const ALWAYS_SHOWN: [&str; 6] = ["form_token", "once", "url", "expires", "expires_at", "zone"];
        self.form.fields().any(|(name, value)| !value.is_empty() && !ALWAYS_SHOWN.contains(&name))
    }
}

async fn render(session: &Session, form: &Form) -> Answer {
    let Session { service, caller, query, .. } = session;
    let filter = Filter {
        q: query.optional("q"),
        tag: Vec::from_iter(query.optional("tag")),
        near: query.optional("near"),
        status: query.optional("status"),
        ..Filter::default()
    };
    let made = match query.optional("made") {
        Some(code) => {
            let domain = query.optional("domain");
            service.show_link(caller, LinkName { code: &code, domain: domain.as_deref() }).await.ok()
        }
        None => None,
    };
    let mut links = service.list_links(caller, &filter.clone().into(), &session.page_of(PAGE)).await?;
    let is_filtered = query.uses_any(&["q", "tag", "near", "status"]);
    // DynamoDB's index can lag behind the link that was just made.
    if let Some(made) = made.as_ref().filter(|_| links.items.is_empty() && !is_filtered) {
        links.items.push(made.clone());
    }
    let directory = &*service.directory().await?;
    // Kept after a refusal: if that was a timeout, the link may exist after all.
    let once = form.optional("once").unwrap_or_else(|| random_text(22));
    let expiries = expiry::choices(Some(service.settings.default_expiry));
    form.on_page(&ListPage { session, form, once, expiries, directory, made, links, is_filtered })
}

pub async fn show(session: Session) -> Answer {
    // After a miss, the form is ready to make that code.
    let mut form = Form::default();
    if let Some(code) = session.query.optional("near") {
        form.add("alias", code);
        form.add("domain", session.query.get("domain"));
    }
    render(&session, &form).await
}

/// A form that is sent again gives its first link, unless that has since been changed or has ended.
async fn make(Session { service, caller, .. }: &Session, form: &Form) -> Result<LinkView> {
    let request = options::request(form)?;
    // With the content in the key, going back and typing another URL makes another link.
    let mut key = digest(&form.fields().flat_map(|(name, value)| [name, value]).collect::<Vec<_>>());
    loop {
        let Creation { link, is_new } = service.create_link(caller, &request, Some(&key)).await?;
        if is_new || (link.revision == 1 && link.status.is_live()) {
            return Ok(link);
        }
        key = digest(&[key.as_str()]);
    }
}

pub async fn create(Posted(session, form): Posted) -> Answer {
    match make(&session, &form).await {
        Ok(LinkView { code, domain, .. }) => {
            let domain = domain.unwrap_or_default();
            go_to(&address("/app", [("workspace", session.team()), ("made", &code), ("domain", &domain)]))
        }
        Err(error) => render(&session, &form.refused(error)).await,
    }
}
