//! The account at a glance.

use askama::Template;
use shortstop_service::catalog::Filter;
use shortstop_service::clicks::TopLink;
use shortstop_service::links::LinkView;
use shortstop_service::paging::PageRequest;

use crate::answer::{Answer, page};
use crate::chart::{Chart, stats_request};
use crate::session::Session;

const LISTED: usize = 10;

#[derive(Template)]
#[template(path = "overview.html")]
struct OverviewPage<'a> {
    session: &'a Session,
    chart: Chart<'a>,
    top_links: &'a [TopLink],
    newest: Vec<LinkView>,
}

pub async fn show(session: Session) -> Answer {
    let Session { service, caller, .. } = &session;
    let mut stats = service.account_stats(caller, &stats_request(&session, &[])).await?;
    stats.top_links.truncate(LISTED);
    let first = PageRequest { limit: Some(LISTED), cursor: None };
    let newest = service.list_links(caller, &Filter::default().into(), &first).await?.items;
    let chart = Chart::new(&session, &stats.stats.summary);
    page(&OverviewPage { session: &session, chart, top_links: &stats.top_links, newest })
}
