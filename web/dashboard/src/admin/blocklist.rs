//! The hosts and addresses that no link may lead to.

use askama::Template;
use shortstop_service::abuse::{BlocklistChange, BlocklistEntry, BlocklistLines, MAX_BLOCKLIST_LINES};
use shortstop_service::jobs::{BLOCKLIST_SWEEP_ID, JobView};
use shortstop_service::paging::Paged;

use crate::answer::{Answer, unknown_action};
use crate::form::{Form, mistake};
use crate::session::{Posted, Session};

#[derive(Template)]
#[template(path = "admin/blocklist.html")]
struct BlocklistPage<'a> {
    session: &'a Session,
    form: &'a Form,
    entries: Paged<BlocklistEntry>,
    /// How many entries were just added, or with `false` removed.
    changed: Option<(u64, bool)>,
    sweep: Option<JobView>,
}

async fn render(session: &Session, form: &Form, changed: Option<(u64, bool)>) -> Answer {
    let entries = session.service.list_blocklist(&session.caller, &session.page_of(25)).await?;
    let sweep = super::job(session, BLOCKLIST_SWEEP_ID).await?;
    form.on_page(&BlocklistPage { session, form, entries, changed, sweep })
}

pub async fn show(session: Session) -> Answer {
    render(&session, &Form::default(), None).await
}

/// A form that holds just the lines that were refused, ready to be put right.
fn left_over(lines: &BlocklistLines, change: &BlocklistChange) -> Form {
    let mut form = Form::default();
    let Some(first) = change.rejected.first() else { return form };
    let refused = change.rejected.iter().filter_map(|line| lines.entries.get(line.index).map(String::as_str));
    form.add("entries", refused.collect::<Vec<_>>().join("\n"));
    form.refused(mistake("entries", format!("The lines left here were refused. The first: {}", first.detail)))
}

pub async fn act(Posted(session, form): Posted) -> Answer {
    let Session { service, caller, .. } = &session;
    // One past the limit is enough for them to be refused.
    let lines = form.get("entries").lines().take(MAX_BLOCKLIST_LINES + 1);
    let lines = BlocklistLines { entries: lines.map(str::to_owned).collect() };
    let (outcome, is_added) = match form.get("action") {
        "block" => (service.block(caller, &lines).await, true),
        "unblock" => (service.unblock(caller, &lines).await, false),
        _ => return Err(unknown_action()),
    };
    match outcome {
        Ok(change) => {
            render(&session, &left_over(&lines, &change), Some((change.accepted as u64, is_added))).await
        }
        Err(error) => render(&session, &form.refused(error), None).await,
    }
}
