//! A round of the journal's clicks going into one log.

use shortstop_shared::error::Result;
use shortstop_shared::link::WorkspaceId;

use super::draft::Draft;
use super::manifest::MISSES;
use super::totals::{LinkTotal, Totals};
use crate::Service;
use crate::clicks::schema::{LINK, OUTCOME, Outcome, TIME};
use crate::columns::{Table, retain};

/// Past this many, the oldest visits to codes that do not exist are dropped.
const MAX_MISSES: u32 = 1_000_000;

impl Service {
    /// Does nothing if the log has had this round.
    pub(in crate::clicks) async fn add_to_log(
        &self,
        log: &WorkspaceId,
        round: u64,
        clicks: Table,
    ) -> Result<()> {
        let clicks = &clicks;
        let add = |mut draft: Draft| async move {
            if draft.manifest.round >= round {
                return Ok(None);
            }
            draft.manifest.round = round;
            let rows = match *log == MISSES {
                true => make_room_for_misses(&mut draft, clicks),
                false => self.add_to_totals(&mut draft, clicks).await?,
            };
            self.add_segment(&mut draft, clicks.clone(), rows).await?;
            Ok(Some(draft))
        };
        self.change_log(log, add).await.map(drop)
    }

    /// Returns the rows that count: not those which were on their way while their link's clicks were erased.
    async fn add_to_totals(&self, draft: &mut Draft, clicks: &Table) -> Result<Vec<u32>> {
        let (links, times) = (clicks.texts(LINK)?, clicks.integers(TIME)?);
        let labels = || (0..links.entry_count()).map(|entry| links.entry(entry));
        let mut before: Totals = labels().map(|link| (link.into(), LinkTotal::default())).collect();
        self.look_up_totals(&draft.manifest, &mut before).await?;

        let mut rows = clicks.all_rows();
        if before.values().any(|total| total.erased_at > 0) {
            let erased_at: Vec<_> = labels().map(|link| before[link].erased_at).collect();
            retain(&mut rows, |row| {
                i64::from(times[row as usize]) * 1_000 > erased_at[links.entry_of(row) as usize]
            });
        }
        let (mut by_people, mut sums) = (rows.clone(), vec![(0, 0); links.entry_count() as usize]);
        clicks.texts(OUTCOME)?.retain(&mut by_people, |outcome| outcome == Outcome::Click.name());
        for row in by_people {
            let (count, last) = &mut sums[links.entry_of(row) as usize];
            (*count, *last) = (*count + 1, times[row as usize].max(*last));
        }
        let change = |(link, (counted, last)): (&str, (i64, u32))| {
            (link.into(), LinkTotal { counted, last_clicked: last.into(), ..LinkTotal::default() })
        };
        let changes: Totals = labels().zip(sums).filter(|(_, (count, _))| *count > 0).map(change).collect();
        if !changes.is_empty() {
            self.change_totals(draft, before, &changes).await?;
        }
        Ok(rows)
    }
}

fn make_room_for_misses(draft: &mut Draft, misses: &Table) -> Vec<u32> {
    let segments = &mut draft.manifest.segments;
    while !segments.is_empty()
        && segments.iter().map(|segment| segment.rows).sum::<u32>() + misses.rows > MAX_MISSES
    {
        segments.remove(0);
    }
    misses.all_rows()
}
