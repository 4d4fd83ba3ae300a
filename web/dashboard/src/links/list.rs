//! The first page: the form that makes a link, and the list.

use askama::Template;
use shortstop_service::catalog::{Order, Sort};
use shortstop_service::links::{Creation, LinkName, LinkView, Search};
use shortstop_service::paging::Paged;
use shortstop_service::secret::{digest, random_text};
use shortstop_shared::directory::Directory;
use shortstop_shared::error::Fault;
use shortstop_shared::link::Status;
use shortstop_shared::{Error, Result};
use shortstop_web::Problem;

use super::{expiry, options, search};
use crate::answer::{Answer, address, go_to, with_status};
use crate::bulk::action::Action;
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
    search: Search,
    /// What is wrong with the search.
    refusal: Option<&'a Problem>,
    is_filtered: bool,
}

impl ListPage<'_> {
    fn is_everywhere(&self) -> bool {
        self.search.arrangement.all_workspaces == Some(true)
    }

    /// A bulk change stays within one workspace.
    fn can_select(&self) -> bool {
        self.session.can_edit() && !self.is_everywhere() && !self.links.items.is_empty()
    }

    /// Whether the options must be unfolded, to show what was typed there.
    fn uses_options(&self) -> bool {
        const ALWAYS_SHOWN: [&str; 6] = ["form_token", "once", "url", "expires", "expires_at", "zone"];
        self.form.fields().any(|(name, value)| !value.is_empty() && !ALWAYS_SHOWN.contains(&name))
    }
}

async fn render(session: &Session, form: &Form) -> Answer {
    let Session { service, caller, query, .. } = session;
    let made = match query.optional("made") {
        Some(code) => {
            let domain = query.optional("made_on");
            service.show_link(caller, LinkName { code: &code, domain: domain.as_deref() }).await.ok()
        }
        None => None,
    };
    let listing = async {
        let search = search::read(session)?;
        Ok::<_, Error>((service.list_links(caller, &search, &session.page_of(PAGE)).await?, search))
    };
    let ((mut links, search), refusal) = match listing.await {
        Err(error) if error.fault == Fault::Invalid => {
            ((Paged::whole(Vec::new()), Search::default()), Some(Problem::from(error)))
        }
        listed => (listed?, None),
    };
    let is_filtered = search::is_filtered(session);
    // DynamoDB's index can lag behind the link that was just made.
    if let Some(made) = made.as_ref().filter(|_| links.items.is_empty() && !is_filtered) {
        links.items.push(made.clone());
        links.total = Some(1);
    }
    let directory = &*service.directory().await?;
    // Kept after a refusal: if that was a timeout, the link may exist after all.
    let once = form.optional("once").unwrap_or_else(|| random_text(22));
    let expiries = expiry::choices(Some(service.settings.default_expiry));
    let refusal = refusal.as_ref();
    let page = form.on_page(&ListPage {
        session,
        form,
        once,
        expiries,
        directory,
        made,
        links,
        search,
        refusal,
        is_filtered,
    })?;
    Ok(match refusal {
        Some(problem) => with_status(page, problem),
        None => page,
    })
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
            go_to(&address("/app", [("workspace", session.team()), ("made", &code), ("made_on", &domain)]))
        }
        Err(error) => render(&session, &form.refused(error)).await,
    }
}
