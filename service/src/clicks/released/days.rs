//! Format 1's sums. They stay where they are until the retention removes them.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};
use shortstop_shared::error::Result;
use shortstop_shared::link::{LinkKey, WorkspaceId};
use shortstop_shared::store::{Key, Kind, Range, Upgrade};

use crate::Service;
use crate::clicks::schema::{DAY_SECONDS, QUARTER_SECONDS};

pub const QUARTERS_A_DAY: u32 = DAY_SECONDS / QUARTER_SECONDS;
/// The first of the dimensions.
pub const BREAKDOWNS: usize = 6;

/// Whose sums these are.
#[derive(Clone, Copy)]
pub enum Sums<'a> {
    Link(&'a LinkKey),
    Workspace(&'a WorkspaceId),
}

impl Sums<'_> {
    fn partition(self) -> String {
        match self {
            Self::Link(key) => format!("stats#{key}"),
            Self::Workspace(id) => format!("account-stats#{id}"),
        }
    }

    pub fn total(self) -> Key {
        Key::new(self.partition(), "total")
    }

    pub fn day(self, day: u32) -> Key {
        Key::new(self.partition(), format!("day#{day:07}"))
    }

    pub fn days(self, days: RangeInclusive<u32>) -> Range {
        Range::between(self.partition(), self.day(*days.start()).sort, self.day(*days.end()).sort)
    }
}

/// One UTC day.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Day {
    /// Since 1970.
    pub day: u32,
    /// Clicks and bots, by quarter of an hour from midnight.
    pub quarters: BTreeMap<u32, (u64, u64)>,
    /// People's clicks by name, for up to 75 names. A workspace's are empty.
    pub by: [BTreeMap<CompactString, u64>; BREAKDOWNS],
    /// For a link: the workspace whose sums hold this day's clicks, unless that is its home.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub counted_for: Option<WorkspaceId>,
}

impl Kind for Day {
    const KIND: &'static str = "day";
    const UPGRADES: &'static [Upgrade] = &[Upgrade::Unchanged];

    fn version(&self) -> u32 {
        if self.counted_for.is_some() { 2 } else { 1 }
    }
}

impl Day {
    pub fn clicks(&self) -> u64 {
        self.quarters.values().map(|(clicks, _)| clicks).sum()
    }
}

impl Service {
    pub(in crate::clicks) async fn released_days(
        &self,
        sums: Sums<'_>,
        days: RangeInclusive<u32>,
    ) -> Result<Vec<Day>> {
        let records = self.store.range(sums.days(days)).await?;
        Ok(records.iter().filter_map(|day| self.damage.skip(day.read())).collect())
    }
}
