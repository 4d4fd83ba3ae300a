//! A link's page: its statistics, its QR code, and what can be done with it.

use askama::Template;
use axum::response::IntoResponse;
use http::header::CONTENT_TYPE;
use shortstop_service::clicks::Count;
use shortstop_service::links::{LinkPatch, LinkView, MoveRequest, PrintRisk, TakedownRequest};
use shortstop_shared::error::Fault;
use shortstop_shared::link::Status;
use shortstop_web::qr::{self, Format};

use super::history::{self, Event};
use super::{LinkAddress, expiry};
use crate::answer::{Answer, unknown_action};
use crate::chart::{Chart, stats_request};
use crate::form::Form;
use crate::session::{Posted, Session};

const RECENT_EVENTS: usize = 4;
/// Enough for print, at 300 dots an inch and 3 inches wide.
const QR_PIXELS: u32 = 1024;
const BREAKDOWNS: [(&str, &str); 7] = [
    ("Referrers", "referrers"),
    ("Countries", "countries"),
    ("Cities", "cities"),
    ("Devices", "devices"),
    ("Browsers", "browsers"),
    ("Systems", "operating_systems"),
    ("Sources", "sources"),
];

#[derive(Template)]
#[template(path = "links/detail.html")]
struct DetailPage<'a> {
    session: &'a Session,
    form: &'a Form,
    at: &'a LinkAddress,
    link: LinkView,
    is_own: bool,
    chart: Chart<'a>,
    clicks: u64,
    breakdowns: [(&'static str, Vec<Count>); BREAKDOWNS.len()],
    events: Vec<Event>,
    has_more_events: bool,
}

/// For a link that ended so long ago that only its code is kept.
#[derive(Template)]
#[template(path = "links/removed.html")]
struct RemovedPage<'a> {
    session: &'a Session,
    form: &'a Form,
    at: &'a LinkAddress,
    expiries: Vec<(&'static str, String)>,
}

/// A deployment that cannot locate visitors would show all their clicks as "unknown".
fn says_something(counts: &[Count]) -> bool {
    counts.iter().any(|count| count.name != "unknown")
}

async fn render(session: &Session, form: &Form, at: &LinkAddress) -> Answer {
    let Session { service, caller, .. } = session;
    let link = match service.show_link(caller, at.name()).await {
        Err(error) if error.fault == Fault::Gone => {
            let expiries = expiry::choices(Some(service.settings.default_expiry));
            return form.on_page(&RemovedPage { session, form, at, expiries });
        }
        found => found?,
    };
    let mut request = stats_request(session, &BREAKDOWNS.map(|(_, name)| name));
    request.filter.links.domain = at.name().domain.map(str::to_owned);
    let mut stats = service.link_stats(caller, at.name().code, &request).await?;
    let events = history::events(session, at, RECENT_EVENTS).await?;
    form.on_page(&DetailPage {
        session,
        form,
        at,
        is_own: link.owner == caller.workspace.id.0,
        link,
        chart: Chart::new(session, &stats.summary),
        clicks: stats.summary.counts.clicks,
        breakdowns: BREAKDOWNS
            .map(|(title, name)| (title, stats.breakdowns.0.swap_remove(name).unwrap_or_default())),
        has_more_events: events.next_cursor.is_some(),
        events: events.items,
    })
}

pub async fn show(at: LinkAddress, session: Session) -> Answer {
    render(&session.following(at.name()).await?, &Form::default(), &at).await
}

pub async fn act(at: LinkAddress, Posted(session, form): Posted) -> Answer {
    let session = session.following(at.name()).await?;
    let (Session { service, caller, .. }, name) = (&session, at.name());
    let edit = async |patch| service.edit_link(caller, name, patch).await.map(drop);
    let action = form.get("action");
    let outcome = match action {
        "pause" | "resume" => {
            edit(LinkPatch { paused: Some(Some(action == "pause")), ..LinkPatch::default() }).await
        }
        "restore" => match expiry::stated(&form) {
            Ok((expires_at, expires_in)) => {
                let (url, deleted) = (form.optional("url"), Some(Some(false)));
                edit(LinkPatch { url, expires_at, expires_in, deleted, ..LinkPatch::default() }).await
            }
            Err(error) => Err(error),
        },
        "keep" => edit(LinkPatch { expires_at: Some(None), ..LinkPatch::default() }).await,
        "delete" => service.delete_link(caller, name).await,
        "move" => {
            service.move_link(caller, name, &MoveRequest { workspace: form.get("to").into() }).await.map(drop)
        }
        "take-down" => {
            service.take_down(caller, name, &TakedownRequest { reason: form.optional("reason") }).await
        }
        "lift" => service.lift_takedown(caller, name).await,
        _ => return Err(unknown_action()),
    };
    match outcome {
        Ok(()) => session.done(action),
        Err(error) => render(&session, &form.refused(error), &at).await,
    }
}

pub async fn qr(at: LinkAddress, session: Session) -> Answer {
    let session = session.following(at.name()).await?;
    let format = if session.query.get("format") == "png" { Format::Png } else { Format::Svg };
    let short_url = session.service.short_url(&session.caller, at.name()).await?;
    Ok(([(CONTENT_TYPE, format.media_type())], qr::draw_link(&short_url, format, Some(QR_PIXELS))?)
        .into_response())
}
