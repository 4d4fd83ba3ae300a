//! What the jobs that take links down share.

use futures_util::{StreamExt, TryStreamExt, stream};
use shortstop_shared::error::{Fault, Result};
use shortstop_shared::link::Link;
use shortstop_shared::store::Record;

use crate::Service;
use crate::accounts::ActorRecord;

impl Service {
    /// The links among `records`. One that cannot be read does not redirect either, and is left out.
    pub(super) fn links_in(&self, records: &[Record]) -> Vec<Link> {
        records
            .iter()
            .filter(|record| record.is::<Link>())
            .filter_map(|record| self.damage.skip(record.read()))
            .collect()
    }

    /// With `for_destination`, spares a link whose owner has pointed it elsewhere since it was read.
    pub(super) async fn take_down_each(
        &self,
        links: Vec<(Link, String)>,
        by: &ActorRecord,
        for_destination: bool,
    ) -> Result<u64> {
        let take_down = |(seen, reason): (Link, String)| async move {
            let still_leads_there =
                |link: &Link| seen.screened_urls().all(|url| link.screened_urls().any(|still| still == url));
            let deserves =
                |link: Option<&Link>| link.is_some_and(|link| !for_destination || still_leads_there(link));
            match self.take_down_if(&seen.key, by.clone(), &reason, deserves).await {
                // Its claim is damaged, so it does not redirect.
                Err(error) if error.fault == Fault::Internal => {
                    error.log();
                    Ok(false)
                }
                outcome => outcome,
            }
        };
        let outcomes = stream::iter(links).map(take_down).buffer_unordered(self.store.parallelism());
        outcomes.try_fold(0, |count, done| async move { Ok(count + u64::from(done)) }).await
    }
}
