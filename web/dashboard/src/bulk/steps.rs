//! From the list to a job: the change's fields, a preview, and then the change itself.
//!
//! The address holds the list's search, and the form all that has been chosen so far.

use askama::Template;
use shortstop_service::accounts::Permission;
use shortstop_service::bulk::{BulkRequest, Example, Preview};
use shortstop_service::catalog::Filter;
use shortstop_shared::Result;

use super::action::Action;
use super::jobs;
use crate::answer::{Answer, go_to, unknown_action};
use crate::form::{Form, mistake};
use crate::links::history::{changes_in_words, in_words};
use crate::links::{expiry, search};
use crate::session::{Posted, Session};
use crate::wording::counted;

/// What the list's own form sends.
const CHOICE: [&str; 3] = ["action", "scope", "codes"];

#[derive(Template)]
#[template(path = "bulk/steps.html")]
struct StepPage<'a> {
    session: &'a Session,
    form: &'a Form,
    action: Action,
    expiries: Vec<(&'static str, String)>,
    preview: Option<Preview>,
}

impl StepPage<'_> {
    /// A preview passes on all that it was made from, so that what is applied is what was shown.
    fn carried(&self) -> impl Iterator<Item = (&str, &str)> {
        self.form.fields().filter(|(name, _)| match self.preview {
            Some(_) => !["form_token", "step"].contains(name),
            None => CHOICE.contains(name),
        })
    }

    fn subject(&self) -> String {
        match (&self.preview, self.form.all("codes").count() as u64) {
            (Some(preview), _) => counted(&preview.count, "link"),
            (None, _) if is_for_all(self.form) => "all links that match".into(),
            (None, 0) => "links".into(),
            (None, ticked) => counted(&ticked, "link"),
        }
    }

    fn has_links(&self) -> bool {
        is_for_all(self.form) || self.form.has("codes")
    }

    fn changes(&self, Example { difference, .. }: &Example) -> Vec<(&'static str, String, String)> {
        let mut changes = changes_in_words(self.session, &difference.changes);
        // A history tells of this in its heading instead.
        changes.extend(difference.changes.get("deleted").map(|change| {
            let [from, to] = [&change.from, &change.to].map(|value| in_words(self.session, "deleted", value));
            ("Deleted", from, to)
        }));
        changes
    }
}

fn is_for_all(form: &Form) -> bool {
    form.get("scope") == "all"
}

fn chosen_links(session: &Session, form: &Form) -> Result<Filter> {
    if !is_for_all(form) {
        let ticked = Filter { codes: form.all("codes").map(str::to_owned).collect(), ..Filter::default() };
        let none = || mistake("codes", "No link is selected. Go back, and tick the ones to change.");
        return Some(ticked).filter(|ticked| !ticked.is_empty()).ok_or_else(none);
    }
    let mut filter = search::read(session)?.filter;
    if filter.is_empty() {
        filter.status = Some("not_deleted".into());
    }
    Ok(filter)
}

enum Next {
    Fields,
    Preview(Preview),
    Job(String),
}

async fn advance(session: &Session, form: &Form, action: Action) -> Result<Next> {
    let Session { service, caller, .. } = session;
    let (filter, step) = (chosen_links(session, form)?, form.get("step"));
    if action.has_fields() && !["preview", "apply"].contains(&step) {
        return Ok(Next::Fields);
    }
    let request = BulkRequest { filter, change: action.change(form)?, dry_run: step != "apply" };
    Ok(match request.dry_run {
        true => Next::Preview(service.preview_bulk(caller, request).await?),
        false => Next::Job(service.change_in_bulk(caller, request).await?.id),
    })
}

pub async fn step(Posted(session, mut form): Posted) -> Answer {
    session.caller.require(Permission::Change)?;
    let action = Action::named(form.get("action")).ok_or_else(unknown_action)?;
    if action == Action::Extend && !form.has("expires") {
        // The menu's first choice, an hour, would extend very little.
        form.add("expires", "365d");
    }
    let (form, preview) = match advance(&session, &form, action).await {
        Ok(Next::Job(id)) => return go_to(&jobs::page_of(&session, &id)),
        Ok(Next::Preview(preview)) => (form, Some(preview)),
        Ok(Next::Fields) => (form, None),
        Err(error) => (form.refused(error), None),
    };
    form.on_page(&StepPage {
        session: &session,
        form: &form,
        action,
        expiries: expiry::choices(None),
        preview,
    })
}

/// Back, or signing in again, comes here without the form.
pub async fn start_again(session: Session) -> Answer {
    go_to(&search::carried_to(&session, "/app"))
}
