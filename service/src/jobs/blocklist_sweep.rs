//! Takes down every link that the blocklist covers.

use async_trait::async_trait;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use shortstop_shared::error::{Result, quoted};
use shortstop_shared::link::{Claim, Link};
use shortstop_shared::store::{Page, Record};

use super::job::{Job, PAGE, Step};
use crate::Service;
use crate::accounts::ActorRecord;
use crate::destination::Destination;

pub const BLOCKLIST_SWEEP_ID: &str = "blocklist-sweep";

#[derive(Serialize, Deserialize)]
pub struct BlocklistSweep;

#[async_trait]
impl Job for BlocklistSweep {
    fn name() -> &'static str {
        "blocklist_sweep"
    }

    fn id(&self) -> String {
        BLOCKLIST_SWEEP_ID.into()
    }

    /// This process may remember the blocklist from before the request.
    fn begin(&self, service: &Service) {
        service.visits.blocklist.clear();
    }

    async fn step(&self, service: &Service, position: Option<&str>, _: Timestamp) -> Result<Step> {
        let Page { records, next } = service.store.scan(position, PAGE).await?;
        let mut links = service.links_in(&records);
        let examined = links.len() as u64;
        links.retain(|link| link.takedown.is_none());
        let (blocked, by) = (blocked_among(service, links).await?, ActorRecord::system("Blocklist"));
        let taken_down = service.take_down_each(blocked, &by, true).await?;
        service.clear_blocked_ended_urls(&by).await?;
        let claims = records.into_iter().filter(Record::is::<Claim>);
        let landmarks = claims.map(|claim| claim.key.partition).collect();
        Ok(Step { next, examined, taken_down, landmarks, ..Step::default() })
    }
}

/// Each with the reason.
async fn blocked_among(service: &Service, links: Vec<Link>) -> Result<Vec<(Link, String)>> {
    let parsed = |(index, link): (usize, &Link)| -> Vec<_> {
        link.screened_urls().filter_map(|url| Some((index, Destination::parse(&url).ok()?))).collect()
    };
    let (owners, destinations): (Vec<_>, Vec<_>) = links.iter().enumerate().flat_map(parsed).unzip();
    let entries = service.blocking_entries(&destinations).await?;
    let mut blocked: Vec<_> =
        owners.into_iter().zip(entries).filter_map(|(index, entry)| Some((index, entry?))).collect();
    blocked.dedup_by_key(|(index, _)| *index);
    let reason = |entry: String| format!("The blocklist entry {} covers its destination.", quoted(&entry));
    Ok(blocked.into_iter().map(|(index, entry)| (links[index].clone(), reason(entry))).collect())
}
