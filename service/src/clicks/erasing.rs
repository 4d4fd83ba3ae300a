//! Erasing all that is known of a link's clicks.

use std::time::Duration;

use shortstop_shared::error::Result;
use shortstop_shared::link::Claim;
use shortstop_shared::store::{Expect, Record, Write};

use super::settling::Unsettled;
use super::total::Total;
use crate::Service;
use crate::accounts::{Caller, Permission};
use crate::audit::{Event, Target};
use crate::contention::transact;
use crate::links::{LinkName, not_yours};

impl Service {
    /// With its total, imported clicks included. What it has spent of a click limit stays spent.
    pub async fn erase_clicks(&self, caller: &Caller, name: LinkName<'_>) -> Result<()> {
        caller.require(Permission::Manage)?;
        let (key, ..) = self.readable(caller, name).await?;
        let plan = || async {
            let Some(standing) = self.standings(std::slice::from_ref(&key)).await?.pop() else {
                return Err(not_yours());
            };
            (standing.claim.value.owner == caller.workspace.id).ok_or_else(not_yours)?;
            let before = standing.total.and_then(|total| total.erased_at).unwrap_or_default();
            let erased_at = self.now().as_millisecond().max(before + 1);
            let total = Total { erased_at: Some(erased_at), ..Total::default() };
            let event = Event::new("link.clicks_erased", caller.into(), Target::Link(key.clone()));
            let writes = vec![
                Write::Check(key.of::<Claim>(), Expect::Unchanged(standing.claim.stamp)),
                Write::Put(Record::of(Total::of_link(&key), &total), Expect::Anything),
                Unsettled::write(&key),
                self.audit(event.within(&caller.workspace.id)),
            ];
            Ok((writes, erased_at))
        };
        let erased_at = transact(&*self.store, plan).await?;
        self.settle_clicks(std::slice::from_ref(&key)).await?;
        self.job_added.notify_one();
        // Clicks are timed to the second, so this one must be over before anyone is told to begin again.
        let rest = (erased_at / 1_000 + 1) * 1_000 - self.now().as_millisecond();
        tokio::time::sleep(Duration::from_millis(rest.clamp(0, 2_000).unsigned_abs())).await;
        Ok(())
    }
}
