//! The background work of catalogs: the updates that were asked for, a daily round of all workspaces, and
//! removing replaced files.

use jiff::{SignedDuration, Timestamp};
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};
use shortstop_shared::clock::{days, is_within};
use shortstop_shared::error::Result;
use shortstop_shared::store::{Expect, Key, Kind, Range, Record, Write};

use super::notes::{REQUESTS, UpdateRequest};
use super::update::Progress;
use crate::Service;

const ROUND_EVERY: SignedDuration = days(1);
const WORKSPACES_AT_A_TIME: usize = 100;

/// The walk through every workspace, for those too quiet ever to ask.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Round {
    began_at: Option<Timestamp>,
    /// None once it has ended.
    position: Option<String>,
    /// When every catalog was last asked to be rebuilt.
    generation: Option<Timestamp>,
}

impl Kind for Round {
    const KIND: &'static str = "catalog-round";
}

fn round_key() -> Key {
    Key::new("catalog-round", Round::KIND)
}

impl Service {
    /// Resolves when an update has been asked for, for a host that can begin it at once.
    pub async fn catalog_update_requested(&self) {
        self.catalog.requested.notified().await;
    }

    /// For after links have been written without notes.
    pub(crate) async fn rebuild_every_catalog(&self) -> Result<()> {
        let afresh = Record::of(round_key(), &Round { generation: Some(self.now()), ..Round::default() });
        self.store.try_commit(vec![Write::Put(afresh, Expect::Anything)]).await?;
        self.catalog.requested.notify_one();
        Ok(())
    }

    /// Works until nothing is behind, or until `deadline`.
    /// What fails holds up nothing else, and is reported once the rest is done.
    pub async fn update_catalogs(&self, deadline: Timestamp) -> Result<Progress> {
        // A store that is not set up must stay empty, and an upgrade gives links new TTLs without notes.
        if self.deployment().await.is_err() || self.needs_upgrade().await? {
            return Ok(Progress::Busy);
        }
        let (mut failure, mut resting) = (None, Vec::new());
        loop {
            let stored = self.store.get_record(round_key()).await?;
            let round: Round =
                stored.as_ref().and_then(|record| self.damage.skip(record.read())).unwrap_or_default();
            let mut is_behind = false;
            let mut requests = self.store.range(Range::between(REQUESTS, "!", "~")).await?;
            // So that those which the deadline cuts off are not the same each time.
            requests.shuffle(&mut rand::rng());
            for record in requests {
                if self.now() >= deadline {
                    is_behind = true;
                } else if !resting.contains(&record.key) {
                    match self.serve_request(&record, round.generation).await {
                        Ok(Progress::Behind) => is_behind = true,
                        Ok(Progress::UpToDate) => {}
                        outcome => {
                            failure = failure.or(outcome.err());
                            resting.push(record.key);
                        }
                    }
                }
            }
            is_behind |= self.go_round(round, stored.as_ref(), deadline).await?;
            is_behind |= self.files.dispose(self.now()).await?;
            if !is_behind || self.now() >= deadline {
                let rest = if resting.is_empty() { Progress::UpToDate } else { Progress::Busy };
                return failure.map_or(Ok(if is_behind { Progress::Behind } else { rest }), Err);
            }
        }
    }

    async fn serve_request(&self, record: &Record, generation: Option<Timestamp>) -> Result<Progress> {
        let request = self.damage.skip(record.read::<UpdateRequest>());
        let progress = match &request {
            Some(request) => self.update_catalog(&request.workspace, &request.suspects, generation).await?,
            None => Progress::UpToDate,
        };
        if progress == Progress::UpToDate {
            // Unless it has been asked for again meanwhile.
            self.store
                .try_commit(vec![Write::Delete(record.key.clone(), Expect::Unchanged(record.stamp))])
                .await?;
        }
        Ok(progress)
    }

    /// Does a page of the round, if one is due, and returns whether it did.
    async fn go_round(&self, mut round: Round, stored: Option<&Record>, deadline: Timestamp) -> Result<bool> {
        if round.position.is_none() {
            if round.began_at.is_some_and(|then| is_within(ROUND_EVERY, then, self.now())) {
                return Ok(false);
            }
            round.began_at = Some(self.now());
        }
        let (workspaces, next) =
            self.page_of_workspaces(round.position.as_deref(), WORKSPACES_AT_A_TIME).await?;
        for workspace in workspaces {
            // What is left over waits as a request, so that no workspace holds up the round.
            let is_done = self.now() < deadline
                && matches!(
                    self.update_catalog(&workspace, &[], round.generation).await,
                    Ok(Progress::UpToDate)
                );
            if !is_done {
                self.store
                    .try_commit(vec![UpdateRequest { workspace, suspects: Vec::new() }.write()])
                    .await?;
            }
        }
        let moved_on = Record::of(round_key(), &Round { position: next, ..round });
        self.store.try_commit(vec![Write::Put(moved_on, Expect::still(stored))]).await?;
        Ok(true)
    }
}
