//! Has the codes below a first segment follow it to another workspace.

use async_trait::async_trait;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use shortstop_shared::error::Result;
use shortstop_shared::link::{Claim, LinkKey, Subpath, WorkspaceId};
use shortstop_shared::store::Range;

use super::job::{Job, Step};
use crate::Service;
use crate::accounts::ActorRecord;
use crate::links::{Move, not_yours, spellings_owner};
use crate::secret::digest;

/// Few enough for the request that asks for the move.
const PAGE: usize = 200;

/// It names no target, so that its second pass cannot undo a later move.
#[derive(Serialize, Deserialize)]
pub struct PathMove {
    first: LinkKey,
    from: WorkspaceId,
    by: ActorRecord,
}

#[async_trait]
impl Job for PathMove {
    fn name() -> &'static str {
        "path_move"
    }

    fn id(&self) -> String {
        format!("move-{}", digest(&[&self.first.to_string(), &self.from.0]))
    }

    async fn step(&self, service: &Service, position: Option<&str>, _: Timestamp) -> Result<Step> {
        let holder = spellings_owner(&*service.store, &self.first).await?;
        let Some(to) = &holder.filter(|holder| *holder != self.from) else { return Ok(Step::default()) };
        let mut range: Range = Subpath::below(&self.first).first(PAGE);
        if let Some(((low, _), position)) = range.between.as_mut().zip(position) {
            position.clone_into(low);
        }
        let records = service.store.range(range).await?;
        let next = records.last().filter(|_| records.len() == PAGE).map(|last| last.key.sort.clone());
        let codes = records.iter().filter_map(|record| service.damage.skip(record.read::<Subpath>()));
        let mut codes: Vec<_> = codes.map(|code| LinkKey(self.first.0, code.0)).collect();
        if position.is_none() {
            codes.extend(service.twins(&self.first).await?);
        }
        let claims =
            service.store.get_many(&codes.iter().map(LinkKey::of::<Claim>).collect::<Vec<_>>()).await?;
        let step = Move { from: &self.from, to, by: &self.by, is_logged_at_source: true };
        let moved = service.move_codes(&service.codes_of(&self.from, claims.iter().flatten()), step).await?;
        Ok(Step { next, examined: records.len() as u64, moved, ..Step::default() })
    }
}

impl Service {
    /// If codes lie below `key`'s first segment, passes that on, with the first page of them. A job moves the rest.
    /// Returns whether there were any.
    pub(crate) async fn move_paths(&self, key: &LinkKey, step: Move<'_>) -> Result<bool> {
        let first = key.first_segment().folded();
        if self.store.get_record(Subpath::key(&first)).await?.is_none() {
            return Ok(false);
        }
        let holder = spellings_owner(&*self.store, &first).await?;
        if !holder.is_some_and(|holder| holder == *step.from || holder == *step.to) {
            // A generated code holds no other spelling, so the codes below that one may be a stranger's.
            return if key.1.depth() == 1 { Ok(false) } else { Err(not_yours()) };
        }
        // Before as well as after: its second pass finishes a move that is cut short here.
        let job = PathMove { first, from: step.from.clone(), by: step.by.clone() };
        self.request_job(&job).await?;
        self.move_segment(&job.first, step).await?;
        if job.step(self, None, self.now()).await?.next.is_some() {
            self.request_job(&job).await?;
        }
        Ok(true)
    }
}
