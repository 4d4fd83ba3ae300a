//! A link on its way into the store, with any state that an import brings.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use shortstop_shared::error::Result;
use shortstop_shared::link::{Claim, Link, Slot, SpentClicks, Status, Subpath, Takedown};
use shortstop_shared::store::{Expect, Record, Write};

use super::ImportedState;
use super::changes::within_size;
use super::naming::Naming;
use super::options::MAX_COUNT;
use super::repeats::Reuse;
use super::spellings::{ARRIVED_TAKEN_DOWN, reserve};
use crate::abuse::Verdict;
use crate::clicks::{Total, Unsettled};
use crate::expiry::{DateMeans, parse_time};
use crate::field::refusal;
use crate::settings::Period;

/// A link that has passed every check. Unless it has an alias, its code is still to be found.
pub(super) struct Draft {
    pub link: Link,
    pub naming: Naming,
    pub is_import: bool,
    pub clicks: u64,
    pub spent: u64,
    pub verdict: Verdict,
    pub reuse: Option<Reuse>,
    /// The record in the place of the claim on an alias's folded form. None is expected until a write is refused.
    pub folded_slot: Option<Record>,
}

impl Draft {
    pub fn of(link: Link) -> Self {
        Self {
            link,
            naming: Naming::DEFAULT,
            is_import: false,
            clicks: 0,
            spent: 0,
            verdict: Verdict::Clean,
            reuse: None,
            folded_slot: None,
        }
    }

    pub fn total(&self) -> Total {
        Total { clicks: self.clicks, ..Total::default() }
    }

    /// The claim comes first.
    pub fn writes(&self, now: Timestamp, retention: Period) -> Result<Vec<Write>> {
        let Link { key, owner, created_at, takedown, created_by, .. } = &self.link;
        let folded = key.folded_form();
        let twins = match Slot::read(self.folded_slot.as_ref()) {
            Ok(Slot::Reserved(reservation)) if folded.is_none() => reservation.aliases,
            _ => Vec::new(),
        };
        let mut claim = Claim {
            owner: owner.clone(),
            created_at: *created_at,
            takedown: takedown.clone(),
            generated: !self.naming.is_for_people(),
            twins,
            created_by: created_by.clone(),
            moved_at: None,
            first_owner: None,
            forward_path: false,
            end: None,
        };
        claim.describe(&self.link);
        let claim_is =
            if folded.is_none() { Expect::still(self.folded_slot.as_ref()) } else { Expect::Absent };
        let mut writes = vec![
            Write::Put(Record::of(key.of::<Claim>(), &claim), claim_is),
            Write::Put(within_size(self.link.record(now, retention.0))?, Expect::Anything),
        ];
        writes.extend(match self.naming.is_for_people() {
            true => reserve(key, Some(owner), self.folded_slot.as_ref())?,
            false => folded.map(|folded| Write::Check(folded.of::<Claim>(), Expect::Absent)),
        });
        writes.extend((key.1.depth() > 1).then(|| Write::Put(Subpath::record(key), Expect::Anything)));
        if self.clicks > 0 {
            writes.push(Write::Put(Record::of(Total::of_link(key), &self.total()), Expect::Anything));
            writes.push(Unsettled::write(key));
        }
        if self.spent > 0 {
            writes.push(Write::Put(
                Record::of(key.of::<SpentClicks>(), &SpentClicks { clicks: self.spent }),
                Expect::Anything,
            ));
        }
        writes.extend(self.verdict.follow_up(key, now));
        Ok(writes)
    }

    pub fn apply_imported(&mut self, imported: &ImportedState, now: Timestamp) -> Result<()> {
        self.is_import = true;
        let link = &mut self.link;
        if let Some(text) = &imported.created_at {
            let created_at = parse_time(text, DateMeans::Start, &TimeZone::UTC);
            link.created_at = created_at.map_err(|error| error.in_field("created_at"))?.min(now);
        }
        self.clicks = imported.clicks.unwrap_or(0);
        if self.clicks > MAX_COUNT {
            return Err(refusal("clicks", format!("is at most {MAX_COUNT}")));
        }
        let left = if imported.status == Some(Status::UsedUp) { Some(0) } else { imported.clicks_left };
        self.spent = link
            .max_clicks
            .map_or_default(|limit| left.map_or(self.clicks, |left| limit.saturating_sub(left)));
        link.paused = imported.paused.unwrap_or(false);
        match imported.status {
            Some(Status::Paused) => link.paused = true,
            Some(Status::Deleted) => link.deleted_at = Some(now),
            Some(Status::TakenDown) => {
                link.takedown = Some(Takedown { at: now, reason: ARRIVED_TAKEN_DOWN.into() })
            }
            // Whatever else the row says, a link that had ended must not come back to life.
            Some(Status::Expired | Status::UsedUp) if link.status(self.spent, now).is_live() => {
                (link.starts_at, link.expires_at) = (None, Some(now));
            }
            _ => {}
        }
        Ok(())
    }
}
